"""The gain of one prompt over another, its 95% interval, and the verdict.

Nothing here knows a metric's scale: multiplying all scores multiplies the figures, and no more.
"""

from collections.abc import Mapping, Sequence
from heapq import nlargest
from math import sqrt
from statistics import fmean
from typing import Literal

from midas.frozen import Frozen
from midas.verdict.means import GroupedMean, Interval, critical_t, mean_interval

__all__ = [
    "Comparison",
    "Interval",
    "RowScores",
    "Verdict",
    "compare_paired",
    "compare_rows",
    "mean_interval",
    "paired",
]

Verdict = Literal["better", "unclear", "worse"]
RowScores = Mapping[int, float | None]
"""A prompt's score by row id. None: the prompt failed on that row."""

MIN_CHANGED_GROUPS = 5
"""Four groups all fall the same way by chance too often (1 in 8) to prove anything."""

_ROUNDING = 1e-9


class Gain(Frozen):
    """Two prompts' scores on the same rows."""

    rows: int
    gain: float
    interval: Interval
    verdict: Verdict
    detectable: float
    """The smallest gain that this many rows, with this much noise, could show."""


class Comparison(Gain):
    """A gain whose rows may belong together."""

    groups: int
    """The independent units among the rows. Equal to `rows` where there are no groups."""


def paired(before: RowScores, after: RowScores) -> dict[int, tuple[float, float]]:
    """The scores that count. A row that only one prompt failed counts against it, as 0.

    Rows that both failed, or that either lacks, are left out.
    """
    return {
        row: (old or 0.0, after[row] or 0.0)
        for row, old in before.items()
        if row in after and not (old is None and after[row] is None)
    }


def compare_rows(before: RowScores, after: RowScores, groups: Mapping[int, str]) -> Comparison:
    """The mean gain over the `paired` rows: `better` only if its interval lies above zero.

    Groups are the unit of the interval. A row without a group's name is a group of its own.
    """
    pairs = paired(before, after)
    gains = GroupedMean(
        [new - old for old, new in pairs.values()], [groups.get(row, "") for row in pairs]
    )
    scores = [0.0, *(score for pair in pairs.values() for score in pair)]
    span = max(scores) - min(scores)
    below, above = _margins(gains, span)
    low, high = max(gains.mean - below, -span), min(gains.mean + above, span)
    return Comparison(
        rows=gains.rows,
        groups=len(gains.groups),
        gain=gains.mean,
        interval=(low, high),
        verdict="better" if low > 0 else "worse" if high < 0 else "unclear",
        detectable=min(below, span),
    )


def compare_paired(before: Sequence[float], after: Sequence[float]) -> Gain:
    """`compare_rows` for two lists of scores, with no groups and no failures."""
    comparison = compare_rows(dict(enumerate(before)), dict(enumerate(after)), {})
    return Gain(**comparison.model_dump(exclude={"groups"}))


def _margins(gains: GroupedMean, span: float) -> tuple[float, float]:
    """How far the interval reaches below and above the mean gain.

    Student's interval is too narrow when most groups tie or the gains are skewed, so tied groups
    add no degrees of freedom, and the side of the long tail gets Johnson's correction.
    """
    changed = sum(any(abs(gain) > _ROUNDING * span for gain in group) for group in gains.groups)
    if changed < MIN_CHANGED_GROUPS:
        # Too few to show their spread: allow for that many swinging over all the scores' span.
        largest = nlargest(MIN_CHANGED_GROUPS, map(len, gains.groups))
        margin = span * MIN_CHANGED_GROUPS * fmean(largest) / gains.rows if largest else 0.0
        return margin, margin
    t, error = critical_t(min(changed, gains.effective_groups) - 1), sqrt(gains.variance)
    shift = gains.skewness * (2 * t**2 + 1) / (6 * sqrt(len(gains.groups)))
    return error * (t + max(-shift, 0)), error * (t + max(shift, 0))
