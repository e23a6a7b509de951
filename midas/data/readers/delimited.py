"""CSV and TSV files."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TextIO

from midas.data import limits
from midas.data.formulas import is_own_table, unguarded
from midas.data.readers.decoding import marked_encoding, open_text
from midas.data.readers.grid import Cells, Rows, find_header, head_of, table_of_grid
from midas.data.readers.table import Table
from midas.errors import InputError

_SAMPLE_CHARACTERS = 1 << 18
_EXCEL_HINT = re.compile(r'"?sep=([^\r\n"])"?[\r\n]', re.IGNORECASE)


def read_delimited(path: Path, encoding: str | None, wanted: set[str]) -> Table:
    """A table separated by commas, semicolons, tabs or bars, whichever its first rows use."""
    # The limit is the whole process's, so a higher one that the host program set is kept.
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    with open_text(path, encoding) as file:
        sample = file.read(_SAMPLE_CHARACTERS)
    hint = _EXCEL_HINT.match(sample)
    candidates = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
    delimiter = hint[1] if hint else max(candidates, key=partial(_fitness, sample, wanted))
    padded = _is_padded(_sample_rows(sample, delimiter), wanted)

    def rows() -> Rows:
        with open_text(path, encoding) as file:
            yield from _parse(_lines(file, path), path, delimiter, padded, skip_first=bool(hint))

    def rows_as_written() -> Rows:
        return ((line, list(map(unguarded, cells))) for line, cells in rows())

    table = table_of_grid(rows, wanted, str(path))
    if is_own_table(table.columns):
        table = table_of_grid(rows_as_written, wanted, str(path))
    for_excel = marked_encoding(path) is not None
    return replace(table, delimiter=delimiter, for_excel=for_excel, all_text=True)


def _sample_rows(sample: str, delimiter: str) -> list[Cells]:
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter)
    return head_of(enumerate(cells for cells in reader if any(map(str.strip, cells))))


def _fitness(sample: str, wanted: set[str], delimiter: str) -> tuple[int, ...]:
    """Wanted columns found, then sound quoting, then rows as wide as the header, then its width."""
    head = _sample_rows(sample, delimiter)
    if not head:
        return (0,)
    position, matches = find_header(head, wanted)
    width = len(head[position])
    even_rows = sum(len(cells) == width for cells in head[position:])
    # In a table of one column, a stray separator would make its row look like the header.
    is_stray = position > 0 and 2 * even_rows <= max(2, len(head) - position)
    if width == 1 or is_stray:
        return (matches,)
    return matches, _quotes_end_cells(sample, delimiter), even_rows, width


def _quotes_end_cells(sample: str, delimiter: str) -> bool:
    """The wrong separator cuts cells of several lines apart, and then meets their quotes."""
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter, strict=True)
    try:
        head_of(enumerate(reader))
    except csv.Error as error:
        # The sample may end inside a cell.
        return "end of data" in str(error)
    return True


def _is_padded(head: list[Cells], wanted: set[str]) -> bool:
    """Whether a space follows each separator, as in a typed file, where it would hide a quote."""
    later_names = head[find_header(head, wanted).position][1:] if head else []
    return bool(later_names) and all(name.startswith(" ") for name in later_names)


def _lines(file: TextIO, path: Path) -> Iterator[str]:
    longest = limits.RECORD_CHARACTERS
    for number, line in enumerate(iter(partial(file.readline, longest), ""), 1):
        if len(line) == longest:
            raise InputError(f"{path}, line {number}: over {longest:,} characters; shorten it")
        yield line


def _parse(
    lines: Iterator[str], path: Path, delimiter: str, padded: bool, *, skip_first: bool
) -> Rows:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)) and not (skip_first and line == 1):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {_explain(error)}") from None


def _explain(error: csv.Error) -> str:
    if "field limit" in str(error):
        return (
            f"a cell has over {limits.CELL_CHARACTERS:,} characters; "
            "shorten it, or close its quote if that is left open"
        )
    return 'a quote is not closed where its cell ends; close it, and write a quote inside as ""'
