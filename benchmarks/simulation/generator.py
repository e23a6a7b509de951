"""The simulated generator: follows the rules that its request states, and makes mistakes."""

from collections.abc import Set
from dataclasses import dataclass
from random import Random

from benchmarks.simulation.cases import Case, Casebook, invented_words

_NOISE = 0.145
_SHARE_LEFT_AFTER_AN_EXAMPLE = 0.55


def padding(topic: str) -> str:
    """What an output gains when its prompt asks for a topic that the house style leaves out."""
    return f"{topic} duly noted"


@dataclass(frozen=True)
class Attempt:
    """What the generator sets out to write for one case."""

    case: Case
    words: list[str]
    padding: list[str]
    accuracy: float

    @classmethod
    def plan(cls, book: Casebook, case: Case, topics: Set[str], examples: int) -> "Attempt":
        asked_for = [word for fact in case.wanted if fact.topic in topics for word in fact.words]
        lift = book.variant.most_that_examples_add * (1 - _SHARE_LEFT_AFTER_AN_EXAMPLE**examples)
        followed = topics if book.variant.always_pads else topics & case.topics
        return cls(
            case=case,
            words=[*case.gist, *asked_for],
            padding=" ".join(map(padding, sorted(followed - book.wanted))).split(),
            accuracy=case.ease + lift,
        )

    def write(self, rng: Random) -> str:
        """One noisy output."""
        size = len(self.words)
        mistakes = min(size, max(0, round(size * (1 - rng.gauss(self.accuracy, _NOISE)))))
        wrong = dict(
            zip(rng.sample(range(size), mistakes), invented_words(size, rng), strict=False)
        )
        return " ".join([wrong.get(at, word) for at, word in enumerate(self.words)] + self.padding)

    @property
    def noiseless_score(self) -> float:
        """The ROUGE-1 of an output that has exactly the average share of its words right."""
        lengths = len(self.words) + len(self.padding) + len(self.case.reference_words)
        return 200 * self.accuracy * len(self.words) / lengths
