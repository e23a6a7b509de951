"""Where the marks of each chart go. Places are percentages, so text keeps its size on a phone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from math import ceil, floor, log10
from typing import Literal, NamedTuple, Self

from midas.report import formats
from midas.report.tree import CandidateTree, Node
from midas.result import Milestone

_MOST_STEPS = 5
Kind = Literal["other", "seed", "best"]


@dataclass(frozen=True)
class Axis:
    """A scale whose ends and ticks are round numbers."""

    ticks: tuple[float, ...]

    @classmethod
    def over(cls, values: Sequence[float]) -> Self:
        low, high = min(values), max(values)
        size = round(max(abs(low), abs(high)), 4) or 1
        least_step = max(high - low, size / 50) / _MOST_STEPS
        power = 10 ** floor(log10(least_step))
        step = next(times * power for times in (1, 2, 5, 10) if times * power >= least_step)
        first, last = floor(low / step), ceil(high / step)
        if first == last:
            # Towards zero, so that a full score gets no tick above it.
            first, last = (first - 1, last) if first > 0 else (first, last + 1)
        return cls(tuple(round(index * step, 9) for index in range(first, last + 1)))

    def place(self, value: float) -> float:
        """From 0 at the first tick to 100 at the last."""
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


class Point(NamedTuple):
    x: float
    y: float
    kind: Kind
    label: str


@dataclass(frozen=True)
class Plot:
    """Points on two axes, with a line through `corners`."""

    x: Axis
    y: Axis
    points: Sequence[Point]
    corners: Sequence[tuple[float, float]]

    @classmethod
    def of(cls, points: Sequence[Point], corners: Sequence[tuple[float, float]] = ()) -> Self:
        places = [(point.x, point.y) for point in points] + list(corners)
        x, y = Axis.over([0, *(x for x, _ in places)]), Axis.over([y for _, y in places])
        # The seed and the best prompt are drawn last, so that nothing covers them.
        return cls(x, y, sorted(points, key=lambda point: point.kind != "other"), corners)


def gain_axis(intervals: Sequence[tuple[float, float]]) -> Axis:
    """A scale for intervals of a gain. It always shows zero, which decides the verdict."""
    return Axis.over([0, *(bound for bounds in intervals for bound in bounds)])


def progress_plot(milestones: Sequence[Milestone], tree: CandidateTree, digits: int) -> Plot | None:
    """Each leader's search score against the tokens spent when it took the lead, as steps.

    A milestone's own score was a passing estimate, and would give a prompt a second number.
    """
    leads = [(tree.seed, 0), *((tree.by_id.get(m.candidate), m.tokens) for m in milestones)]
    points: list[Point] = []
    for node, ((_, tokens), *_) in groupby(leads, lambda lead: lead[0]):
        if node:
            cost = f"in the lead after {formats.whole(tokens)} tokens"
            points += _points(tree, node, tokens, cost, digits)
    if not (points and milestones):
        return None
    ends = [*(point.x for point in points[1:]), milestones[-1].tokens]
    steps = zip(points, ends, strict=True)
    return Plot.of(points, [(x, point.y) for point, end in steps for x in (point.x, end)])


def cost_plot(tree: CandidateTree, digits: int) -> Plot | None:
    """Each scored candidate's search score against its tokens per row."""
    points: list[Point] = []
    for node in tree.nodes:
        if (tokens := node.candidate.tokens_per_row) is not None:
            points += _points(tree, node, tokens, f"{formats.whole(tokens)} tokens a row", digits)
    return Plot.of(points) if points else None


def _points(tree: CandidateTree, node: Node, tokens: float, cost: str, digits: int) -> list[Point]:
    """The candidate's point, if it has a score."""
    candidate = node.candidate
    if candidate.score is None:
        return []
    score = f"{formats.score(candidate.score, digits)} on {formats.counted(candidate.rows, 'row')}"
    label = f"#{node.number} {candidate.origin}: {score}, {cost}"
    kind: Kind = "best" if node is tree.best else "seed" if node is tree.seed else "other"
    return [Point(tokens, candidate.score, kind, label)]
