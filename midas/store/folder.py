"""A run's folder: its lock, its files, and reading it back."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from functools import cached_property
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from midas.config.run import Config
from midas.errors import InputError, RunError
from midas.prompt.exporting import StaticPrompt
from midas.result import FORMAT, Result, RunDetail
from midas.store.journal import Journal, refuse_newer_format
from midas.store.migrations import migrated
from midas.store.state import RunState
from midas.store.summary import Paid, detail_of

JOURNAL = "journal.sqlite"
LOG = "log.jsonl"
RESULT = "result.json"
_LOCK = ".lock"


def new_folder(stem: str = "") -> Path:
    """A folder under runs/ that did not exist."""
    name = f"{stem}{datetime.now():%Y-%m-%d-%H%M%S}"
    for number in count(1):
        folder = Path("runs", name if number == 1 else f"{name}-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(f"cannot create {folder} ({error.strerror}): give --out") from None
        return folder
    raise AssertionError


def holds_run(folder: Path) -> bool:
    """Whether a run has begun here. Anything else in the folder is the user's, and is refused."""
    if (folder / JOURNAL).exists():
        with closing(Journal(folder / JOURNAL, writable=False)) as journal:
            return journal.has_records and journal.get("setup") is not None
    if folder.is_file() or (folder.is_dir() and {p.name for p in folder.iterdir()} - {_LOCK}):
        raise InputError(f"{folder} exists and is not a run: choose a new or empty folder")
    return False


@contextmanager
def locked(lock: Path, what: Path) -> Iterator[None]:
    """Keep other processes from writing `what`. The lock ends with its process, however it dies."""
    try:
        held = FileLock(lock, thread_local=False).acquire(timeout=0)
    except Timeout:
        raise InputError(f"another process is writing {what}: wait for it, or stop it") from None
    except OSError as error:
        raise InputError(f"cannot write {what} ({error.strerror}): choose another place") from None
    with held:
        yield


@contextmanager
def writing(folder: Path) -> Iterator[Journal]:
    with locked(folder / _LOCK, folder), closing(Journal(folder / JOURNAL)) as journal:
        yield journal


def open_state(journal: Journal) -> RunState:
    """A run's records for writing, which brings an earlier format up to date."""
    records = migrated(journal)
    if journal.format < FORMAT:
        journal.upgrade(records)
    return RunState(journal, records)


def remove_if_unspent(folder: Path) -> None:
    """Take back a run that was refused before its first call, so that it can be put right."""
    with suppress(InputError, OSError), locked(folder / _LOCK, folder):
        with closing(Journal(folder / JOURNAL)) as journal:
            if journal.usage().calls:
                return
        remove_journal(folder / JOURNAL)
        for name in (LOG, "prompt.txt", "policy.md", "report.html", _LOCK):
            (folder / name).unlink(missing_ok=True)
        folder.rmdir()


def remove_journal(path: Path) -> None:
    for ending in ("", "-wal", "-shm"):
        path.with_name(path.name + ending).unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Replace a file whole, or not at all."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        draft.write_text(text, encoding="utf-8", errors="replace")
        draft.replace(path)
    except OSError as error:
        raise RunError(f"cannot write {path} ({error.strerror})") from None


def write_report(folder: Path, detail: RunDetail) -> Path:
    from midas.report.run_page import render_run

    write_text(folder / "report.html", render_run(detail))
    return folder / "report.html"


def write_files(folder: Path, detail: RunDetail) -> None:
    """Write what a run has so far. result.json comes last, and only once it has finished."""
    write_text(folder / "prompt.txt", StaticPrompt(detail.result.static_prompt).text + "\n")
    write_text(folder / "policy.md", detail.policy.to_markdown())
    write_report(folder, detail)
    if detail.result.finished:
        write_text(folder / RESULT, detail.result.model_dump_json(indent=2) + "\n")


def keep_earlier_result(folder: Path, extension: int) -> None:
    """Set a finished run's files aside before it goes on."""
    for name in (RESULT, "prompt.txt", "report.html"):
        if (file := folder / name).exists():
            file.replace(file.with_stem(f"{file.stem}-{extension}"))


class StoredRun:
    """A run as its folder has it now, finished or not. Reading changes nothing."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self._refuse_newer_result()
        if not (self.folder / JOURNAL).is_file() or not holds_run(self.folder):
            raise InputError(f"{folder} holds no run: give the folder that `midas optimize` wrote")
        with closing(Journal(self.folder / JOURNAL, writable=False)) as journal, journal.snapshot():
            records = migrated(journal)
            self.settings = json.loads(records["settings"][""])
            self.state = RunState(journal, records)
            self.setup = self.state.setup
            self._paid = Paid.read(journal)
            self.usage = self._paid.usage
            self.roles_answered = journal.roles_answered()

    @cached_property
    def config(self) -> Config:
        return Config.parse(self.settings)

    @cached_property
    def detail(self) -> RunDetail:
        return detail_of(self.state, self.config, self._paid, self.folder)

    @property
    def result(self) -> Result:
        return self.detail.result

    def _refuse_newer_result(self) -> None:
        try:
            stored = int(json.loads((self.folder / RESULT).read_bytes())["format"])
        except (OSError, ValueError, KeyError, TypeError):
            return  # The journal is the record; this file is only written from it.
        refuse_newer_format(stored, self.folder)
