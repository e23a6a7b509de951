"""Excel output."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import count
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from midas.data.cells import as_text
from midas.data.writers.text import AddRow
from midas.errors import InputError

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_576, 16_384, 32_767
_EXACT_DIGITS = 15
_TIME_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_REMEDY = "write .csv, .jsonl or .parquet instead"


@contextmanager
def write_excel(path: Path, columns: list[str]) -> Iterator[AddRow]:
    if len(columns) > MAX_COLUMNS:
        raise InputError(f"Excel holds at most {MAX_COLUMNS:,} columns; {_REMEDY}")
    options = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
    try:
        with Workbook(path, options) as book:
            sheet = _Sheet(book, columns)
            sheet.add(columns)
            yield sheet.add
    except FileCreateError as error:
        raise error.args[0] from None


def check_row(row: int, columns: list[str], values: list[Any]) -> None:
    """Refuse what a sheet cannot hold. The header is row 0."""
    if row >= MAX_ROWS:
        raise InputError(f"Excel holds at most {MAX_ROWS:,} rows; {_REMEDY}")
    for column, value in zip(columns, values, strict=True):
        if len(as_text(value).encode("utf-16-le")) > 2 * MAX_CHARACTERS:
            raise InputError(
                f"row {row + 1}, column {column!r} has more than the "
                f"{MAX_CHARACTERS:,} characters that an Excel cell holds; {_REMEDY}"
            )


class _Sheet:
    def __init__(self, book: Workbook, columns: list[str]) -> None:
        self._sheet, self._columns, self._rows = book.add_worksheet(), columns, count()
        self._formats = {
            kind: book.add_format({"num_format": code}) for kind, code in _TIME_FORMATS.items()
        }

    def add(self, values: list[Any]) -> None:
        row = next(self._rows)
        check_row(row, self._columns, values)
        for column, value in enumerate(values):
            if isinstance(value, bool):
                self._sheet.write_boolean(row, column, value)
            elif _is_exact_number(value):
                self._sheet.write_number(row, column, value)
            elif _is_excel_time(value):
                style = next(
                    each for kind, each in self._formats.items() if isinstance(value, kind)
                )
                self._sheet.write_datetime(row, column, value, style)
            elif text := as_text(value):
                self._add_text(row, column, text)

    def _add_text(self, row: int, column: int, text: str) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup and copy it into the sheet unescaped.
            self._sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(row, column, text)


def _is_exact_number(value: Any) -> bool:
    """Excel rounds numbers to 15 digits, which would change a long id."""
    if isinstance(value, Decimal):
        return value.is_finite() and len(value.as_tuple().digits) <= _EXACT_DIGITS
    if isinstance(value, int):
        return bool(abs(value) < 10**_EXACT_DIGITS)
    return isinstance(value, float) and math.isfinite(value)


def _is_excel_time(value: Any) -> bool:
    """Excel has no time zones, and no dates before 1900."""
    is_naive = isinstance(value, tuple(_TIME_FORMATS)) and getattr(value, "tzinfo", None) is None
    return is_naive and getattr(value, "year", 1900) >= 1900
