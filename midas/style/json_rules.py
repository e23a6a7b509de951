"""Rules on the values of a JSON object that are not text."""

import re
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from midas.style.anatomy import as_text, members, read_record
from midas.style.base_rule import QUOTED, BaseRule, listed, quote, read_list, shortened, unquote

Scalar = Literal["true or false", "a number"]
Shape = Literal[Scalar, "an object", "a list", "a list of objects"]


def has_shape(value: object, shape: Shape) -> bool:
    """Whether a JSON value is of this shape."""
    if shape == "a list of objects":
        return isinstance(value, list) and all(isinstance(item, dict) for item in value)
    types: dict[Shape, list[type]] = {
        "true or false": [bool],
        "a number": [int, float],
        "an object": [dict],
        "a list": [list],
    }
    return type(value) in types[shape]


class JsonValue(BaseRule):
    """The value at a path has a shape. Its objects have `keys`, and it takes only `values`."""

    kind: Literal["json value"] = "json value"
    field: str
    shape: Shape
    keys: tuple[str, ...] = ()
    each: Scalar | None = None
    """The shape that all of the keys' values have."""
    values: tuple[str, ...] = ()
    """Of a number, or of a list's items."""

    pattern: ClassVar[str] = (
        rf"Make the value of (?P<field>{QUOTED}) "
        r"(?P<shape>true or false|a number|an object|a list of objects|a list)"
        r"(?: with the keys (?P<keys>.+?)(?:, each (?P<each>true or false|a number))?)?"
        r"(?:, chosen from: (?P<values>.+))?"
    )

    @property
    def name(self) -> str:
        return f"field {self.field}"

    @property
    def text(self) -> str:
        keys = f" with the keys {listed(self.keys)}" if self.keys else ""
        each = f", each {self.each}" if self.each else ""
        values = f", chosen from: {self._listed(self.values)}" if self.values else ""
        return f"Make the value of {quote(self.field)} {self.shape}{keys}{each}{values}."

    def _listed(self, values: Sequence[str]) -> str:
        # Quotes would tell a model to write a number as text.
        return ", ".join(values) if self.shape == "a number" else listed(values)

    @classmethod
    def settings(cls, match: re.Match[str]) -> dict[str, Any]:
        lists = {name: read_list(match[name]) for name in ("keys", "values")}
        return match.groupdict() | lists | {"field": unquote(match["field"])}

    def violation(self, output: str, input: str) -> str | None:
        value = members(read_record(output) or {}).get(self.field)
        if not has_shape(value, self.shape):
            shown = quote(value) if isinstance(value, str) else as_text(value)
            problem = "has no value" if value is None else f"is {shortened(shown)}"
            return f"{problem}; make it {self.shape}"
        items = value if isinstance(value, list) else [value]
        return next(filter(None, map(self._fault, items)), None)

    def _fault(self, item: object) -> str | None:
        if self.values and as_text(item) not in self.values:
            return f"has {shortened(as_text(item))}; choose from {self._listed(self.values)}"
        if not isinstance(item, dict):
            return None
        if missing := [key for key in self.keys if key not in item]:
            return f"lacks the keys {listed(missing)}"
        if wrong := [key for key in self.keys if self.each and not has_shape(item[key], self.each)]:
            return f"has another kind of value under {listed(wrong)}; make each {self.each}"
        return None
