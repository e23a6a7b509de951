"""Excel and OpenDocument workbooks."""

import zipfile
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from midas.data import limits
from midas.data.cells import readable, whole_as_int
from midas.data.readers.grid import Rows, find_header, head_of, table_of_grid
from midas.data.readers.sparse import without_gaps
from midas.data.readers.table import Table
from midas.errors import InputError, suggest
from midas.text import fingerprint


def read_excel(path: Path, sheet: str | None, wanted: set[str]) -> Table:
    """The named sheet, or else the one visible sheet that has the wanted columns."""
    try:
        with _open(path) as book:
            name = _named_sheet(book, sheet, path) if sheet else _best_sheet(book, wanted, path)
            cells = book.get_sheet_by_name(name, load_merged_cells=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        too_wide = "Cell limit" in str(error)
        remedy = "delete stray cells far from the table" if too_wide else "save it with no password"
        raise InputError(
            f"{path} cannot be read as a workbook ({error}); {remedy}, or export it as CSV"
        ) from None
    table = table_of_grid(partial(_rows, cells), wanted, f"{path}, sheet '{name}'")
    return replace(table, for_excel=True)


def _open(path: Path) -> CalamineWorkbook:
    if not zipfile.is_zipfile(path):
        return CalamineWorkbook.from_path(path)
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.WORKBOOK_BYTES:
            raise InputError(
                f"{path} unpacks to over {limits.WORKBOOK_BYTES / 1e9:g} GB; save it as CSV"
            )
        return CalamineWorkbook.from_object(without_gaps(archive, path) or path)


def _named_sheet(book: CalamineWorkbook, sheet: str, path: Path) -> str:
    for name in book.sheet_names:
        if fingerprint(name) == fingerprint(sheet):
            return name
    raise InputError(f"{path} has no sheet '{sheet}'; {suggest(sheet, book.sheet_names)}")


def _best_sheet(book: CalamineWorkbook, wanted: set[str], path: Path) -> str:
    names = [
        each.name
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    if len(names) == 1:
        return names[0]
    fitness: dict[str, tuple[int, bool]] = {}
    for name in names:
        if head := head_of(_rows(book.get_sheet_by_name(name, load_merged_cells=False))):
            position, matches = find_header(head, wanted)
            fitness[name] = matches, len(head) > position + 1 and len(head[position]) > 1
    if not fitness:
        raise InputError(f"{path} is empty; give a table with a header and rows")
    best = [name for name in fitness if fitness[name] == max(fitness.values())]
    if len(best) > 1:
        raise InputError(
            f"{path} has several sheets that could be the table, {best}; "
            "name one with data.sheet or --sheet"
        )
    return best[0]


def _rows(sheet: CalamineSheet) -> Rows:
    if sheet.start is None:
        return
    for number, row in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True), 1):
        if row.count(None) == len(row):
            continue
        cells = [cell if type(cell) is str else _value(cell) for cell in row]
        if any(map(readable, cells)):
            yield number, cells


def _value(cell: object) -> object:
    return cell.value if isinstance(cell, CellError) else whole_as_int(cell)
