"""Opening a table, whatever its format."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from midas.data import limits
from midas.data.readers.delimited import read_delimited
from midas.data.readers.json_records import read_json
from midas.data.readers.table import Record, Table, table_of_objects
from midas.data.templates import names_in
from midas.errors import InputError

__all__ = ["Record", "Source", "Table", "about", "open_table", "source_name"]

Source = Path | list[dict[Any, Any]]

_DELIMITED = (".csv", ".tsv", ".txt")
_JSON = (".json", ".jsonl", ".ndjson")
_EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SUFFIXES = (*_DELIMITED, *_JSON, *_EXCEL, ".parquet")

# Opening a workbook or a JSON file takes a pass over all of it, and a run's start opens it often.
_in_use: WeakValueDictionary[object, Table] = WeakValueDictionary()


def open_table(
    source: Source,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    wanted: Sequence[str] = (),
) -> Table:
    """A file or records in memory.

    `wanted` holds the column names or templates that the caller will use. They pick out the
    header under a title, the separator and the sheet.
    """
    if isinstance(source, list):
        return table_of_objects(
            lambda: ({str(key): value for key, value in each.items()} for each in source),
            source_name(source),
        )
    try:
        _check_file(source)
        names, status = names_in(wanted), source.stat()
        version = (status.st_ino, status.st_mtime_ns, status.st_size)
        key = (source, version, sheet, encoding, frozenset(names))
        table = _in_use[key] = _in_use.get(key) or _read(source, sheet, encoding, names)
        return table
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"cannot read {source} ({cause}); check the path") from None


def source_name(source: Source) -> str:
    """What a message calls the table."""
    return "the data" if isinstance(source, list) else str(source)


@contextmanager
def about(source: Source) -> Iterator[None]:
    """Put the table's name before a complaint about its content."""
    name = source_name(source)
    try:
        yield
    except ValueError as error:
        is_named = str(error).startswith((f"{name},", f"{name}:", f"{name} "))
        raise InputError(str(error) if is_named else f"{name}: {error}") from None


def _check_file(path: Path) -> None:
    size = path.stat().st_size
    if not path.is_file():
        raise InputError(f"{path} is not a regular file; give the path of a saved table")
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path} is of an unknown format; use one of {', '.join(_SUFFIXES)}")
    if not size:
        raise InputError(f"{path} is empty; give a table with a header and rows")
    if size > limits.FILE_BYTES:
        raise InputError(f"{path} is over {limits.FILE_BYTES / 1e9:g} GB; split it into parts")


def _read(path: Path, sheet: str | None, encoding: str | None, wanted: set[str]) -> Table:
    suffix = path.suffix.lower()
    if suffix in _DELIMITED:
        return read_delimited(path, encoding, wanted)
    if suffix in _JSON:
        return read_json(path, encoding, wanted)
    # These two load large libraries, which most runs do not need.
    if suffix in _EXCEL:
        from midas.data.readers.excel import read_excel

        return read_excel(path, sheet, wanted)
    from midas.data.readers.parquet import read_parquet

    return read_parquet(path, wanted)
