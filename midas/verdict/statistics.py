"""95% intervals for scores, and the verdict on a gain."""

from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist, fmean
from typing import Literal

from midas.frozen import Frozen

Interval = tuple[float, float]
Verdict = Literal["better", "unclear", "worse"]

MIN_CHANGED_ROWS = 5
"""Four rows all fall the same way by chance too often (1 in 8) to prove anything."""

_SCALE = 100.0
_ROUNDING = 1e-9
_SMALL_SAMPLE_T = {1: 12.7062, 2: 4.3027, 3: 3.1824, 4: 2.7764}


class Comparison(Frozen):
    """Two prompts' scores on the same rows."""

    rows: int
    gain: float
    interval: Interval
    verdict: Verdict
    detectable: float
    """The smallest gain that this many rows, with this much noise, could show."""


def mean_interval(values: Sequence[float]) -> Interval:
    """Student's 95% interval of the mean. A single value gives an interval of no width."""
    mean = fmean(values)
    margin = _critical_t(len(values) - 1) * _standard_error(values) if len(values) > 1 else 0.0
    return mean - margin, mean + margin


def compare_paired(before: Sequence[float], after: Sequence[float]) -> Comparison:
    """The mean gain on scores from 0 to 100: `better` only if its interval lies above zero."""
    gains = [new - old for old, new in zip(before, after, strict=True)]
    gain = fmean(gains) if gains else 0.0
    below, above = _margins(gains)
    low, high = max(gain - below, -_SCALE), min(gain + above, _SCALE)
    return Comparison(
        rows=len(gains),
        gain=gain,
        interval=(low, high),
        verdict="better" if low > 0 else "worse" if high < 0 else "unclear",
        detectable=min(below, _SCALE),
    )


def _margins(gains: Sequence[float]) -> tuple[float, float]:
    """How far the interval reaches below and above the mean gain.

    Student's interval is too narrow when most rows tie or the gains are skewed, so tied rows add
    no degrees of freedom, and the side of the long tail gets Johnson's correction.
    """
    rows = len(gains)
    changed = sum(abs(gain) > _ROUNDING for gain in gains)
    if changed < MIN_CHANGED_ROWS:
        # Too few to show their spread: allow for that many rows swinging over the whole scale.
        margin = _SCALE * MIN_CHANGED_ROWS / max(rows, 1)
        return margin, margin
    t, error = _critical_t(changed - 1), _standard_error(gains)
    shift = _skewness(gains) * (2 * t**2 + 1) / (6 * sqrt(rows))
    return error * (t + max(-shift, 0)), error * (t + max(shift, 0))


def _standard_error(values: Sequence[float]) -> float:
    return sqrt(_moment(values, 2) / (len(values) - 1))


def _skewness(values: Sequence[float]) -> float:
    deviation = sqrt(_moment(values, 2))
    return _moment(values, 3) / deviation**3 if deviation > _ROUNDING else 0.0


def _moment(values: Sequence[float], order: int) -> float:
    mean = fmean(values)
    return fmean([(value - mean) ** order for value in values])


def _critical_t(freedom: int) -> float:
    """The 97.5% point of Student's t, by Fisher's expansion: within 0.001 beyond the table."""
    if freedom in _SMALL_SAMPLE_T:
        return _SMALL_SAMPLE_T[freedom]
    z = NormalDist().inv_cdf(0.975)
    terms = [
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    ]
    return float(sum(term / freedom**power for power, term in enumerate(terms)))
