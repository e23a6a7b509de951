"""Column names, and templates over columns such as "{body}\\n\\n{answer}"."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from midas.data.cells import readable
from midas.errors import InputError, suggest
from midas.text import fingerprint

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_LIKE_A_NAME = re.compile(r"\s*\w[\w .\-/()]*")


def names_in(templates: Sequence[str]) -> set[str]:
    """The fingerprint of every column name that these names or templates could mean."""
    names = [name for each in templates for name in (each, *_PLACEHOLDER.findall(each))]
    return set(map(fingerprint, names)) - {""}


def find_column(name: str, columns: Sequence[str]) -> str | None:
    """The column of that name, ignoring case and spacing unless they tell two columns apart."""
    if name in columns:
        return name
    matches = [column for column in columns if fingerprint(column) == fingerprint(name)]
    if len(matches) > 1:
        raise InputError(f"'{name}' could be any of the columns {matches}; spell it exactly")
    return matches[0] if matches else None


def require_column(name: str, columns: Sequence[str]) -> str:
    """The column of that name, or an error with the nearest one."""
    column = find_column(name, columns)
    if column is None:
        spelling = name.title() if any(map(str.istitle, columns)) else name
        shown = [" ".join(each.split()) for each in columns]
        raise InputError(f"there is no column {name!r}; {suggest(spelling, shown)}")
    return column


class Template:
    """A column name or a template, bound to a table's columns."""

    def __init__(self, text: str, columns: Sequence[str]) -> None:
        self.columns: list[str] = []
        self._literals: list[str] = []
        position = 0
        is_column = find_column(text, columns) is not None
        for match in () if is_column else _PLACEHOLDER.finditer(text):
            if _LIKE_A_NAME.fullmatch(match[1]) or find_column(match[1], columns):
                self.columns.append(require_column(match[1], columns))
                self._literals.append(text[position : match.start()])
                position = match.end()
        self._literals.append(text[position:])
        if not self.columns:
            self.columns, self._literals = [require_column(text, columns)], ["", ""]

    def fill_any(self, record: Mapping[str, Any], show: Callable[[Any], str] = readable) -> str:
        """The filled template, or nothing if all its cells are empty."""
        cells = [show(record.get(column)) for column in self.columns]
        return self._join(cells) if any(cells) else ""

    def fill_all(self, record: Mapping[str, Any]) -> str:
        """The filled template, or nothing if one of its cells is empty."""
        cells = [readable(record.get(column)) for column in self.columns]
        return self._join(cells) if all(cells) else ""

    def _join(self, cells: list[str]) -> str:
        parts = [""] * (2 * len(cells) + 1)
        parts[::2], parts[1::2] = self._literals, cells
        return "".join(parts).strip()
