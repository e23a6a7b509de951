"""Column names, paths into cells, and templates over them such as "{body}\\n\\n{answer}"."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from midas.data.inputs import fill_template, locate_value, opened_json
from midas.data.readers.table import Table
from midas.errors import InputError, suggest
from midas.text import fingerprint

Names = Table | Sequence[str]
"""A table, whose cells a path can reach into, or only the names of its columns."""

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_LIKE_A_NAME = re.compile(r"\s*\w[\w .\-/()]*")
_RECORDS_FOR_PATHS = 20
_DEEPEST_PATH = 8
_ITEMS_FOR_PATHS = 4


def names_in(templates: Sequence[str]) -> set[str]:
    """The fingerprint of every column name that these names or templates could mean."""
    names = [name for each in templates for name in (each, *placeholders(each))]
    return set(map(fingerprint, names)) - {""}


def placeholders(text: str) -> list[str]:
    """All that stands between braces, and so could name a column."""
    return [name.strip() for name in _PLACEHOLDER.findall(text)]


def find_column(name: str, table: Names) -> str | None:
    """The name by which `value_at` finds that column, or a path that some record has.

    Case and spacing are ignored unless they tell two columns apart.
    """
    columns = table.columns if isinstance(table, Table) else table
    if name in columns:
        return name
    matches = [column for column in columns if fingerprint(column) == fingerprint(name)]
    if len(matches) > 1:
        raise InputError(f"'{name}' could be any of the columns {matches}; spell it exactly")
    header = dict.fromkeys(columns)
    if found := locate_value(header, name):
        return str(found[0][0])
    heads = (name[: dot.start()] for dot in re.finditer(r"\.", name))
    if isinstance(table, Table) and any(locate_value(header, head) for head in heads):
        return name.strip() if any(locate_value(each, name) for each in table.records()) else None
    return None


def require_column(name: str, table: Names) -> str:
    """The column or path of that name, or an error with the nearest one."""
    column = find_column(name, table)
    if column is None:
        names = listed_names(table)
        spelling = name.title() if any(map(str.istitle, names)) else name
        raise InputError(f"there is no column {name!r}; {suggest(spelling, names)}")
    return column


def listed_names(table: Names) -> list[str]:
    """The columns, and then the paths in the first records, each on one line."""
    names = list(table.columns if isinstance(table, Table) else table)
    if isinstance(table, Table):
        first = islice(table.records(), _RECORDS_FOR_PATHS)
        names += [path for record in first for path, _ in nested_values(record)]
    return list(dict.fromkeys(" ".join(name.split()) for name in names))


def nested_values(holder: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each value in a record, at any depth, with its path. Only lists of objects are entered."""
    if isinstance(holder, list) and all(isinstance(item, dict) for item in holder):
        holder = dict(enumerate(holder[:_ITEMS_FOR_PATHS]))
    if isinstance(holder, dict) and depth < _DEEPEST_PATH:
        for key, cell in holder.items():
            value = opened_json(cell)
            yield str(key), value
            yield from ((f"{key}.{path}", each) for path, each in nested_values(value, depth + 1))


class Template:
    """A column name, a path or a template over them, bound to a table."""

    def __init__(self, text: str, table: Names) -> None:
        self.columns: list[str] = []
        self.literals: list[str] = []
        position = 0
        is_column = find_column(text, table) is not None
        for match in () if is_column else _PLACEHOLDER.finditer(text):
            if _LIKE_A_NAME.fullmatch(match[1]) or find_column(match[1], table):
                self.columns.append(require_column(match[1], table))
                self.literals.append(text[position : match.start()])
                position = match.end()
        self.literals.append(text[position:])
        if not self.columns:
            self.columns, self.literals = [require_column(text, table)], ["", ""]
        self.parts = {"literals": self.literals, "names": self.columns}

    def fill_any(self, record: Mapping[str, Any]) -> str:
        """The filled template, or nothing if all its cells are empty."""
        return fill_template(self.parts, record)
