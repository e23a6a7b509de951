"""Rules on how an output starts and ends, and on its length, case and language."""

import re
from collections.abc import Callable
from typing import Any, ClassVar, Literal

from midas.style.anatomy import Unit, count
from midas.style.base_rule import (
    AMOUNT,
    QUOTED,
    BaseRule,
    amount,
    excerpt,
    listed,
    quote,
    read_amount,
    read_list,
    unquote,
)
from midas.style.language import LANGUAGES, language_of, shared_language

FULL_STOPS = (".", "。", "।")
QUESTION_MARKS = ("?", "？", "؟")
_CLOSERS = "\"')”’»」』）"

CaseStyle = Literal["lower case", "capital letters", "Title Case"]


def _is_title(text: str) -> bool:
    # Short words are left out, as guides differ on them.
    return text != text.upper() and not any(
        word.islower() for word in text.split() if len(word) > 4 and word[0].isalpha()
    )


_CASE_TESTS: dict[CaseStyle, Callable[[str], bool]] = {
    "lower case": str.islower,
    "capital letters": str.isupper,
    "Title Case": _is_title,
}


def _closes_with(output: str, marks: str | tuple[str, ...]) -> bool:
    end = output.rstrip()
    return end.endswith(marks) or end.rstrip(_CLOSERS).endswith(marks)


class Prefix(BaseRule):
    """Every output starts with the same text."""

    kind: Literal["prefix"] = "prefix"
    prefix: str

    pattern: ClassVar[str] = rf"Start with ({QUOTED})"

    @property
    def name(self) -> str:
        return "prefix"

    @property
    def text(self) -> str:
        return f"Start with {quote(self.prefix)}."

    @classmethod
    def settings(cls, match: re.Match[str]) -> dict[str, Any]:
        return {"prefix": unquote(match[1])}

    def violation(self, output: str, input: str) -> str | None:
        if output.lstrip().startswith(self.prefix):
            return None
        return f"starts with {excerpt(output.strip())}; start with {quote(self.prefix)}"


class Ending(BaseRule):
    """Every output ends with the same text, or with no full stop where `ending` is empty."""

    kind: Literal["ending"] = "ending"
    ending: str

    pattern: ClassVar[str] = rf"End with (?:({QUOTED})|(a full stop))|Do not end with a full stop"

    @property
    def name(self) -> str:
        return "ending"

    @property
    def text(self) -> str:
        if not self.ending:
            return "Do not end with a full stop."
        return f"End with {self._shown}."

    @property
    def _shown(self) -> str:
        return "a full stop" if self.ending == "." else quote(self.ending)

    @classmethod
    def settings(cls, match: re.Match[str]) -> dict[str, Any]:
        return {"ending": unquote(match[1]) if match[1] else "." if match[2] else ""}

    def violation(self, output: str, input: str) -> str | None:
        if not self.ending:
            stopped = output.rstrip().endswith(FULL_STOPS)
            return "ends with a full stop; leave it off" if stopped else None
        return None if _closes_with(output, self.ending) else f"does not end with {self._shown}"


class Length(BaseRule):
    """Outputs stay within bounds. `typical` only guides a model through a wide range."""

    kind: Literal["length"] = "length"
    unit: Unit
    low: int
    high: int
    typical: int | None = None

    pattern: ClassVar[str] = rf"Write {AMOUNT}(?:, usually about (?P<typical>\d+))?"

    @property
    def name(self) -> str:
        return "length" if self.unit in ("words", "characters") else self.unit

    @property
    def text(self) -> str:
        hint = "" if self.typical is None else f", usually about {self.typical}"
        return f"Write {amount(self.low, self.high, self.unit)}{hint}."

    @classmethod
    def settings(cls, match: re.Match[str]) -> dict[str, Any]:
        return read_amount(match) | {"typical": match["typical"]}

    def violation(self, output: str, input: str) -> str | None:
        size = count(output, self.unit)
        if self.low <= size <= self.high:
            return None
        wanted = amount(self.low, self.high, self.unit).rpartition(" ")[0]
        return f"has {amount(size, size, self.unit)}; write {wanted}"


class Case(BaseRule):
    """Outputs keep to one use of capitals."""

    kind: Literal["case"] = "case"
    style: CaseStyle

    pattern: ClassVar[str] = rf"Write everything in ({'|'.join(_CASE_TESTS)})"

    @property
    def name(self) -> str:
        return "case"

    @property
    def text(self) -> str:
        return f"Write everything in {self.style}."

    @classmethod
    def settings(cls, match: re.Match[str]) -> dict[str, Any]:
        return {"style": match[1]}

    def applies(self, output: str, input: str) -> bool:
        return output.lower() != output.upper()

    def violation(self, output: str, input: str) -> str | None:
        if not self.applies(output, input) or _CASE_TESTS[self.style](output):
            return None
        return f"is not all in {self.style}"


class Question(BaseRule):
    """Outputs are questions. The openers guide a model and are not checked."""

    kind: Literal["question"] = "question"
    openers: tuple[str, ...] = ()

    pattern: ClassVar[str] = r"Write it as a question(?:, usually starting with (.+))?"

    @property
    def name(self) -> str:
        return "question"

    @property
    def text(self) -> str:
        hint = f", usually starting with {listed(self.openers)}" if self.openers else ""
        return f"Write it as a question{hint}."

    @classmethod
    def settings(cls, match: re.Match[str]) -> dict[str, Any]:
        return {"openers": read_list(match[1])}

    def violation(self, output: str, input: str) -> str | None:
        if _closes_with(output, QUESTION_MARKS):
            return None
        return "is not a question; end with a question mark"


class Language(BaseRule):
    """Outputs are in one language, or in their input's where `language` is empty."""

    kind: Literal["language"] = "language"
    language: str = ""

    pattern: ClassVar[str] = (
        rf"Write in (?:the language of the input|({'|'.join(sorted(LANGUAGES))}))"
    )

    @property
    def name(self) -> str:
        return "language"

    @property
    def text(self) -> str:
        return f"Write in {self.language or 'the language of the input'}."

    @classmethod
    def settings(cls, match: re.Match[str]) -> dict[str, Any]:
        return {"language": match[1] or ""}

    def applies(self, output: str, input: str) -> bool:
        return bool(language_of(output) and (self.language or language_of(input)))

    def violation(self, output: str, input: str) -> str | None:
        found, wanted = language_of(output), self.language or language_of(input)
        if not found or not wanted or found == wanted:
            return None
        named = self.language or shared_language([input]) or "the language of the input"
        return f"is in {found}; write in {named}"
