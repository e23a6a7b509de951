"""Excel output."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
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
_NARROWEST, _WIDTH_TO_WRITE_IN, _WIDEST = 8, 40, 60
_FILTER_BUTTON = 4
_WRAPPED = {"text_wrap": True, "valign": "top"}
_REMEDY = "write .csv, .jsonl or .parquet instead"


@contextmanager
def write_excel(path: Path, columns: list[str], hidden: Collection[str]) -> Iterator[AddRow]:
    if len(columns) > MAX_COLUMNS:
        raise InputError(f"Excel holds at most {MAX_COLUMNS:,} columns; {_REMEDY}")
    options = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
    try:
        with Workbook(path, options) as book:
            sheet = _Sheet(book, columns)
            yield sheet.add
            sheet.lay_out(hidden)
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
        self._sheet, self._columns, self._row = book.add_worksheet(), columns, 0
        self._longest = [0] * len(columns)
        self._wrapped = book.add_format(_WRAPPED)
        # What a person types there, such as "- fixed" or "007", stays text.
        self._to_write_in = book.add_format(_WRAPPED | {"num_format": "@"})
        self._times = {
            kind: book.add_format(_WRAPPED | {"num_format": code})
            for kind, code in _TIME_FORMATS.items()
        }
        check_row(0, columns, columns)
        heading = book.add_format(_WRAPPED | {"bold": True, "bottom": 1})
        for column, name in enumerate(columns):
            self._add_text(column, name, heading)

    def add(self, values: list[Any]) -> None:
        row = self._row = self._row + 1
        check_row(row, self._columns, values)
        for column, value in enumerate(values):
            text = as_text(value)
            self._longest[column] = max(self._longest[column], len(text))
            if isinstance(value, bool):
                self._sheet.write_boolean(row, column, value, self._wrapped)
            elif _is_exact_number(value):
                self._sheet.write_number(row, column, value, self._wrapped)
            elif _is_excel_time(value):
                style = next(each for kind, each in self._times.items() if isinstance(value, kind))
                self._sheet.write_datetime(row, column, value, style)
            elif text:
                self._add_text(column, text, self._wrapped)

    def lay_out(self, hidden: Collection[str]) -> None:
        """Fit the columns to their values, and keep the header in view with a filter on it."""
        for column, (name, longest) in enumerate(zip(self._columns, self._longest, strict=True)):
            needed = max(longest + 2 if longest else _WIDTH_TO_WRITE_IN, len(name) + _FILTER_BUTTON)
            width = min(max(needed, _NARROWEST), _WIDEST)
            style = self._wrapped if longest else self._to_write_in
            self._sheet.set_column(column, column, width, style, {"hidden": name in hidden})
        self._sheet.freeze_panes(1, 0)
        self._sheet.autofilter(0, 0, self._row, len(self._columns) - 1)

    def _add_text(self, column: int, text: str, style: Any) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup and copy it into the sheet unescaped.
            self._sheet.write_rich_string(self._row, column, text[0], text[1], text[2:], style)
        else:
            self._sheet.write_string(self._row, column, text, style)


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
