"""Where the marks of each chart go. Places are percentages, so text keeps its size on a phone."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import Literal, NamedTuple, Self

from midas.report import formats
from midas.report.family import Family, Member
from midas.result import Milestone

_MOST_STEPS = 5


@dataclass(frozen=True)
class Axis:
    """A scale whose ends and ticks are round numbers."""

    ticks: tuple[float, ...]

    @classmethod
    def over(cls, values: Sequence[float]) -> Self:
        low, high = min(values), max(values)
        least_step = max(high - low, 1) / _MOST_STEPS
        power = 10 ** floor(log10(least_step))
        step = next(size * power for size in (1, 2, 5, 10) if size * power >= least_step)
        first = floor(low / step)
        last = max(ceil(high / step), first + 1)
        return cls(tuple(round(index * step, 6) for index in range(first, last + 1)))

    def place(self, value: float) -> float:
        """From 0 at the first tick to 100 at the last."""
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


class Point(NamedTuple):
    x: float
    y: float
    kind: Literal["other", "seed", "best"]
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


def progress_plot(milestones: Sequence[Milestone], family: Family) -> Plot | None:
    """The leader's estimated score against the tokens spent so far, as steps."""
    points: list[Point] = []
    corners: list[tuple[float, float]] = []
    for milestone in milestones:
        member = family.by_id.get(milestone.candidate)
        cost = f"after {formats.whole(milestone.tokens)} tokens"
        points.append(_point(family, member, milestone.tokens, milestone.score, cost))
        if corners:
            corners.append((milestone.tokens, corners[-1][1]))
        corners.append((milestone.tokens, milestone.score))
    return Plot.of(points, corners) if points else None


def cost_plot(family: Family) -> Plot | None:
    """Each scored candidate's estimated score against its tokens per row."""
    points = []
    for member in family.members:
        tokens, score = member.candidate.tokens_per_row, member.candidate.score
        if tokens is not None and score is not None:
            rows = formats.counted(member.candidate.rows, "row")
            cost = f"on {rows}, at {formats.whole(tokens)} tokens a row"
            points.append(_point(family, member, tokens, score, cost))
    return Plot.of(points) if points else None


def _point(family: Family, member: Member | None, tokens: float, score: float, cost: str) -> Point:
    label = f"{formats.score(score)} {cost}"
    if not member:
        return Point(tokens, score, "other", label)
    label = f"#{member.number} {member.candidate.origin}: {label}"
    if member is family.best:
        return Point(tokens, score, "best", label)
    return Point(tokens, score, "seed" if member is family.seed else "other", label)
