"""A table as it was at one moment, so that saving its file cannot change a job under way."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import Generic, TypeVar

from midas.config.data import DataConfig
from midas.data.loading import RowReader
from midas.data.tables import Record, Source, Table
from midas.errors import InputError, RunError
from midas.rows import Row

ItemT = TypeVar("ItemT")


class Spool(Generic[ItemT]):
    """A list on disk: filled, then read. Its file has no name, so a kill leaves no data behind."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115 (`close` closes it)
        self._length = 0

    def append(self, item: ItemT) -> None:
        try:
            pickle.dump(item, self._file)
            self._file.flush()
        except OSError as error:
            raise RunError(
                f"cannot write in {gettempdir()} ({error.strerror}): set TMPDIR to a larger folder"
            ) from None
        self._length += 1

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[ItemT]:
        position = 0
        for _ in range(self._length):
            self._file.seek(position)
            item = pickle.load(self._file)
            position = self._file.tell()
            yield item

    def close(self) -> None:
        with suppress(OSError):  # It tries a failed write once more.
            self._file.close()


@dataclass(frozen=True)
class Snapshot:
    table: Table
    rows: Spool[Row | None]
    """One for each record."""
    stamp: list[int] | None


@contextmanager
def snapshot_of(
    data: DataConfig, *, references: bool, also: Sequence[str] = ()
) -> Iterator[Snapshot]:
    """The whole table is read here, so a bad one costs nothing."""
    with closing(Spool[Record]()) as records, closing(Spool[Row | None]()) as rows:
        before = stamp_of(data.source)
        reader = RowReader(data, data.source, references=references, also=also)
        for record, row in reader:
            records.append(record)
            rows.append(row)
        require_unchanged(data.source, before)
        yield Snapshot(replace(reader.table, records=records.__iter__), rows, before)


def require_unchanged(source: Source, stamp: list[int] | None) -> None:
    if stamp_of(source) != stamp:
        raise InputError(f"{source} changed while it was read: try again once it is saved")


def stamp_of(source: Source) -> list[int] | None:
    """What changes when a file is saved."""
    if not (isinstance(source, Path) and source.exists()):
        return None
    status = source.stat()
    return [status.st_size, status.st_mtime_ns]
