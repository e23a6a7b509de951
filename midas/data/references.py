"""A record's references: from templates, from a mapping of keys to columns, or from a chat."""

import json
import re
from collections.abc import Callable
from typing import Any

from midas.config.data import DataConfig
from midas.data.cells import json_safe
from midas.data.columns import Columns, reference_templates
from midas.data.inputs import (
    join_template,
    opened_json,
    readable,
    split_chat,
    value_at,
    whole_as_int,
)
from midas.data.tables import Record, Table
from midas.data.templates import Template
from midas.errors import InputError

# Not 007, and nothing so long that a JSON reader would round it: those are codes.
_NUMBER = re.compile(r"-?(?!.{17})(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
_OFFSETS = re.compile(r"start|end|offset|token")


def reference_reader(config: DataConfig, columns: Columns) -> Callable[[Record], list[str]]:
    """The function that gives a record's references. A record may have none."""
    if not config.reference:
        raise InputError(
            "data.reference is empty; name a column, give a template, or set it to null"
        )
    if columns.answers_in_chat and (chat := columns.chat_column):
        return lambda record: list(filter(None, split_chat(record[chat])[-1:]))
    if isinstance(config.reference, dict):
        return _Fields(config.reference, columns.table).references
    templates = [_Reference(text, columns.table) for text in reference_templates(config)]
    if len(templates) == 1:
        return templates[0].references
    return lambda record: [text for each in templates for text in each.references(record)]


class _Reference(Template):
    """A template that gives a reference only when all its cells are filled."""

    def __init__(self, text: str, table: Table) -> None:
        super().__init__(text, table)
        self._quoted = _inside_json_strings(self.literals)

    def references(self, record: Record) -> list[str]:
        if len(self.columns) == 1 and not self._quoted:
            return [
                join_template(self.literals, [text])
                for each in _alternatives(value_at(record, self.columns[0]))
                if (text := readable(each))
            ]
        cells = [value_at(record, name) for name in self.columns]
        if self._quoted:
            if not all(readable(cell) or cell in ([], {}) for cell in cells):
                return []
            return [join_template(self.literals, list(map(_in_json, cells, self._quoted)))]
        filled = list(map(readable, cells))
        return [join_template(self.literals, filled)] if all(filled) else []


def _alternatives(cell: Any) -> list[Any]:
    """Each reference of a cell that holds a list of them."""
    # SQuAD's layout keeps the answers' texts beside their offsets.
    has_texts = isinstance(cell, dict) and isinstance(cell.get("text"), list)
    if has_texts and all(map(_OFFSETS.search, cell.keys() - {"text"})):
        cell = cell["text"]
    if not isinstance(cell, list):
        return [cell]
    return [item.get("text", item) if isinstance(item, dict) else item for item in cell]


def _inside_json_strings(literals: list[str]) -> list[bool]:
    """For each cell of a JSON template, whether it is between quotes. Empty for other templates."""
    sample = "0".join(literals)
    # "[{tag}]" would parse too, but is meant as text.
    if '"' not in sample or isinstance(opened_json(sample), str):
        return []
    unescaped = [re.sub(r"\\.", "", literal) for literal in literals]
    return ["".join(unescaped[:end]).count('"') % 2 == 1 for end in range(1, len(literals))]


def _in_json(cell: Any, quoted: bool) -> str:
    if quoted:
        return _dumps(readable(cell))[1:-1]
    return _dumps(_typed(readable(cell)) if isinstance(cell, str) else whole_as_int(cell))


class _Fields:
    """A JSON object with one key for each column. All the values of a key are of one kind."""

    def __init__(self, fields: dict[str, str], table: Table) -> None:
        self._templates = {key: Template(text, table) for key, text in fields.items()}
        allowed = {list, dict, float, bool} if table.all_text else {list, dict}
        kinds: dict[str, set[type]] = {key: set() for key in fields}
        undecided = set(fields)
        for record in table.records():
            for key in undecided:
                if (cell := self._cell(key, record)) is not None:
                    kind = type(_typed(cell) if isinstance(cell, str) else cell)
                    kinds[key].add(float if kind is int else kind)
            undecided = {key for key in undecided if len(kinds[key]) < 2 and kinds[key] <= allowed}
            if not undecided:
                break
        self._kinds = {key: kinds[key].pop() for key in undecided if kinds[key]}

    def references(self, record: Record) -> list[str]:
        cells = {key: self._cell(key, record) for key in self._templates}
        if all(cell is None for cell in cells.values()):
            return []
        return [_dumps({key: self._value(key, cell) for key, cell in cells.items()})]

    def _cell(self, key: str, record: Record) -> Any:
        template = self._templates[key]
        if template.literals != ["", ""]:
            return template.fill_any(record) or None
        cell = value_at(record, template.columns[0])
        return readable(cell) or None if isinstance(cell, str) else whole_as_int(cell)

    def _value(self, key: str, cell: Any) -> Any:
        if cell is None and self._kinds.get(key) is list:
            return []
        return _typed(cell) if isinstance(cell, str) and key in self._kinds else cell


def _typed(text: str) -> Any:
    """The number, boolean, list or object that a text spells, or else the text."""
    if _NUMBER.fullmatch(text) or text.lower() in ("true", "false"):
        return whole_as_int(json.loads(text.lower()))
    return opened_json(text)


def _dumps(value: Any) -> str:
    return json.dumps(json_safe(value), ensure_ascii=False)
