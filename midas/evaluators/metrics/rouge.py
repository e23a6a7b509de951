"""ROUGE F-measures with stemming: rouge-score's values on English, and right in every script.

ROUGE-Lsum runs on rouge-score. The other three count the same things faster, without its imports.
"""

import sys
from functools import lru_cache
from itertools import pairwise
from types import SimpleNamespace

from rapidfuzz.distance import LCSseq

from midas.evaluators.metrics.overlap import f_measure, shared
from midas.evaluators.metrics.porter import stem
from midas.text import words

_MOST_STEMS = 100_000


class _StemTable(dict[str, str]):
    """Each word's stem, worked out once. A plain dict is read faster than `lru_cache`."""

    def __missing__(self, word: str) -> str:
        if len(self) >= _MOST_STEMS:
            self.clear()
        self[word] = sys.intern(stem(word) if len(word) > 3 and word.isascii() else word)
        return self[word]


_STEM_TABLE = _StemTable()


@lru_cache(maxsize=512)
def _stems(text: str) -> tuple[str, ...]:
    return tuple(map(_STEM_TABLE.__getitem__, words(text)))


def rouge_1(output: str, reference: str) -> float:
    """Shared words."""
    ours, theirs = _stems(output), _stems(reference)
    return f_measure(shared(ours, theirs), len(ours), len(theirs))


def rouge_2(output: str, reference: str) -> float:
    """Shared pairs of neighbouring words."""
    ours, theirs = _stems(output), _stems(reference)
    return f_measure(shared(pairwise(ours), pairwise(theirs)), len(ours) - 1, len(theirs) - 1)


def rouge_l(output: str, reference: str) -> float:
    """The longest common subsequence of words."""
    ours, theirs = _stems(output), _stems(reference)
    return f_measure(LCSseq.similarity(ours, theirs), len(ours), len(theirs))


def rouge_lsum(output: str, reference: str) -> float:
    """ROUGE-L taken line by line, so that the order of lines does not matter."""
    from rouge_score.rouge_scorer import RougeScorer

    scorer = RougeScorer(["rougeLsum"], tokenizer=SimpleNamespace(tokenize=_stems))
    return 100 * float(scorer.score(reference, output)["rougeLsum"].fmeasure)
