"""Which columns of an unknown table are likeliest to be its input and its reference."""

import re
from collections.abc import Collection, Iterable
from itertools import islice
from statistics import fmean
from typing import Any

from midas.data.cells import readable
from midas.data.tables import Table

_ROWS_READ = 200
_CHARACTERS_IN_A_WORD = 6
# The likeliest first: a ticket's `subject` is a better guess than its `answer`.
_REFERENCE_NAMES = (
    r"reference|target|summar|highlight|abstract|ground.?truth|output",
    r"^(subject|title|headline|notes?)$",
    r"answer|reply|response|correct|^(label|cop)$",
)
_INPUT_NAME = r"^(input|source|body)$"
_QUESTION_NAME = r"^(question|query)$"
_CONTEXT_NAME = r"context|ctx|passage|document|transcript"
_CHOICE_NAME = r"^(choices|options|(op|option|choice)[ _]?[a-h1-8])$"


def usual_lengths(table: Table) -> dict[str, float]:
    """Roughly how many words each column's cells have."""
    records = list(islice(table.records(), _ROWS_READ)) or [{}]
    return {
        column: fmean(len(readable(each.get(column))) for each in records) / _CHARACTERS_IN_A_WORD
        for column in table.columns
    }


def guess_columns(lengths: dict[str, float], given: dict[str, Any]) -> dict[str, Any]:
    """The settings that `given` leaves open. Names decide, and failing those, lengths."""
    free = [column for column in lengths if column not in given.values()]
    longest_first = sorted(free, key=lambda column: -lengths[column]) or list(lengths)
    named = [column for pattern in _REFERENCE_NAMES for column in _matching(pattern, free)]
    reference = given.get("reference") or next(iter(named), None)
    inputs = _without(longest_first, [reference])
    questions = _matching(_QUESTION_NAME, inputs)
    source = given.get("input") or (questions or _matching(_INPUT_NAME, inputs) or inputs)[0]
    guessed = {"input": source, "reference": reference or _without(longest_first, [source])[0]}
    if questions and (contexts := _matching(_CONTEXT_NAME, inputs)):
        guessed["context"] = contexts[0]
    if questions and (choices := _matching(_CHOICE_NAME, free)):
        guessed["choices"] = choices
    return guessed | given


def _matching(pattern: str, columns: Iterable[str]) -> list[str]:
    return [column for column in columns if re.search(pattern, column.strip(), re.IGNORECASE)]


def _without(columns: list[str], taken: Collection[Any]) -> list[str]:
    return [column for column in columns if column not in taken] or columns
