"""The table that `apply` or `evaluate` writes, and the journal beside it."""

import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from midas.data.tables import Source, Table
from midas.data.writing import check_writable, open_writer
from midas.deploy import answers
from midas.deploy.snapshot import stamp_of
from midas.errors import InputError, RunError
from midas.mailbox import Failure
from midas.store.folder import remove_journal
from midas.text import fingerprint


@dataclass(frozen=True)
class Written:
    columns: tuple[str, ...]
    """The names that the added columns got."""
    guarded_cells: int


class Destination:
    """An existing file is replaced only on request, or if this job left it with gaps."""

    def __init__(self, path: Path, source: Source) -> None:
        check_writable(path)
        if isinstance(source, Path) and path.exists() and source.exists() and path.samefile(source):
            raise InputError(f"{path} is the input file: choose another name")
        self.path = path
        self.journal = _journal_of(path)
        self._found: list[int] | None = None
        self._earlier_outputs = 0

    @property
    def is_workbook(self) -> bool:
        return self.path.suffix.lower() == ".xlsx"

    @contextmanager
    def claimed(self, *, overwrite: bool) -> Iterator[None]:
        with answers.claimed(self.journal, self.path):
            self._found = stamp_of(self.path)
            earlier = self._earlier_journal()
            if self._found:
                self._check_existing(earlier, overwrite)
            if earlier and earlier != self.journal:
                self._take_over(earlier)
            with answers.opened(self.journal) as journal:
                journal.put("owner", "", self.path.name)
                journal.forget_empty_replies()
            yield

    def require_progress(self, outputs: int, stop: Failure | None) -> None:
        """A stopped attempt does not reach the later rows that an earlier one has answered."""
        if stop and outputs <= self._earlier_outputs:
            raise RunError(f"nothing new was written to {self.path}: {stop.message}")

    def write(
        self,
        table: Table,
        names: Sequence[str],
        cells: Iterable[Sequence[Any]],
        *,
        hidden: Sequence[str] = (),
    ) -> Written:
        """The table with further columns, from each record's `cells`."""
        columns = list(table.columns)
        for name in names:
            columns.append(_unused(name, columns))
        added = tuple(columns[len(table.columns) :])
        unseen = [column for name, column in zip(names, added, strict=True) if name in hidden]
        try:
            with open_writer(self.path, columns, like=table, hidden=unseen) as file:
                for record, values in zip(table.records(), cells, strict=True):
                    file.write(record | dict(zip(added, values, strict=True)))
                self._refuse_if_saved_meanwhile()
        except OSError as error:
            raise RunError(
                f"cannot write {self.path} ({error.strerror}): the same command goes on"
            ) from None
        except InputError as error:
            with answers.opened(self.journal) as journal:
                journal.put("owner", "", "")
            error.add_note("Keep the name before the suffix, and nothing is paid for twice")
            raise
        return Written(added, file.guarded_cells)

    def leave_open(self, outputs: int) -> None:
        """Note that the file just written has gaps, which another attempt may fill."""
        with answers.opened(self.journal) as journal:
            journal.put("written", self.path.name, json.dumps([stamp_of(self.path), outputs]))

    def finish(self) -> None:
        remove_journal(self.journal)

    def _refuse_if_saved_meanwhile(self) -> None:
        if stamp_of(self.path) not in (self._found, None):
            raise RunError(
                f"{self.path} was saved while this job ran, and is left as it is: "
                "rename it, and the same command goes on"
            )

    def _earlier_journal(self) -> Path | None:
        """This file's own, or else one that no file owns.

        A workbook that proved too small gives up its journal, and release 0.1 named no owner.
        """
        if self.journal.exists():
            return self.journal
        workbook = _journal_of(self.path.with_suffix(".xlsx"))
        for path in filter(Path.exists, (workbook, self.path.with_suffix(answers.SUFFIX))):
            with answers.opened(path) as journal:
                if not journal.get("owner"):
                    return path
        return None

    def _take_over(self, earlier: Path) -> None:
        with answers.opened(earlier) as journal:
            shared = any(
                name != self.path.name and json.loads(note)[0] == stamp_of(earlier.with_name(name))
                for name, note in journal.items("written")
            )
        # Another file's gaps may wait for the same journal.
        (shutil.copy if shared else shutil.move)(earlier, self.journal)

    def _check_existing(self, earlier: Path | None, overwrite: bool) -> None:
        note = None
        if earlier:
            with answers.opened(earlier) as journal:
                note = journal.get("written", self.path.name)
        stamp, outputs = json.loads(note or "[null, 0]")
        if stamp == self._found:
            self._earlier_outputs = outputs
        elif not overwrite:
            state = "has been changed since it was written" if note else "exists"
            raise InputError(f"{self.path} {state}: choose another name, or give --overwrite")


def _journal_of(path: Path) -> Path:
    return path.with_name(path.name + answers.SUFFIX)


def _unused(name: str, columns: list[str]) -> str:
    """The user's own column of that name is kept, so ours gets a number."""
    taken = set(map(fingerprint, columns))
    names = (name if number == 1 else f"{name}_{number}" for number in count(1))
    return next(each for each in names if fingerprint(each) not in taken)
