"""Rows of cells, as CSV and Excel hold them: where the header is and what each column is called."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from midas.data.cells import as_text, readable
from midas.data.readers.table import Record, Table
from midas.errors import InputError
from midas.text import fingerprint

Cells = list[Any]
Rows = Iterator[tuple[int, Cells]]
"""The rows that are not blank, each with its line or row number."""

HEAD_ROWS = 50


class Header(NamedTuple):
    """A header's position among the first rows, and how many wanted columns it names."""

    position: int
    matches: int


def head_of(rows: Rows) -> list[Cells]:
    """The rows among which the header is looked for."""
    return [cells for _, cells in islice(rows, HEAD_ROWS)]


def find_header(head: list[Cells], wanted: set[str]) -> Header:
    """The row that names most of the wanted columns, or else the first that is no title."""
    filled = [sum(map(bool, map(readable, cells))) for cells in head]
    widest = max(filled)
    by_shape = next(
        position
        for position, cells in enumerate(head)
        if 2 * filled[position] > widest or _has_unnamed_index(cells, filled[position], widest)
    )
    headers = [
        Header(position, len(wanted & {fingerprint(as_text(cell)[:500]) for cell in cells}))
        for position, cells in enumerate(head)
    ]
    # One name alone may be a value that happens to equal it, so only titles may stand above it.
    likely = [
        header
        for header in headers
        if header.matches > 1
        or (header.matches and (header.position <= by_shape or max(filled[: header.position]) < 2))
    ]
    return max(
        likely,
        key=lambda header: (header.matches, header.position == by_shape),
        default=Header(by_shape, 0),
    )


def _has_unnamed_index(cells: Cells, filled: int, widest: int) -> bool:
    return len(cells) == widest == filled + 1 and not readable(cells[0])


def name_columns(header: Sequence[Any], wanted: set[str], name: str) -> list[str]:
    """A distinct name for each column: its own, 'column 3' if empty, or 'tag (2)' if repeated."""
    spelt = [as_text(cell) if readable(cell) else "" for cell in header]
    taken = set(spelt)
    columns: dict[str, None] = {}
    for number, own in enumerate(spelt, 1):
        if own in columns and fingerprint(own) in wanted:
            raise InputError(
                f"{name} has {spelt.count(own)} columns called {own!r}; "
                f"say which, from {f'{own} (1)'!r} to {f'{own} ({spelt.count(own)})'!r}"
            )
        column = stem = own or f"column {number}"
        copy = 1
        while column in columns or (column != own and column in taken):
            copy += 1
            column = f"{stem} ({copy})"
        columns[column] = None
    return list(columns)


def table_of_grid(rows: Callable[[], Rows], wanted: set[str], name: str) -> Table:
    """The table under the header, without the columns that have neither a name nor a value."""
    head = head_of(rows())
    if not head:
        raise InputError(f"{name} is empty; give a table with a header and rows")
    position = find_header(head, wanted).position
    header = head[position]
    names = name_columns(header, wanted, name)

    def body() -> Rows:
        return islice(rows(), position + 1, None)

    unused = _unused_columns(header, body())

    def records() -> Iterator[Record]:
        for number, cells in body():
            fitted = cells if len(cells) == len(names) else _fit(cells, len(names), name, number)
            record = dict(zip(names, fitted, strict=True))
            for index in unused:
                del record[names[index]]
            yield record

    return Table([column for index, column in enumerate(names) if index not in unused], records)


def _unused_columns(header: Cells, body: Rows) -> set[int]:
    unused = {index for index, cell in enumerate(header) if not readable(cell)}
    for _, cells in body:
        unused -= {index for index in unused if index < len(cells) and readable(cells[index])}
        if not unused:
            break
    return unused


def _fit(cells: Cells, width: int, name: str, line: int) -> Cells:
    if any(map(readable, cells[width:])):
        raise InputError(
            f"{name}, line {line}: {len(cells)} cells under a header of {width}; "
            "put quotes around a cell that holds the separator, or name the extra column"
        )
    return cells[:width] + [None] * (width - len(cells))
