"""How much two sequences share."""

from collections import Counter
from collections.abc import Hashable, Iterable


def shared(first: Iterable[Hashable], second: Iterable[Hashable]) -> int:
    """How many items can be paired off, each used once."""
    # Twice as fast as intersecting two counters, and most of ROUGE's time is spent here.
    unpaired = dict(Counter(first))
    pairs = 0
    for item in filter(unpaired.get, second):
        unpaired[item] -= 1
        pairs += 1
    return pairs


def f_measure(hits: int, output_size: int, reference_size: int) -> float:
    """The harmonic mean of precision and recall, from 0 to 100."""
    return 200 * hits / (output_size + reference_size) if hits else 0.0
