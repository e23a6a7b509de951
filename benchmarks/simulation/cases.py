"""The simulated rows: cases full of facts, of which the house style keeps only some."""

import re
from dataclasses import dataclass
from random import Random

from benchmarks.simulation.rules import TOPICS
from benchmarks.simulation.variants import Variant

WANTED_TOPICS = 12
_GIST_WORDS = 8
_DISTRACTING_FACTS = 6
_TOPIC_FREQUENCY = (0.15, 0.55)
_EASE = (0.26, 0.90)
_FIRST_NUMBER = 1000
_CASE_NUMBER = re.compile(r"Case (\d+) reports")


@dataclass(frozen=True)
class Fact:
    """What one case says about one topic."""

    topic: str
    words: tuple[str, ...]

    @property
    def sentence(self) -> str:
        return f"The {self.topic} is {' '.join(self.words)}."


@dataclass(frozen=True)
class Case:
    """One row. Its reference is the gist, then the facts that the house style wants."""

    input: str
    gist: tuple[str, ...]
    topics: frozenset[str]
    wanted: tuple[Fact, ...]
    ease: float
    """The share of its words that the generator gets right, on average, without examples."""

    @property
    def reference_words(self) -> list[str]:
        return [*self.gist, *(word for fact in self.wanted for word in fact.words)]

    @property
    def reference(self) -> str:
        return " ".join(self.reference_words)


class Casebook:
    """The cases of one seed, and the topics that its house style wants."""

    def __init__(self, seed: int, size: int, variant: Variant) -> None:
        self.variant = variant
        rng = Random(f"cases {seed}")
        low, high = _TOPIC_FREQUENCY
        self._frequency = {
            topic: low + (high - low) * rank / (WANTED_TOPICS - 1)
            for rank, topic in enumerate(rng.sample(TOPICS, WANTED_TOPICS))
        }
        self.wanted = frozenset(self._frequency)
        self.cases = [self._invent(_FIRST_NUMBER + index, rng) for index in range(size)]

    def shown_in(self, text: str) -> list[Case]:
        """The cases that a text quotes, in order, with repeats."""
        return [self.cases[int(number) - _FIRST_NUMBER] for number in _CASE_NUMBER.findall(text)]

    def _invent(self, number: int, rng: Random) -> Case:
        present = [topic for topic, share in self._frequency.items() if rng.random() < share]
        others = rng.sample([t for t in TOPICS if t not in self.wanted], _DISTRACTING_FACTS)
        facts = [
            Fact(topic, invented_words(self.variant.fact_words, rng)) for topic in present + others
        ]
        rng.shuffle(facts)
        gist = invented_words(_GIST_WORDS, rng)
        opening = f"Case {number} reports {' '.join(gist)}."
        return Case(
            input=" ".join([opening, *(fact.sentence for fact in facts)]),
            gist=gist,
            topics=frozenset(present + others),
            wanted=tuple(fact for fact in facts if fact.topic in self.wanted),
            ease=rng.uniform(*_EASE),
        )


_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aou"]


def invented_words(count: int, rng: Random) -> tuple[str, ...]:
    """Words drawn from so many that two texts rarely share one by chance."""
    return tuple("".join(rng.choices(_SYLLABLES, k=3)) for _ in range(count))
