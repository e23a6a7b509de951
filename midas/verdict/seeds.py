"""How much of a method's mean score is owed to the seeds that it happened to be run with."""

from collections.abc import Sequence
from math import sqrt
from statistics import fmean, variance

from midas.verdict.means import GroupedMean, critical_t


class Seeds:
    """One method's scores: a list for each seed, all over the same rows."""

    def __init__(self, runs: Sequence[Sequence[float]], groups: Sequence[str]) -> None:
        self.count = len(runs)
        self.by_row = [fmean(scores) for scores in zip(*runs, strict=True)]
        self.departures = [
            GroupedMean([a - b for a, b in zip(run, self.by_row, strict=True)], groups)
            for run in runs
        ]

    @property
    def variance(self) -> float:
        """Of the mean over seeds, less the row-to-row noise that the rows' interval holds."""
        if self.count < 2 or len(self.departures[0].groups) < 2:
            return 0.0
        total = variance(each.mean for each in self.departures) / self.count
        noise = fmean(each.variance for each in self.departures) / (self.count - 1)
        return max(total - noise, 0.0)


def seed_margin(methods: Sequence[Seeds]) -> float:
    """What seeds add to the half-width of the 95% interval of a difference, as Welch has it."""
    parts = [(part, each.count - 1) for each in methods if (part := each.variance)]
    if not parts:
        return 0.0
    total = sum(part for part, _ in parts)
    return critical_t(1 / sum((part / total) ** 2 / own for part, own in parts)) * sqrt(total)
