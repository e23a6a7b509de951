"""How varied a search's prompts are, by the measures of CriSPO's section 4.5."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from math import hypot
from statistics import fmean

from midas.evaluators.metrics.rouge import rouge_l
from midas.frozen import Frozen
from midas.llm.embedding import Embedder
from midas.text import words


class Diversity(Frozen):
    """Means over the prompts, and over their pairs. Lower pairwise values mean more variety."""

    length: float
    """Words in a prompt."""
    vocabulary: float
    """Different words in a prompt."""
    rouge_l: float | None
    """From 0 to 100."""
    cosine: float | None
    """At most 1."""


def measure_diversity(prompts: Sequence[str], embedder: Embedder | None = None) -> Diversity:
    """Without an embedder, the cosine is that of word counts."""
    counts = [Counter(words(prompt)) for prompt in prompts]
    length = fmean([count.total() for count in counts] or [0])
    vocabulary = fmean([len(count) for count in counts] or [0])
    if len(prompts) < 2:
        return Diversity(length=length, vocabulary=vocabulary, rouge_l=None, cosine=None)
    if embedder:
        cosines = (float(a @ b) for a, b in combinations(embedder.embed(prompts), 2))
    else:
        cosines = (_cosine(a, b) for a, b in combinations(counts, 2))
    return Diversity(
        length=length,
        vocabulary=vocabulary,
        rouge_l=fmean(rouge_l(a, b) for a, b in combinations(prompts, 2)),
        cosine=fmean(cosines),
    )


def _cosine(first: Counter[str], second: Counter[str]) -> float:
    product = sum(first[word] * second[word] for word in first.keys() & second.keys())
    return product / (hypot(*first.values()) * hypot(*second.values())) if product else 0.0
