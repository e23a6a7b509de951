"""Choose the solved rows that an input is shown.

The Python export holds this file, so it uses the standard library alone.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

from midas.text import fingerprint, words

NEIGHBOURS = 64
# Similarities are raised to this power, so that a near copy outvotes many distant rows.
SHARPNESS = 3
IN_THE_INPUT = 0.2
"""What a word's chance gains by standing in the input."""
# The start of a long input says what it is about; reading on costs time and adds little.
_CHARACTERS_READ = 6000

Similarities = Callable[[str], Sequence[float]]


def _terms(text: str) -> Counter[str]:
    found = words(text[:_CHARACTERS_READ])
    # Scripts without spaces come as single characters, whose pairs stand in for words.
    pairs = (a + b for a, b in pairwise(found) if len(a) < 3 and len(b) < 3 and not a.isascii())
    return Counter([*found, *pairs])


class WordIndex:
    """Cosine similarity over TF-IDF weights."""

    def __init__(self, texts: Sequence[str]) -> None:
        found: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for position, text in enumerate(texts):
            for term, count in _terms(text).items():
                found[term].append((position, count))
        self._postings = {}
        squares = [1e-9] * len(texts)
        for term, entries in found.items():
            rarity = math.log((1 + len(texts)) / len(entries))
            weights = [(position, (1 + math.log(count)) * rarity) for position, count in entries]
            for position, weight in weights:
                squares[position] += weight * weight
            self._postings[term] = [(position, weight * rarity) for position, weight in weights]
        self._norms = list(map(math.sqrt, squares))

    def similarities(self, text: str) -> list[float]:
        known = (each for each in _terms(text).items() if each[0] in self._postings)
        return self._scores([(term, 1 + math.log(count)) for term, count in known])

    def _scores(self, query: Sequence[tuple[str, float]]) -> list[float]:
        totals = [0.0] * len(self._norms)
        for term, own in query:
            for position, weight in self._postings[term]:
                totals[position] += weight * own
        return [total / norm for total, norm in zip(totals, self._norms, strict=True)]


class Retriever:
    """Ranks rows, each with an `input`, an `output` and perhaps a `group`."""

    def __init__(
        self, rows: Sequence[Mapping[str, Any]], index: type[WordIndex] = WordIndex
    ) -> None:
        self._rows, self._index_type = rows, index

    def pick(
        self,
        examples: Mapping[str, Any],
        input: str,
        group: str = "",
        similarities: Similarities | None = None,
    ) -> list[int]:
        """The positions of the rows to show, with the best one last, next to the input.

        Retrieval never gives an input itself or its own group. Fixed examples are the same for all.
        """
        count = examples["k"]
        if examples["mode"] == "none" or not count:
            return []
        if examples["mode"] == "fixed":
            return self._distinct(range(len(self._rows)), count, set(), "")[::-1]
        scores = (similarities or self._index.similarities)(input)
        order = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)
        is_fitting = examples["mode"] == "fitting"
        # Barred rows go first: left among the voters, a row's own output would pick its examples.
        wanted = max(count, NEIGHBOURS) if is_fitting else count
        near = self._distinct(order, wanted, {fingerprint(input)}, group)
        if is_fitting and near:
            near = self._by_fit(input, near, scores)
        return near[:count][::-1]

    def _distinct(self, order: Iterable[int], count: int, seen: set[str], group: str) -> list[int]:
        taken: list[int] = []
        for position in order:
            key = self._fingerprints[position]
            if key not in seen and not (group and self._rows[position].get("group") == group):
                seen.add(key)
                taken.append(position)
                if len(taken) == count:
                    break
        return taken

    def _by_fit(self, input: str, near: list[int], scores: Sequence[float]) -> list[int]:
        """Models echo their examples, so a good example's words are likely in the wanted output."""
        strengths = {position: max(0.0, scores[position]) ** SHARPNESS for position in near}
        total = sum(strengths.values())
        chances = defaultdict(float, dict.fromkeys(words(input), IN_THE_INPUT))
        log_length = 0.0
        for position, strength in strengths.items():
            vote = strength / total if total else 1 / len(near)
            length, used = self._outputs[position]
            # A geometric mean, or a few long outputs would make every example long.
            log_length += vote * math.log1p(length)
            for word in used:
                chances[word] += vote

        def overlap(position: int) -> float:
            length, used = self._outputs[position]
            # Rounded, so that equal outputs tie whatever the order of their words.
            return round(sum(map(chances.__getitem__, used)) / (length + math.exp(log_length)), 9)

        return sorted(near, key=overlap, reverse=True)

    @cached_property
    def _index(self) -> WordIndex:
        return self._index_type([row["input"] for row in self._rows])

    @cached_property
    def _fingerprints(self) -> list[str]:
        return [fingerprint(row["input"]) for row in self._rows]

    @cached_property
    def _outputs(self) -> list[tuple[int, list[str]]]:
        worded = (words(row["output"]) for row in self._rows)
        return [(len(each), list(dict.fromkeys(each))) for each in worded]
