"""ROUGE F-measures with stemming: rouge-score's values on English, and right in every script.

ROUGE-Lsum is rouge-score's own. The other three use its stemmer, and count the same things faster.
"""

import sys
from functools import lru_cache
from itertools import pairwise
from types import SimpleNamespace

from nltk.stem.porter import PorterStemmer
from rapidfuzz.distance import LCSseq
from rouge_score.rouge_scorer import RougeScorer

from midas.evaluators.metrics.overlap import f_measure, shared
from midas.text import words

_STEMMER = PorterStemmer()
# Porter's rules are slow to try, and all of them need one of these endings.
_ENDINGS = ("s", "e", "y", "i", "l", "ed", "ing", "er", "ator", "ion", "ism", "ic", "nt", "ou")
_MOST_STEMS = 100_000


class _StemTable(dict[str, str]):
    """Each word's stem, worked out once. A plain dict is read faster than `lru_cache`."""

    def __missing__(self, word: str) -> str:
        if len(self) >= _MOST_STEMS:
            self.clear()
        has_stem = len(word) > 3 and word.endswith(_ENDINGS) and word.isascii()
        stem = self[word] = sys.intern(_STEMMER.stem(word) if has_stem else word)
        return stem


_STEM_TABLE = _StemTable()


@lru_cache(maxsize=512)
def _stems(text: str) -> tuple[str, ...]:
    return tuple(map(_STEM_TABLE.__getitem__, words(text)))


_BY_LINE = RougeScorer(["rougeLsum"], tokenizer=SimpleNamespace(tokenize=_stems))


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
    return 100 * float(_BY_LINE.score(reference, output)["rougeLsum"].fmeasure)
