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
        worded = list(map(words, outputs))
        self._lengths = np.array(list(map(len, worded)))
        self._words = [np.array([self._id(w) for w in dict.fromkeys(each)], int) for each in worded]

    def ranked(self, input: str, near: list[int], similarities: NDArray[np.float64]) -> list[int]:
        """The rows in `near` by the word overlap expected of their outputs, best first."""
        votes = similarities[near].clip(min=0) ** SHARPNESS
        votes = votes / votes.sum() if votes.any() else np.full(len(near), 1 / len(near))
        outputs = [self._words[position] for position in near]
        used = np.concatenate(outputs)
        owners = np.arange(len(near)).repeat(list(map(len, outputs)))
        chances = np.bincount(used, votes[owners], len(self._ids)).astype(float)
        chances[[self._ids[word] for word in self._ids.keys() & words(input)]] += IN_THE_INPUT
        # A geometric mean, or a few long outputs would make every example long.
        usual_length = np.exp(votes @ np.log1p(self._lengths[near]))
        shared = np.bincount(owners, chances[used], len(near))
        overlaps = shared / (self._lengths[near] + usual_length)
        # Rounded, so that equal outputs tie whatever the order of their words.
        return [near[at] for at in (-overlaps.round(9)).argsort(kind="stable")]

    def _id(self, word: str) -> int:
        return self._ids.setdefault(word, len(self._ids))
