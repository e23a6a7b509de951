"""Spare the paid judge the candidates that are poor by a free metric that agrees with it."""

from collections import defaultdict
from statistics import StatisticsError, correlation, fmean, stdev

from midas.evaluators.messages import Outcome
from midas.result import Candidate
from midas.strategies.search import Search

_FREE_METRICS = ("rouge1", "format")
_FEWEST_PAIRS = 16
_AGREEMENT = 0.6
_ROWS = 4


def agreeing_metric(search: Search) -> str | None:
    """The free metric that orders different outputs for the same row as the judge does."""
    by_row: dict[int, list[Outcome]] = defaultdict(list)
    for candidate in search.candidates.values():
        for outcome in filter(search.objective.covers, search.outcomes(candidate).values()):
            by_row[outcome.row].append(outcome)
    groups = [group for group in by_row.values() if len(group) > 1]
    if sum(map(len, groups)) < _FEWEST_PAIRS:
        return None

    def centred(metric: str) -> list[float]:
        means = [fmean(outcome.scores[metric] for outcome in group) for group in groups]
        return [o.scores[metric] - mean for g, mean in zip(groups, means, strict=True) for o in g]

    def agreement(metric: str) -> float:
        try:
            return correlation(centred("judge"), centred(metric))
        except StatisticsError:  # one of the two never varies
            return 0.0

    closest = max(_FREE_METRICS, key=agreement)
    return closest if agreement(closest) >= _AGREEMENT else None


async def fails_screening(search: Search, candidate: Candidate, leader: Candidate) -> str | None:
    """The metric on which a new candidate is clearly behind the leader, if there is one."""
    if not search.objective.judged or not (metric := agreeing_metric(search)):
        return None
    known = search.outcomes(leader)
    gaps = [
        outcome.scores[metric] - known[outcome.row].scores[metric]
        for outcome in await search.evaluate(candidate, search.train[:_ROWS], metrics=())
        if outcome.row in known
    ]
    clearly_behind = len(gaps) > 2 and fmean(gaps) + 1.5 * stdev(gaps) / len(gaps) ** 0.5 < 0
    return metric if clearly_behind else None
