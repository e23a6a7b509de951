"""Which columns of an unknown table are its input and its reference, as far as that can be told."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import islice
from statistics import fmean
from typing import Any

from midas.data.chat import is_conversation
from midas.data.inputs import chat_role, readable
from midas.data.tables import Table
from midas.data.templates import nested_values
from midas.errors import InputError
from midas.text import words

_ROWS_READ, _ROWS_TO_SEE_A_CONSTANT = 200, 5
_CHARACTERS_IN_A_WORD = 6
_CLEARLY_LONGER, _FAR_LONGER = 2, 10
_SHARED_WORDS_OF_PARAPHRASES = 0.4
# Each is matched against a name in lower case, with its words joined by "_".
# The likeliest come first: what a person approved, then a ticket's `subject`, then its `answer`.
_REFERENCE_NAMES = (
    r"reference(?!_(no|num|code))|^(expected|ideal|gold|annotation)|target(?!_lang)|ground_?truth",
    r"summar|highlight|abstract|output|completion",
    r"^(subject|title|headline|notes?)$",
    r"answer|reply|response|correct|^(labels?|cop)$",
)
_INPUT_NAMES = (
    r"^(question|query)$",
    r"^(inputs?|body|prompt|instruction|request)$|^(input|source)_text$",
    r"^(source|article|document|transcript|dialog(ue)?|conversation|description|message)$",
)
# These are as often what is written as what is read, so they count only beside a named reference.
_TEXT_NAME = r"^(text|content)$"
_CONTEXT_NAME = r"context|ctx|passage|document|transcript"
_CHOICE_NAME = r"^(choices|options|(op|option|choice)_?[a-h1-8])$"
_HOLDS_INPUTS = r"^(inputs?|request)$"
_WRAPPER = r"^(outputs|annotations|responses)$"
_BOOKKEEPING = (
    r"(^|_)(id|uuid|url|at|by|date|time|timestamp|tokens|status)$"
    r"|^(meta|metadata|usage|predictions?|suggestions?|drafts?|from_name|to_name|finish_reason)$"
)
_BY_LENGTH = (
    "The names do not tell input from reference. The far longer text was taken as the input: "
    "swap the two if your task writes it."
)


@dataclass(frozen=True)
class Cells:
    """What the first cells of a column or path are like."""

    names: tuple[str, ...]
    """Its own name, then those of the objects around it, from the inside out."""
    words: float
    is_constant: bool
    is_prose: bool
    is_label: bool
    is_object: bool
    is_in_list: bool
    has_paraphrases: bool
    """Whether its lists say one thing in several ways, as references do and inputs do not."""


@dataclass(frozen=True)
class Guess:
    """Settings under `data`, and what the user should know of how they were chosen."""

    settings: dict[str, Any]
    doubts: list[str] = field(default_factory=list)


def describe_columns(table: Table) -> dict[str, Cells]:
    """Every column, and every path in the first records."""
    values: dict[str, list[Any]] = defaultdict(list, {column: [] for column in table.columns})
    for record in islice(table.records(), _ROWS_READ):
        for path, value in nested_values(record):
            if _is_one_request(value):
                values[f"{path}.-1.content"].append(value[-1].get("content"))
            values[path].append(value)
    chats = tuple(f"{path}." for path, cells in values.items() if any(map(is_conversation, cells)))
    return {
        path: _described([path] if path in table.columns else path.split("."), cells)
        for path, cells in values.items()
        if not path.startswith(chats) or path.endswith(".-1.content")
    }


def _is_one_request(value: Any) -> bool:
    roles = list(map(chat_role, value)) if is_conversation(value) else []
    return roles in (["user"], ["system", "user"])


def _described(keys: list[str], values: list[Any]) -> Cells:
    texts = list(filter(None, map(readable, values)))
    distinct = len(set(texts))
    spaced = [" " in text or not text.isascii() for text in texts]
    is_label = 2 * distinct <= len(texts) and fmean(map(len, texts or [""])) < 40
    return Cells(
        names=tuple(_plain_name(key) for key in reversed(keys) if not key.lstrip("-").isdigit()),
        words=fmean(map(len, texts or [""])) / _CHARACTERS_IN_A_WORD,
        is_constant=not texts or (distinct == 1 and len(texts) >= _ROWS_TO_SEE_A_CONSTANT),
        is_prose=not is_label and 2 * sum(spaced) > len(texts),
        is_label=is_label,
        is_object=any(isinstance(value, dict) for value in values),
        is_in_list=any(key.isdigit() for key in keys[1:]),
        has_paraphrases=_shared_words(values) >= _SHARED_WORDS_OF_PARAPHRASES,
    )


def _shared_words(values: list[Any]) -> float:
    """The usual share of their words that the first two texts of a list have in common."""
    pairs = [
        (set(words(value[0])), set(words(value[1])))
        for value in values
        if isinstance(value, list) and [type(item) for item in value[:2]] == [str, str]
    ]
    return fmean([len(one & other) / (len(one | other) or 1) for one, other in pairs] or [0])


def _plain_name(key: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", key).strip("_").lower()


def guess_columns(
    cells: dict[str, Cells], given: dict[str, Any], used: Collection[str] = ()
) -> Guess:
    """The settings that `given` leaves open, or an InputError where the table does not tell.

    `used` holds the columns that a flag or the prompt already reads as input or reference.
    An `input` of None in `given` means that none is needed.
    """
    free = _Candidates(cells)
    for name in used:
        free.remove(name)
    found: dict[str, Any] = {} if "reference" in given else free.take_reference()
    if "input" not in given:
        found |= free.take_named_input(knows_reference="reference" in given | found)
    doubts = []
    if not {"input", "reference"} & (given | found).keys() and len(free.prose()) > 1:
        found["input"] = free.take_longest(_FAR_LONGER, "input and --reference")
        doubts.append(_BY_LENGTH)
    if "input" not in given | found:
        found["input"] = free.take_longest(_CLEARLY_LONGER, "input")
    if "reference" not in given | found:
        found["reference"] = free.only_one_left()
    order = ("input", "reference", "context", "choices")
    return Guess({key: found[key] for key in order if key in found} | given, doubts)


class _Candidates:
    """The columns and paths that vary, are no bookkeeping, and have no part yet."""

    def __init__(self, cells: dict[str, Cells]) -> None:
        self._all = cells
        self._free = {
            path: each
            for path, each in cells.items()
            if not each.is_constant and not any(re.search(_BOOKKEEPING, n) for n in each.names)
        }

    def remove(self, path: str) -> str:
        """Take it out, with all that is inside or around it."""
        for other in list(self._free):
            if other == path or _is_inside(other, path) or _is_inside(path, other):
                del self._free[other]
        return path

    def prose(self) -> list[str]:
        return [path for path in self._leaves(self._free) if self._free[path].is_prose]

    def take_reference(self) -> dict[str, Any]:
        approved, outputs, titles, answers = _REFERENCE_NAMES
        # Beside a question, a title is that of its passage.
        last = (answers, titles) if self._named(_INPUT_NAMES[0]) else (titles, answers)
        for pattern in (approved, outputs, *last):
            named = [
                path
                for path in self._named(pattern)
                if not self._free[path].is_in_list
                and not any(re.search(_HOLDS_INPUTS, name) for name in self._free[path].names[1:])
            ]
            if named:
                stem = named[0].rstrip("0123456789")
                numbered = [path for path in named if path.rstrip("0123456789") == stem]
                chosen = [self._answer_in(path) for path in numbered]
                for path in numbered:
                    self.remove(path)
                return {"reference": chosen if len(chosen) > 1 else chosen[0]}
        paraphrased = [path for path, each in self._free.items() if each.has_paraphrases]
        return {"reference": self.remove(paraphrased[0])} if len(paraphrased) == 1 else {}

    def take_named_input(self, *, knows_reference: bool) -> dict[str, Any]:
        if questions := self._leaves(self._named(_INPUT_NAMES[0])):
            found: dict[str, Any] = {"input": self.remove(questions[0])}
            if contexts := self._named(_CONTEXT_NAME):
                found["context"] = self.remove(contexts[0])
            if choices := self._named(_CHOICE_NAME):
                found["choices"] = list(map(self.remove, choices))
            return found
        for pattern in [*_INPUT_NAMES[1:], *[_TEXT_NAME] * knows_reference]:
            named = [leaf for path in self._named(pattern) for leaf in self._leaves_of(path)]
            if parts := [path for path in dict.fromkeys(named) if self._free[path].is_prose]:
                template = "\n\n".join(f"{{{self.remove(path)}}}" for path in parts)
                return {"input": template if len(parts) > 1 else parts[0]}
        return {}

    def take_longest(self, times: int, flags: str) -> str:
        """The text that is so many times as long as any other."""
        texts = self._longest_first(self.prose() or self._leaves(self._free))
        sizes = [self._free[path].words for path in texts]
        if not texts or (len(texts) > 1 and sizes[0] < times * sizes[1]):
            raise self._undecided("the input", flags, texts)
        return self.remove(texts[0])

    def only_one_left(self) -> str | None:
        """The reference, if one column alone could be it. None if no column could."""
        leaves = self._leaves(self._free)
        left = self.prose() or [path for path in leaves if self._free[path].is_label] or leaves
        if len(left) > 1:
            raise self._undecided("the reference", "reference (or give --no-reference)", left)
        return left[0] if left else None

    def _answer_in(self, path: str) -> str:
        """An object of several fields is a JSON answer, unless it is a tool's wrapping of one."""
        leaves, own = self._leaves_of(path), self._free[path]
        is_flat = all(len(self._free[leaf].names) == len(own.names) + 1 for leaf in leaves)
        is_wrapped = re.search(_WRAPPER, own.names[0]) or any(".0." in leaf for leaf in leaves)
        if own.is_object and len(leaves) > 1 and (is_flat or not is_wrapped):
            return path
        return self._longest_first(leaves)[0]

    def _named(self, pattern: str) -> list[str]:
        """Outer names come before those inside them."""
        found = [p for p, each in self._free.items() if re.search(pattern, "".join(each.names[:1]))]
        return [path for path in found if not any(_is_inside(path, other) for other in found)]

    def _leaves_of(self, path: str) -> list[str]:
        return self._leaves(p for p in self._free if p == path or _is_inside(p, path))

    def _leaves(self, paths: Iterable[str]) -> list[str]:
        around = {
            path[: dot.start()]
            for path, each in self._all.items()
            if len(each.names) > 1
            for dot in re.finditer(r"\.", path)
        }
        listed = list(paths)
        return [path for path in listed if path not in around] or listed[:1]

    def _longest_first(self, paths: list[str]) -> list[str]:
        return sorted(paths, key=lambda path: -self._free[path].words)

    def _undecided(self, what: str, flags: str, paths: list[str]) -> InputError:
        shown = ", ".join(" ".join(path.split())[:60] for path in (paths or list(self._all))[:20])
        return InputError(
            f"cannot tell which column is {what}; with --{flags}, choose from: {shown}"
        )


def _is_inside(inner: str, outer: str) -> bool:
    return inner.startswith(f"{outer}.")
