"""What every reader gives."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from midas.data.cells import CellTooLarge, plain
from midas.errors import InputError

Record = dict[str, Any]


@dataclass(frozen=True)
class Table:
    """Named columns, and records that are read again on each call."""

    columns: list[str]
    records: Callable[[], Iterator[Record]]
    """Every record in file order. Each has every column; a missing cell is None."""
    delimiter: str = ","
    for_excel: bool = False
    """Whether it came from Excel, which needs a byte-order mark to open a CSV file as UTF-8."""
    all_text: bool = False
    """Whether its format cannot tell the number 7 from the text "7"."""
    arrow_types: Mapping[str, Any] = field(default_factory=dict)


def plain_records(
    objects: Iterable[Mapping[str, Any]], columns: list[str], name: str
) -> Iterator[Record]:
    """Records with every column, from objects that may lack some and hold any value."""
    for number, found in enumerate(objects, 1):
        try:
            yield {column: plain(found.get(column)) for column in columns}
        except CellTooLarge as error:
            raise InputError(f"{name}, record {number}: {error}") from None


def table_of_objects(objects: Callable[[], Iterable[Mapping[str, Any]]], name: str) -> Table:
    """A table whose columns are the keys of all the objects, however late one first appears."""
    keys: Record = {}
    for found in objects():
        keys.update(found)
    if not keys:
        raise InputError(f"{name} has no records; give a table with rows in it")
    columns = list(keys)
    return Table(columns, lambda: plain_records(objects(), columns, name))
