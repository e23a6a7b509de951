"""The gain of one prompt over another, its 95% interval, and the verdict.

Nothing here knows a metric's scale: multiplying all scores multiplies the figures, and no more.
"""

from collections.abc import Mapping, Sequence
from heapq import nlargest
from itertools import chain
from math import hypot, sqrt
from statistics import fmean
from typing import Literal

from midas.frozen import Frozen
from midas.verdict.means import GroupedMean, Interval, critical_t, mean_interval
from midas.verdict.seeds import Seeds, seed_margin

__all__ = [
    "Comparison",
    "Interval",
    "RowScores",
    "Verdict",
    "compare_paired",
    "compare_rows",
    "compare_runs",
    "counted",
    "mean_interval",
    "paired",
]

Verdict = Literal["better", "unclear", "worse"]
RowScores = Mapping[int, float | None]
"""A prompt's score by row id. None: the prompt failed on that row."""

MIN_CHANGED_GROUPS = 5
"""Four groups all fall the same way by chance too often (1 in 8) to prove anything."""

_ROUNDING = 1e-9


class Comparison(Frozen):
    """Two prompts' scores on the same rows."""

    rows: int
    groups: int
    """The independent units among the rows. Equal to `rows` where there are no groups."""
    gain: float
    interval: Interval
    verdict: Verdict
    detectable: float
    """The smallest gain that this many rows, with this much noise, could show."""


def paired(before: RowScores, after: RowScores) -> dict[int, tuple[float, float]]:
    """The scores that count. A row that only one prompt failed counts against it, as 0.

    Rows that both failed, or that either lacks, are left out.
    """
    old, new = counted([before, after])
    return {row: (old[row], new[row]) for row in old}


def counted(runs: Sequence[RowScores]) -> list[dict[int, float]]:
    """Each run's scores on the rows that all were given and at least one scored. A failure is 0."""
    rows = [
        row
        for row in runs[0]
        if all(row in run for run in runs) and any(run[row] is not None for run in runs)
    ]
    return [{row: run[row] or 0.0 for row in rows} for run in runs]


def compare_rows(before: RowScores, after: RowScores, groups: Mapping[int, str]) -> Comparison:
    """The mean gain over the `paired` rows: `better` only if its interval lies above zero.

    Groups are the unit of the interval. A row without a group's name is a group of its own.
    """
    return compare_runs([before], [after], groups)


def compare_runs(
    before: Sequence[RowScores], after: Sequence[RowScores], groups: Mapping[int, str]
) -> Comparison:
    """`compare_rows` for two methods, each run with several seeds on the same rows.

    The interval also holds the variation between seeds, which a single run cannot show.
    """
    runs = counted([*before, *after])
    names = [groups.get(row, "") for row in runs[0]]
    scores = [list(run.values()) for run in runs]
    old, new = Seeds(scores[: len(before)], names), Seeds(scores[len(before) :], names)
    gains = GroupedMean([b - a for a, b in zip(old.by_row, new.by_row, strict=True)], names)
    span = max([0.0, *chain(*scores)]) - min([0.0, *chain(*scores)])
    below, above = _margins(gains, (old, new), span)
    low, high = max(gains.mean - below, -span), min(gains.mean + above, span)
    return Comparison(
        rows=gains.rows,
        groups=len(gains.groups),
        gain=gains.mean,
        interval=(low, high),
        verdict="better" if low > 0 else "worse" if high < 0 else "unclear",
        detectable=min(below, span),
    )


def compare_paired(before: Sequence[float], after: Sequence[float]) -> Comparison:
    """`compare_rows` for two lists of scores, with no groups and no failures."""
    return compare_rows(dict(enumerate(before)), dict(enumerate(after)), {})


def _margins(gains: GroupedMean, methods: Sequence[Seeds], span: float) -> tuple[float, float]:
    """How far the interval reaches below and above the mean gain.

    Student's interval is too narrow when most groups tie or the gains are skewed, so tied groups
    add no degrees of freedom, and the side of the long tail gets Johnson's correction.
    """
    changed = sum(any(abs(gain) > _ROUNDING * span for gain in group) for group in gains.groups)
    if changed < MIN_CHANGED_GROUPS:
        # Too few to show their spread: allow for that many swinging over all the scores' span.
        largest = nlargest(MIN_CHANGED_GROUPS, map(len, gains.groups))
        below = above = span * MIN_CHANGED_GROUPS * fmean(largest) / gains.rows if largest else 0.0
    else:
        t, error = critical_t(min(changed, gains.effective_groups) - 1), sqrt(gains.variance)
        shift = gains.skewness * (2 * t**2 + 1) / (6 * sqrt(len(gains.groups)))
        below, above = error * (t + max(-shift, 0)), error * (t + max(shift, 0))
    between_seeds = seed_margin(methods)
    return hypot(below, between_seeds), hypot(above, between_seeds)
