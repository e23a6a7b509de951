"""The file that `apply` writes, and the journal beside it that lets the job go on."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from midas.data.tables import Source
from midas.data.writing import check_writable
from midas.errors import InputError, MidasError
from midas.store.folder import locked, remove_journal
from midas.store.journal import Journal


class Destination:
    """An existing file is replaced only on request, or if this job left it with gaps."""

    def __init__(self, path: Path, source: Source) -> None:
        check_writable(path)
        if isinstance(source, Path) and path.exists() and source.exists() and path.samefile(source):
            raise InputError(f"{path} is the input file: choose another name")
        self.path = path
        # Named without the suffix, so that asking for another format pays for nothing twice.
        self.journal = path.with_suffix(".midas-journal")
        self.earlier_outputs = 0
        """How many rows have an output in the file that an earlier attempt left."""

    @contextmanager
    def claimed(self, *, overwrite: bool) -> Iterator[None]:
        lock = self.path.with_name(f".{self.path.stem}.midas-lock")
        with locked(lock, self.path):
            try:
                if self.path.exists():
                    self._check_existing(overwrite)
                yield
            except BaseException:
                with suppress(MidasError):
                    self._forget_if_unanswered()
                raise
            finally:
                lock.unlink(missing_ok=True)

    def leave_open(self, outputs: int) -> None:
        """Note that the file just written has gaps, which another attempt may fill."""
        with closing(Journal(self.journal)) as journal:
            journal.put("written", self.path.name, json.dumps([self._stamp(), outputs]))

    def finish(self) -> None:
        remove_journal(self.journal)

    def _check_existing(self, overwrite: bool) -> None:
        note = None
        if self.journal.exists():
            with closing(Journal(self.journal)) as journal:
                note = journal.get("written", self.path.name)
        stamp, outputs = json.loads(note or "[null, 0]")
        if stamp == self._stamp():
            self.earlier_outputs = outputs
        elif not overwrite:
            state = "has been changed since it was written" if note else "exists"
            raise InputError(f"{self.path} {state}: choose another name, or give --overwrite")

    def _forget_if_unanswered(self) -> None:
        if self.journal.exists():
            with closing(Journal(self.journal)) as journal:
                usage = journal.usage()
            if usage.calls == sum(usage.failed_calls.values()):
                self.finish()

    def _stamp(self) -> list[int]:
        status = self.path.stat()
        return [status.st_size, status.st_mtime_ns]
