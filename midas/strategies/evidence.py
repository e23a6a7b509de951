"""What the rows say of two candidates. It is counted in standard errors, so no scale matters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Self

from midas.evaluators.messages import Outcome
from midas.result import Candidate
from midas.rows import Row
from midas.strategies.search import Search, mean_on

_ROUNDING = 1e-9


def kept_share(outcome: Outcome) -> float:
    """For steering only: an output keeps half for being cut off, and half for copying a detail.

    Nothing at all would hide which of two such outputs is better.
    """
    return 0.5 ** (outcome.cut_off + bool(outcome.carried_over))


@dataclass(frozen=True)
class Lead:
    """One candidate's mean gain over another, on the rows that both have done."""

    gain: float
    error: float
    rows: int

    @classmethod
    def of(cls, gains: Sequence[float]) -> Self:
        gain = fmean(gains or [0])
        # Gains that cancel out must be a tie on every scale.
        is_tie = abs(gain) <= _ROUNDING * max(map(abs, gains), default=0)
        error = stdev(gains) / len(gains) ** 0.5 if len(gains) > 1 else 0.0
        return cls(0.0 if is_tie else gain, error, len(gains))

    def exceeds(self, errors: float) -> bool:
        return self.gain > errors * self.error if self.rows > 1 else False

    def __str__(self) -> str:
        return f"{self.gain:+.3g} ± {self.error:.2g} on {self.rows} rows"


def lead(search: Search, one: Candidate, other: Candidate, rows: Iterable[Row]) -> Lead:
    own, others = search.scores(one), search.scores(other)
    shared = [row.id for row in rows if row.id in own and row.id in others]
    return Lead.of([own[row] - others[row] for row in shared])


def preferred(
    search: Search, in_order: Sequence[Candidate], rows: Sequence[Row], errors: float
) -> Candidate:
    """The first of the candidates that the highest scorer does not lead by this many errors."""
    top = max(in_order, key=lambda each: mean_on(search, each, rows))
    return next(each for each in in_order if not lead(search, top, each, rows).exceeds(errors))


def tokens_per_row(search: Search, candidate: Candidate) -> float:
    return fmean([outcome.tokens for outcome in search.outcomes(candidate).values()] or [0])
