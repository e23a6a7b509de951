"""CSV, TSV, JSON and JSON Lines output."""

import csv
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from midas.data.cells import as_text, json_safe
from midas.data.formulas import guarded

AddRow = Callable[[list[Any]], object]


@contextmanager
def write_delimited(
    path: Path, columns: list[str], delimiter: str, *, for_excel: bool
) -> Iterator[AddRow]:
    with path.open("w", encoding="utf-8-sig" if for_excel else "utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(map(guarded, columns))
        yield lambda values: writer.writerow([guarded(as_text(value)) for value in values])


@contextmanager
def write_json_lines(path: Path, columns: list[str]) -> Iterator[AddRow]:
    with path.open("w", encoding="utf-8", newline="") as file:
        yield lambda values: file.write(_json_object(columns, values) + "\n")


@contextmanager
def write_json_list(path: Path, columns: list[str]) -> Iterator[AddRow]:
    with path.open("w", encoding="utf-8", newline="") as file:
        separator = "\n"

        def add(values: list[Any]) -> None:
            nonlocal separator
            file.write(separator + _json_object(columns, values))
            separator = ",\n"

        file.write("[")
        yield add
        file.write("\n]\n")


def _json_object(columns: list[str], values: list[Any]) -> str:
    record = dict(zip(columns, values, strict=True))
    return json.dumps(json_safe(record), ensure_ascii=False)
