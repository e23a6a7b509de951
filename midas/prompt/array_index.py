"""The word index with numpy's sums, which the Python export must do without."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from midas.prompt.retrieval import WordIndex


class ArrayIndex(WordIndex):
    """Adds in the same order, so its scores are equal to the last bit."""

    def __init__(self, texts: Sequence[str]) -> None:
        super().__init__(texts)
        self._lengths = np.array(self._norms)
        self._arrays = cache(self._arrays_of)

    def _arrays_of(self, term: str) -> list[Any]:
        return list(map(np.array, zip(*self._postings[term], strict=True)))

    def _scores(self, query: Sequence[tuple[str, float]]) -> list[float]:
        totals = np.zeros(len(self._lengths))
        for term, own in query:
            positions, weights = self._arrays(term)
            totals[positions] += weights * own
        scores: list[float] = (totals / self._lengths).tolist()
        return scores
