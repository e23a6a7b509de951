"""Rules on the value of one field."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from midas.style.anatomy import Unit, count, read_record, trim, value_of
from midas.style.base_rule import (
    AMOUNT,
    BaseRule,
    amount,
    excerpt,
    listed,
    read_amount,
    read_list,
    read_shares,
)


class _ListingValues(BaseRule):
    shares: tuple[float, ...] = ()
    """How often references use each value. Kept from models, which would copy the figures."""

    @property
    def text(self) -> str:
        return self._sentence(shares=())

    @property
    def written(self) -> str:
        return self._sentence(self.shares)

    @abstractmethod
    def _sentence(self, shares: Sequence[float]) -> str: ...


class Choice(_ListingValues):
    """A field, or the whole output where `field` is empty, takes one of a few values."""

    kind: Literal["choice"] = "choice"
    field: str = ""
    values: tuple[str, ...]

    pattern: ClassVar[str] = r"(?:Answer with|Set (.+?) to) one of: (.+)"

    @property
    def name(self) -> str:
        return f"field {self.field}" if self.field else "answer"

    def _sentence(self, shares: Sequence[float]) -> str:
        verb = f"Set {self.field} to" if self.field else "Answer with"
        return f"{verb} one of: {listed(self.values, shares)}."

    @classmethod
    def settings(cls, match: re.Match[str]) -> dict[str, Any]:
        values = match[2]
        return {"field": match[1] or "", "values": read_list(values), "shares": read_shares(values)}

    @staticmethod
    def chosen(field: str, output: str) -> str:
        """What an output gives. A label's value ends with its line, as other text may follow."""
        value = value_of(field, output)
        if not field:
            return value
        return trim(value if read_record(output) else value.partition("\n")[0])

    def violation(self, output: str, input: str) -> str | None:
        value = self.chosen(self.field, output)
        if value in self.values:
            return None
        problem = f"has {excerpt(value)}" if value else "has no value"
        return f"{problem}; use one of {listed(self.values)}"


class OpenField(_ListingValues):
    """A field that takes any value of the right length. The examples are not checked."""

    kind: Literal["open field"] = "open field"
    field: str
    unit: Unit
    low: int
    high: int
    examples: tuple[str, ...] = ()

    pattern: ClassVar[str] = rf"Fill (?P<field>.+?) with {AMOUNT}(?:, such as (?P<examples>.+))?"

    @property
    def name(self) -> str:
        return f"field {self.field}"

    def _sentence(self, shares: Sequence[float]) -> str:
        hint = f", such as {listed(self.examples, shares)}" if self.examples else ""
        return f"Fill {self.field} with {amount(self.low, self.high, self.unit)}{hint}."

    @classmethod
    def settings(cls, match: re.Match[str]) -> dict[str, Any]:
        return read_amount(match) | {
            "field": match["field"],
            "examples": read_list(match["examples"]),
            "shares": read_shares(match["examples"]),
        }

    def violation(self, output: str, input: str) -> str | None:
        size = count(value_of(self.field, output), self.unit)
        if self.low <= size <= self.high:
            return None
        problem = f"has {amount(size, size, self.unit)}" if size else "has no value"
        return f"{problem}; write {amount(self.low, self.high, self.unit)}"
