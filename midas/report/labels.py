"""The confusion tables of the seed and the best prompt, in a form that suits each field."""

from collections.abc import Sequence
from typing import NamedTuple

from midas.evaluators.confusions import EMPTY, Confusion
from midas.result import Tested

_MOST_COLUMNS = 12
_MOST_MISTAKES = 15
_TRUE = "true"


class LabelField(NamedTuple):
    """One field's confusions, for each prompt in turn. Plain labels have the path ""."""

    path: str
    confusions: list[Confusion]

    @property
    def expected(self) -> list[str]:
        return list(dict.fromkeys(label for each in self.confusions for label in each.expected))

    @property
    def given(self) -> list[str]:
        """The same columns for all the prompts, so that their tables can be compared by eye."""
        given = (label for each in self.confusions for label in each.given)
        return list(dict.fromkeys((*self.expected, *given)))

    @property
    def is_boolean(self) -> bool:
        return bool(self.path) and set(self.expected) <= {_TRUE, "false", EMPTY}

    @property
    def fits_a_table(self) -> bool:
        return len(self.given) <= _MOST_COLUMNS

    @property
    def wrong(self) -> list[int]:
        return [sum(times for *_, times in each.mistakes) for each in self.confusions]

    @property
    def true_rows(self) -> int:
        return sum(self.confusions[0].counts.get(_TRUE, {}).values())

    def wrong_where(self, true: bool) -> list[int]:
        """The mistakes on rows whose reference is true, or on the others."""
        return [
            sum(times for expected, _, times in each.mistakes if (expected == _TRUE) == true)
            for each in self.confusions
        ]

    @property
    def commonest_mistakes(self) -> list[tuple[str, str, list[int]]]:
        """Expected and given labels with each prompt's count, by the highest of those counts."""
        cells = {(a, b): None for each in reversed(self.confusions) for a, b, _ in each.mistakes}
        counted = [(a, b, [each.count(a, b) for each in self.confusions]) for a, b in cells]
        return sorted(counted, key=lambda cell: -max(cell[2]))[:_MOST_MISTAKES]


def label_fields(prompts: Sequence[Tested]) -> list[LabelField]:
    paths = prompts[0].confusions if prompts else ()
    return [LabelField(path, [each.confusions[path] for each in prompts]) for path in paths]
