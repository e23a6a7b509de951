"""A run's SQLite journal: every call as it leaves and returns, and the search's records."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from midas.errors import InputError, RunError
from midas.llm.calls import Call, ChatMessage, Completion, Cost, Usage
from midas.mailbox import Failure
from midas.result import FORMAT

Records = dict[str, dict[str, str]]
"""JSON texts by kind and key."""

_SCHEMA = f"""
BEGIN;
CREATE TABLE calls (
    id INTEGER PRIMARY KEY, request TEXT NOT NULL, role TEXT NOT NULL,
    input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, usd REAL,
    completion TEXT, failure TEXT
);
CREATE INDEX calls_by_request ON calls (request);
CREATE TABLE records (kind TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (kind, key));
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Exchange(NamedTuple):
    """What an agent's model was shown, and what it said."""

    role: str
    messages: list[ChatMessage]
    reply: str


class Journal:
    """Each write is its own transaction, so a killed process loses none."""

    def __init__(self, path: Path, *, writable: bool = True) -> None:
        self.path = path
        self._writable = writable
        try:
            self._open()
        except sqlite3.OperationalError as error:
            raise self._unwritable(error) from None
        except sqlite3.DatabaseError:
            raise InputError(f"{path} is not a MIDAS journal, or is damaged") from None

    def put(self, kind: str, key: str, value: str) -> None:
        self._write(
            "INSERT INTO records VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3",
            (kind, key, value),
        )

    def get(self, kind: str, key: str = "") -> str | None:
        query = "SELECT value FROM records WHERE kind = ? AND key = ?"
        return next((value for (value,) in self._db.execute(query, (kind, key))), None)

    def items(self, kind: str) -> Iterator[tuple[str, str]]:
        """The keys and values of a kind, oldest first."""
        return self._db.execute(
            "SELECT key, value FROM records WHERE kind = ? ORDER BY rowid", (kind,)
        )

    def records(self) -> Records:
        """Every record, oldest first."""
        found: Records = defaultdict(dict)
        for kind, key, value in self._db.execute("SELECT * FROM records ORDER BY rowid"):
            found[kind][key] = value
        return found

    def upgrade(self, records: Records) -> None:
        """Replace all the records with those of today's format, or leave them as they were."""
        with self.snapshot():
            self._write("DELETE FROM records", ())
            for kind, values in records.items():
                for key, value in values.items():
                    self.put(kind, key, value)
            self._write(f"PRAGMA user_version = {FORMAT}", ())
        self.format = FORMAT

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reads inside this block see one moment of a run that is still going."""
        self._db.execute("BEGIN")
        yield
        self._db.execute("COMMIT")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Writes inside this block are stored together, or not at all."""
        self._write("BEGIN IMMEDIATE", ())
        try:
            yield
            self._write("COMMIT", ())
        finally:
            self._db.rollback()

    def start_call(self, request: str, role: str, worst: Cost) -> int:
        """Note a call before it leaves. If it never returns, it stays charged at its worst."""
        return self._write(
            "INSERT INTO calls VALUES (NULL, ?, ?, ?, ?, ?, NULL, NULL)",
            (request, role, worst.input_tokens, worst.output_tokens, worst.usd),
        )

    def finish_call(self, number: int, cost: Cost, reply: Completion | Failure) -> None:
        if isinstance(reply, Failure):
            completion, failure = None, reply.kind
        else:
            completion, failure = reply.model_dump_json(exclude_defaults=True), None
        self._write(
            "UPDATE calls SET input_tokens = ?, output_tokens = ?, usd = ?, completion = ?, "
            "failure = ? WHERE id = ?",
            (cost.input_tokens, cost.output_tokens, cost.usd, completion, failure, number),
        )

    def forget_call(self, number: int) -> None:
        """Strike out a call that never reached its provider."""
        self._write("DELETE FROM calls WHERE id = ?", (number,))

    def completion(self, request: str) -> Completion | None:
        """The answer that this request already has."""
        query = "SELECT completion FROM calls WHERE request = ? AND completion IS NOT NULL"
        found = self._db.execute(query, (request,)).fetchone()
        return Completion.model_validate_json(found[0]) if found else None

    def keep_exchange(self, request: str, call: Call, reply: str) -> None:
        self.put("exchange", request, json.dumps([call.sample, call.role, call.messages, reply]))

    def exchanges(self) -> dict[str, list[Exchange]]:
        """The answered calls of every role but the generator, by their `sample`, oldest first."""
        found: dict[str, list[Exchange]] = {}
        for _, value in self.items("exchange"):
            sample, *exchange = json.loads(value)
            found.setdefault(sample, []).append(Exchange(*exchange))
        return found

    def roles_answered(self) -> set[str]:
        query = "SELECT DISTINCT role FROM calls WHERE completion IS NOT NULL"
        return {role for (role,) in self._db.execute(query)}

    def usage(self) -> Usage:
        spent = self._db.execute(
            "SELECT role, count(*), sum(input_tokens), sum(output_tokens), "
            "CASE WHEN count(usd) = count(*) THEN sum(usd) END FROM calls GROUP BY role"
        )
        by_role = {
            role: Cost(calls=calls, input_tokens=read, output_tokens=written, usd=usd)
            for role, calls, read, written, usd in spent
        }
        failed = "SELECT failure, count(*) FROM calls WHERE failure IS NOT NULL GROUP BY failure"
        cached, saved = self._db.execute(
            "SELECT total(json_extract(completion, '$.cached_tokens')), "
            "total(json_extract(completion, '$.cache_saved_usd')) "
            """FROM calls WHERE instr(completion, '"cache')"""
        ).fetchone()
        return Usage.total(by_role, dict(self._db.execute(failed).fetchall()), int(cached), saved)

    def close(self) -> None:
        # The last one out leaves a single file, which opens on a read-only disk too.
        if self._writable:
            with suppress(sqlite3.Error):
                self._db.execute("PRAGMA busy_timeout = 0")
                self._db.execute("PRAGMA journal_mode = DELETE")
        self._db.close()

    def _open(self) -> None:
        uri = f"{self.path.resolve().as_uri()}?mode={'rwc' if self._writable else 'ro'}"
        self._db = sqlite3.connect(
            uri, uri=True, isolation_level=None, timeout=30, check_same_thread=False
        )
        (stored_format,) = self._db.execute("PRAGMA user_version").fetchone()
        refuse_newer_format(stored_format, self.path.parent)
        self.has_records = bool(stored_format)
        self.format = stored_format or FORMAT
        if self._writable:
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.execute("PRAGMA synchronous = NORMAL")
            if not stored_format:
                self._db.executescript(_SCHEMA)

    def _write(self, statement: str, values: Sequence[Any]) -> int:
        try:
            return self._db.execute(statement, values).lastrowid or 0
        except sqlite3.OperationalError as error:
            raise self._unwritable(error) from None

    def _unwritable(self, error: sqlite3.Error) -> RunError:
        return RunError(f"cannot write {self.path} ({error}): check the disk's free space")


def refuse_newer_format(stored: int, folder: Path) -> None:
    if stored > FORMAT:
        raise InputError(
            f"{folder} has format {stored}, newer than this release reads: upgrade midas-prompt"
        )
