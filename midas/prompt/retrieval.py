"""Rank rows by how similar their inputs are to a text."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from midas.text import words

# The start of a long input says what it is about; reading on costs time and adds little.
_CHARACTERS_READ = 6000


def _terms(text: str) -> Counter[str]:
    found = words(text[:_CHARACTERS_READ])
    # Scripts without spaces come as single characters, whose pairs stand in for words.
    pairs = (a + b for a, b in pairwise(found) if len(a) < 3 and len(b) < 3 and not a.isascii())
    return Counter([*found, *pairs])


class WordIndex:
    """Cosine similarity over TF-IDF weights."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._size = len(texts)
        found: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for position, text in enumerate(texts):
            for term, count in _terms(text).items():
                found[term].append((position, count))
        self._postings = {}
        squares = np.full(self._size, 1e-9)
        for term, entries in found.items():
            positions, counts = np.array(entries).T
            rarity = math.log((1 + self._size) / len(entries))
            weights = (1 + np.log(counts)) * rarity
            squares[positions] += weights**2
            self._postings[term] = (positions, weights * rarity)
        self._norms = np.sqrt(squares)

    def similarities(self, text: str) -> NDArray[np.float64]:
        totals = np.zeros(self._size)
        for term, count in _terms(text).items():
            if posting := self._postings.get(term):
                totals[posting[0]] += posting[1] * (1 + math.log(count))
        totals /= self._norms
        return totals


class EmbeddingIndex:
    """Cosine similarity over a sentence embedding model's vectors."""

    def __init__(self, texts: Sequence[str], model: str) -> None:
        from midas.llm.embedding import Embedder

        self._embedder = Embedder(model)
        self._vectors = self._embedder.embed(texts)

    def similarities(self, text: str) -> NDArray[np.float64]:
        return np.asarray(self._vectors @ self._embedder.embed([text])[0], dtype=np.float64)
