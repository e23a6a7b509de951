"""Closing the gaps between a sheet's table and stray cells far from it.

The workbook library allocates every cell between a sheet's first and last value, which for one
value in the last row is gigabytes.
"""

import io
import re
from collections.abc import Iterable
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from midas.data import limits
from midas.errors import InputError

_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_ADDRESS = re.compile(rb"""(<(?:\w+:)?(?:c|row)\s(?:[^<>]*?\s)?r=["'])([A-Z]{0,3})(\d{1,9})""")
_DIMENSION = re.compile(rb"""<(?:\w+:)?dimension\s+ref=["'][A-Z\d]+:([A-Z]{1,3}\d+)["']\s*/>""")
_LONGEST_GAP = 16
_ALWAYS_SEARCHED_BYTES, _SEARCHED_WITHOUT_DIMENSION_BYTES = 10**6, 3 * 10**7


def without_gaps(archive: ZipFile, path: Path) -> io.BytesIO | None:
    """A copy of the workbook with its sparse sheets drawn together. None if it has none."""
    closed = {
        part.filename: content
        for part in archive.infolist()
        if _SHEET.fullmatch(part.filename)
        and _may_be_sparse(archive, part)
        and (content := _closed(archive.read(part), path))
    }
    if not closed:
        return None
    copy = io.BytesIO()
    with ZipFile(copy, "w") as written:
        for name in dict.fromkeys(archive.namelist()):
            written.writestr(name, closed.get(name) or archive.read(name))
    copy.seek(0)
    return copy


def _may_be_sparse(archive: ZipFile, part: ZipInfo) -> bool:
    """A large sheet's word is taken for its extent, as searching it would double the reading."""
    if part.file_size <= _ALWAYS_SEARCHED_BYTES:
        return True
    with archive.open(part) as file:
        declared = _DIMENSION.search(file.read(1 << 14))
    if not declared:
        return part.file_size <= _SEARCHED_WITHOUT_DIMENSION_BYTES
    row, column = xl_cell_to_rowcol(declared[1].decode())
    return not _fits([row + 1], [column + 1], part.file_size)


def _closed(sheet: bytes, path: Path) -> bytes | None:
    letters, digits = set(), set()
    for address in _ADDRESS.finditer(sheet):
        letters.add(address[2])
        digits.add(address[3])
    columns = {each: xl_cell_to_rowcol(f"{each.decode()}1")[1] + 1 for each in letters if each}
    if _fits(map(int, digits), columns.values(), len(sheet)):
        return None
    new_rows, new_columns = _renumbered(map(int, digits)), _renumbered(columns.values())
    if not _fits(new_rows.values(), new_columns.values(), len(sheet)):
        raise InputError(
            f"{path} has a sheet whose values are scattered over {len(new_rows):,} rows and "
            f"{len(new_columns):,} columns; delete stray cells far from the table"
        )
    names = {old: xl_col_to_name(new_columns[at] - 1).encode() for old, at in columns.items()}
    return _ADDRESS.sub(
        lambda each: b"%b%b%d" % (each[1], names.get(each[2], b""), new_rows[int(each[3])]),
        _DIMENSION.sub(b"", sheet, count=1),
    )


def _fits(rows: Iterable[int], columns: Iterable[int], size: int) -> bool:
    cells = max(rows, default=0) * max(columns, default=0)
    return cells <= max(limits.SHEET_CELLS, limits.SHEET_CELLS_A_BYTE * size)


def _renumbered(used: Iterable[int]) -> dict[int, int]:
    """Short gaps stay, since a column without a name is called by its position."""
    numbers, old, new = {}, 0, 0
    for number in sorted(set(used)):
        new += min(number - old, _LONGEST_GAP)
        numbers[number], old = new, number
    return numbers
