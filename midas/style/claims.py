"""What a sentence in plain English may demand of an output, in terms that code can check."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from midas.style import anatomy
from midas.style.base_rule import BaseRule
from midas.style.wording_rules import Case, Ending, Language, Question
from midas.text import words

Test = Callable[[str, str], bool | None]
"""Whether an output, given with its input, has some trait. None if that cannot be told."""

TraitName = Literal[
    "list",
    "numbered list",
    "prose",
    "headings",
    "json",
    "code block",
    "question",
    "full stop",
    "lower case",
    "capital letters",
    "Title Case",
]
_PLACEHOLDER = re.compile(r"<[^>]*>|\[[^\]]*\]|\{[^}]*\}|\.\.\.|…|\b[XYZ]\b")


def keeps(rule: BaseRule) -> Test:
    """A counted rule as a test."""
    return lambda text, input: (
        rule.violation(text, input) is None if rule.applies(text, input) else None
    )


def names(text: str, name: str) -> bool:
    """Whether the text has the name's words, in any case and with any punctuation between them."""
    own = " ".join(words(name))
    return f" {own} " in f" {' '.join(words(text))} " if own else name in text


def names_field(text: str, path: str) -> bool:
    """Whether the text names the last key of a path."""
    return names(text, path.rpartition(".")[2])


def _markers(text: str) -> list[str]:
    return [anatomy.bullet_marker(line) for line in anatomy.lines(text)]


_TESTS: dict[TraitName, Test] = {
    "list": lambda text, _: any(_markers(text)),
    "numbered list": lambda text, _: "1." in _markers(text),
    "prose": lambda text, _: not all(_markers(text)),
    # Any short line may be a heading, so only a text of one line is known to have none.
    "headings": lambda text, _: None if len(anatomy.lines(text)) > 1 else False,
    "json": lambda text, _: anatomy.read_record(text) is not None,
    "code block": lambda text, _: "```" in text,
    "question": keeps(Question()),
    "full stop": keeps(Ending(ending=".")),
    "lower case": keeps(Case(style="lower case")),
    "capital letters": keeps(Case(style="capital letters")),
    "Title Case": keeps(Case(style="Title Case")),
}


@dataclass(frozen=True)
class Trait:
    name: TraitName

    def found(self, text: str, input: str) -> bool | None:
        return _TESTS[self.name](text, input)


@dataclass(frozen=True)
class InLanguage:
    name: str
    """Empty for the input's."""

    def found(self, text: str, input: str) -> bool | None:
        return keeps(Language(language=self.name))(text, input)


@dataclass(frozen=True)
class Size:
    unit: anatomy.Unit
    low: float
    high: float

    def found(self, text: str, input: str) -> bool:
        # People count spaces as characters, which counted rules do not.
        size = len(text) if self.unit == "characters" else anatomy.count(text, self.unit)
        return self.low <= size <= self.high


@dataclass(frozen=True)
class Phrase:
    """Any of the phrases will do. Only the text around their placeholders is looked for."""

    place: Literal["start", "end", "anywhere"]
    phrases: tuple[str, ...]

    @property
    def pieces(self) -> list[list[str]]:
        """Each phrase's fixed text, in lower case."""
        split = map(_PLACEHOLDER.split, self.phrases)
        return [[piece.strip().casefold() for piece in pieces] for pieces in split]

    def found(self, text: str, input: str) -> bool:
        text = text.casefold()
        if self.place == "start":
            return any(text.startswith(pieces[0]) for pieces in self.pieces)
        if self.place == "end":
            return any(text.endswith(pieces[-1]) for pieces in self.pieces)
        return any(all(_holds(text, piece) for piece in pieces) for pieces in self.pieces)


def _holds(text: str, piece: str) -> bool:
    """As whole words, so that "I" is not found in "printer"."""
    start, end = (r"\b" * (edge.isascii() and edge.isalnum()) for edge in (piece[:1], piece[-1:]))
    return bool(re.search(start + re.escape(piece) + end, text))


@dataclass(frozen=True)
class Claim:
    """Something that a clause demands of outputs, or forbids."""

    about: Trait | InLanguage | Size | Phrase
    wanted: bool
    clause: str

    def kept(self, text: str, input: str) -> bool | None:
        found = self.about.found(self._part_meant(text), input)
        return None if found is None else found == self.wanted

    def _part_meant(self, text: str) -> str:
        """A size is about the field that its clause names, where the output has several."""
        fields = anatomy.fields(text) if isinstance(self.about, Size) else {}
        has_parts = len(fields) > 1 or (fields and anatomy.read_record(text))
        named = (value for path, value in fields.items() if names_field(self.clause, path))
        return next(named, text) if has_parts else text
