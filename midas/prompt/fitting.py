"""Among similar rows, rank first those whose outputs are likeliest to resemble the wanted one."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from midas.text import words

NEIGHBOURS = 64
# Similarities are raised to this power, so that a near copy outvotes many distant rows.
SHARPNESS = 3
IN_THE_INPUT = 0.2
"""What a word's chance gains by standing in the input."""


class OutputIndex:
    """Models echo their examples, so a good example's words are likely in the wanted output."""

    def __init__(self, outputs: Sequence[str]) -> None:
        self._ids: dict[str, int] = {}
        self._words = [np.array(list(map(self._id, _distinct(text))), int) for text in outputs]

    def ranked(self, input: str, near: list[int], similarities: NDArray[np.float64]) -> list[int]:
        """The rows in `near` by the word overlap expected of their outputs, best first."""
        votes = similarities[near].clip(min=0) ** SHARPNESS
        votes = votes / votes.sum() if votes.any() else np.full(len(near), 1 / len(near))
        outputs = [self._words[position] for position in near]
        sizes = np.array(list(map(len, outputs)))
        used, owners = np.concatenate(outputs), np.arange(len(near)).repeat(sizes)
        chances = np.bincount(used, votes[owners], len(self._ids)).astype(float)
        chances[[self._ids[word] for word in _distinct(input) if word in self._ids]] += IN_THE_INPUT
        overlaps = np.bincount(owners, chances[used], len(near)) / (sizes + votes @ sizes + 1e-9)
        # Rounded, so that equal outputs tie whatever the order of their words.
        return [near[at] for at in (-overlaps.round(9)).argsort(kind="stable")]

    def _id(self, word: str) -> int:
        return self._ids.setdefault(word, len(self._ids))


def _distinct(text: str) -> dict[str, None]:
    return dict.fromkeys(words(text))
