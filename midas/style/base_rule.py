"""What every measured rule offers, and how rules quote text in their sentences."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from midas.frozen import Frozen

Pair = tuple[str, str]
"""An output and its input."""

QUOTED = r'"(?:[^"\\]|\\.)*"'
_ITEM = re.compile(rf'\s*(?:({QUOTED})|([^,"]+?))(?: \((\d+)%\))?(?:,|$)')
_SHOWN_CHARACTERS = 40


class BaseRule(Frozen):
    """A rule that code can check. Its sentence holds all its settings, so users can edit it."""

    support: float = 1.0
    """The share of references that keep it, among those it can judge."""

    pattern: ClassVar[str]
    """Matches `written`, less its full stop."""

    @property
    @abstractmethod
    def name(self) -> str:
        """A short, stable label."""

    @property
    @abstractmethod
    def text(self) -> str:
        """The rule as one sentence for a model."""

    @property
    def written(self) -> str:
        """The rule as one sentence for a person."""
        return self.text

    @classmethod
    @abstractmethod
    def settings(cls, match: re.Match[str]) -> dict[str, Any]:
        """The fields of the rule that a match of `pattern` states."""

    @abstractmethod
    def violation(self, output: str, input: str) -> str | None:
        """How the output breaks the rule and what to do instead, or None."""

    def applies(self, output: str, input: str) -> bool:
        """Whether the output gives evidence for or against the rule."""
        return True

    def tally(self, pairs: Iterable[Pair]) -> tuple[int, int]:
        """How many outputs keep the rule, and how many it could judge. Empty ones break it."""
        kept = [
            bool(output.strip()) and self.violation(output, input) is None
            for output, input in pairs
            if not output.strip() or self.applies(output, input)
        ]
        return sum(kept), len(kept)


def quote(text: str) -> str:
    """The text in double quotes, on one line."""
    return json.dumps(text, ensure_ascii=False)


def unquote(quoted: str) -> str:
    """The reverse of `quote`."""
    return str(json.loads(quoted, strict=False))


def shortened(text: str) -> str:
    """The start of a text, for feedback."""
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…"


def excerpt(text: str) -> str:
    """The quoted start of a text."""
    return quote(shortened(text))


def listed(items: Iterable[str], shares: Sequence[float] = ()) -> str:
    """Quoted items between commas, each with its share where one is known."""
    notes = iter(f" ({share:.0%})" for share in shares)
    return ", ".join(quote(item) + next(notes, "") for item in items)


def read_list(text: str | None) -> tuple[str, ...]:
    """The items of a `listed` text. An item that a user added needs no quotes."""
    return tuple(unquote(quoted) if quoted else bare for quoted, bare, _ in _items(text))


def read_shares(text: str | None) -> tuple[float, ...]:
    """The shares of a `listed` text. An item without one was never seen."""
    percents = [percent for _, _, percent in _items(text)]
    return tuple(int(percent or 0) / 100 for percent in percents) if any(percents) else ()


def _items(text: str | None) -> list[tuple[str, str, str]]:
    return _ITEM.findall(text or "")


def amount(low: int, high: int, unit: str) -> str:
    """Such as "1 line" or "4 to 12 words". The unit is given in the plural."""
    number = str(low) if low == high else f"{low} to {high}"
    return f"{number} {unit.removesuffix('s') if high == 1 else unit}"


AMOUNT = r"(?P<low>\d+)(?: to (?P<high>\d+))? (?P<unit>word|character|line|sentence)s?"


def read_amount(match: re.Match[str]) -> dict[str, Any]:
    """The bounds and unit that `AMOUNT` matched."""
    low, high = sorted((int(match["low"]), int(match["high"] or match["low"])))
    return {"low": low, "high": high, "unit": match["unit"] + "s"}
