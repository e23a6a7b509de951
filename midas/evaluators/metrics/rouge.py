"""ROUGE F-measures with stemming: rouge-score's values on English, and right in every script.

rouge-score supplies the stemming and ROUGE-Lsum. Its loops for the other three are replaced by
faster ones that count the same things.
"""

from functools import lru_cache
from itertools import pairwise
from types import SimpleNamespace

from rapidfuzz.distance import LCSseq
from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenizers import DefaultTokenizer

from midas.evaluators.metrics.overlap import f_measure, shared
from midas.text import words

_ENGLISH = DefaultTokenizer(use_stemmer=True)


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # The English tokeniser would drop every letter beyond ASCII.
    return _ENGLISH.tokenize(word)[0] if word.isascii() else word


@lru_cache(maxsize=512)
def _stems(text: str) -> tuple[str, ...]:
    return tuple(map(_stem, words(text)))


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
