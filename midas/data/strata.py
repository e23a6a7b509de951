"""Orders of rows in which the references' structure is evenly spread."""

import re
from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import TypeVar

from midas.data.language_groups import language_group
from midas.rows import Row

T = TypeVar("T")

# A label and its colon, a list marker, or the whole of a reference short enough to be a class.
_PREFIX = re.compile(r"[^\n:：]{1,30}[:：]|[-*•#\[{<]|\d+[.)]|.{1,20}$")
_COMMON_SHARE = 0.02
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_LENGTH_BANDS = 4


def by_structure(rows: Sequence[Row], random: Random) -> list[Row]:
    """The rows with like references side by side: by prefix, language, shape, then length.

    Rows without a reference are ordered by their input.
    """
    texts = {row.id: row.reference or row.input for row in rows}
    prefixes = {id: _prefix(text) for id, text in texts.items()}
    counts = Counter(prefixes.values())
    common = {
        prefix for prefix, count in counts.items() if count > max(1, _COMMON_SHARE * len(rows))
    }
    shuffled = random.sample(rows, len(rows))
    by_length = sorted(shuffled, key=lambda row: len(texts[row.id]))
    bands = {row.id: _LENGTH_BANDS * rank // len(rows) for rank, row in enumerate(by_length)}

    def structure(row: Row) -> tuple[str, str, tuple[int, bool], int]:
        prefix = prefixes[row.id] if prefixes[row.id] in common else ""
        return prefix, language_group(texts[row.id][:300]), _shape(texts[row.id]), bands[row.id]

    return sorted(shuffled, key=structure)


def spread(items: Sequence[T], random: Random) -> list[T]:
    """The items reordered so that every prefix is drawn at near-even steps from the given order."""
    offset = random.random()
    positions = sorted(range(len(items)), key=lambda index: (offset + index * _GOLDEN_RATIO) % 1)
    return [items[index] for index in positions]


def _prefix(reference: str) -> str:
    match = _PREFIX.match(reference)
    return match[0] if match else ""


def _shape(reference: str) -> tuple[int, bool]:
    return min(reference.count("\n"), 2), reference.endswith((".", "!", "?", "。"))
