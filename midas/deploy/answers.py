"""The journal of one `apply` or `evaluate`, which lets a stopped job go on where it was."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from midas.errors import MidasError
from midas.store.folder import locked, remove_journal
from midas.store.journal import Journal

SUFFIX = ".midas-journal"


class JobJournal(Journal):
    def forget_empty_replies(self) -> None:
        """They stay paid for, and are asked for again."""
        self._write(
            "UPDATE calls SET completion = NULL, failure = 'empty' "
            "WHERE trim(json_extract(completion, '$.text'), char(9, 10, 13, 32)) = ''",
            (),
        )


def opened(journal: Path) -> closing[JobJournal]:
    return closing(JobJournal(journal))


@contextmanager
def claimed(journal: Path, what: Path) -> Iterator[None]:
    """Keep other jobs from a journal. One that has no answer when the block fails is removed."""
    lock = journal.with_name(f".{journal.stem}.midas-lock")
    with locked(lock, what):
        try:
            yield
        except BaseException:
            with suppress(MidasError):
                _remove_if_unanswered(journal)
            raise
        finally:
            lock.unlink(missing_ok=True)


def _remove_if_unanswered(path: Path) -> None:
    if path.exists():
        with opened(path) as journal:
            usage = journal.usage()
        if usage.calls == sum(usage.failed_calls.values()):
            remove_journal(path)
