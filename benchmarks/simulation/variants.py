"""The kinds of simulated task, which differ in how much a rule matters."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Variant:
    """What rules and examples do to an output. The critic is the same in all variants."""

    fact_words: int
    """The words of the reference that a wanted rule adds, on the cases that have its topic."""
    always_pads: bool
    """Whether a harmful rule hurts every case, or only those that have its topic."""
    most_that_examples_add: float


VARIANTS = {
    "clear": Variant(fact_words=3, always_pads=True, most_that_examples_add=0.09),
    # A rule is worth about a point either way, so proposals gain nothing on average.
    "subtle": Variant(fact_words=1, always_pads=False, most_that_examples_add=0),
}
