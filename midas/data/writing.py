"""Writing a table, whole or not at all."""

import os
import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from midas.data.cells import as_text, plain
from midas.data.formulas import is_like_formula
from midas.data.tables import Table
from midas.data.writers.text import (
    AddRow,
    write_delimited,
    write_json_lines,
    write_json_list,
)
from midas.errors import InputError

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".json", ".parquet")


@dataclass
class Writer:
    """Takes the records of one output file in order."""

    columns: list[str]
    _add: AddRow
    _guards_formulas: bool
    guarded_cells: int = 0
    """How many cells got an apostrophe to keep them text."""

    def write(self, record: Mapping[str, Any]) -> None:
        """Add a record. A column that it lacks is left empty."""
        if unknown := record.keys() - self.columns:
            raise KeyError(f"not among the writer's columns: {sorted(unknown)}")
        values = [plain(record.get(column)) for column in self.columns]
        self._add(values)
        if self._guards_formulas:
            self.guarded_cells += sum(is_like_formula(as_text(value)) for value in values)


def check_fits(path: Path, table: Table) -> None:
    """Refuse a table that is past the limits of this file's format, before work is spent on it."""
    if path.suffix.lower() == ".xlsx":
        from midas.data.writers.excel import check_row

        for number, record in enumerate(table.records(), 1):
            check_row(number, table.columns, list(record.values()))


def check_writable(path: Path) -> None:
    """Refuse a path that could not be written, before any work is spent on its content."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"cannot write {path} in that format; use one of {', '.join(SUFFIXES)}")
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent}; create it, or choose another path")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} exists and is not a file; choose another name")
    if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"no permission to write {path}; choose another path")


@contextmanager
def open_writer(
    path: Path, columns: list[str], *, like: Table | None = None, hidden: Collection[str] = ()
) -> Iterator[Writer]:
    """A file that takes its name only when the block ends without an error.

    From `like`, a CSV file takes its separator and byte-order mark, and Parquet its column types.
    A workbook does not show the columns in `hidden`. One target has one writer at a time.
    """
    check_writable(path)
    if repeated := [column for column, count in Counter(columns).items() if count > 1]:
        raise InputError(f"{path} would have two columns called {repeated[0]!r}; rename one")
    like = like or Table([], lambda: iter(()))
    with _draft_folder(path) as folder:
        draft = folder / path.name
        with _format_writer(draft, columns, like, hidden) as add:
            yield Writer(columns, add, path.suffix.lower() in (".csv", ".tsv"))
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)


@contextmanager
def _draft_folder(path: Path) -> Iterator[Path]:
    """Its name is fixed, so that the next attempt clears what a killed one left."""
    folder = path.with_name(f".{path.name}.midas-draft")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _format_writer(
    path: Path, columns: list[str], like: Table, hidden: Collection[str]
) -> AbstractContextManager[AddRow]:
    match path.suffix.lower():
        case ".csv":
            delimiter = ";" if like.delimiter == ";" else ","
            return write_delimited(path, columns, delimiter, for_excel=like.for_excel)
        case ".tsv":
            return write_delimited(path, columns, "\t", for_excel=like.for_excel)
        case ".jsonl":
            return write_json_lines(path, columns)
        case ".json":
            return write_json_list(path, columns)
        # These two load large libraries, which most runs do not need.
        case ".xlsx":
            from midas.data.writers.excel import write_excel

            return write_excel(path, columns, hidden)
        case _:
            from midas.data.writers.parquet import write_parquet

            return write_parquet(path, columns, like.arrow_types)
