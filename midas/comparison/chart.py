"""Where the marks go in the chart of quality against cost. Places are percentages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import NamedTuple, Self

from midas.comparison.results import ModelComparison, Option
from midas.report.charts import Axis

_LOGARITHMIC_FROM = 20
"""Beyond this ratio of the dearest to the cheapest, a linear scale would pile up the cheap ones."""


class Scale(NamedTuple):
    ticks: Sequence[float]
    place: Callable[[float], float]


class Mark(NamedTuple):
    """`y` counts from the top. `low` and `high` are the ends of the gain's interval."""

    option: Option
    x: float
    y: float
    low: float
    high: float


@dataclass(frozen=True)
class CostChart:
    cost: Scale
    score: Scale
    marks: Sequence[Mark]
    """The present model and prompt first."""
    least_acceptable: float
    logarithmic: bool

    @classmethod
    def of(cls, comparison: ModelComparison) -> Self:
        options, present = [comparison.present, *comparison.options], comparison.present.score
        costs = [option.usd_per_1000_rows for option in options]
        logarithmic = max(costs) > _LOGARITHMIC_FROM * min(costs) > 0
        cost = _logarithmic(costs) if logarithmic else _linear([0, *costs])
        ranges = [[present + gain for gain in option.interval or (0, 0)] for option in options]
        least = present - comparison.margin
        upward = _linear([least, *(end for ends in ranges for end in ends)])
        score = Scale(upward.ticks, lambda value: round(100 - upward.place(value), 2))
        marks = [
            Mark(each, cost.place(usd), score.place(each.score), *map(score.place, ends))
            for each, usd, ends in zip(options, costs, ranges, strict=True)
        ]
        return cls(cost, score, marks, score.place(least), logarithmic)


def _linear(values: Sequence[float]) -> Scale:
    # An Axis spans at least 1, and a cost may be a fraction of a cent.
    unit = 10.0 ** floor(log10(max(values) - min(values) or 1))
    axis = Axis.over([value / unit for value in values])
    return Scale([tick * unit for tick in axis.ticks], lambda value: axis.place(value / unit))


def _logarithmic(values: Sequence[float]) -> Scale:
    axis = Axis(tuple(range(floor(log10(min(values))), ceil(log10(max(values))) + 1)))
    return Scale([10.0**tick for tick in axis.ticks], lambda value: axis.place(log10(value)))
