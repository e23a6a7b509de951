"""A mean and its uncertainty, where rows of one group are not independent."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from math import fsum, inf, sqrt
from statistics import fmean

Interval = tuple[float, float]


class GroupedMean:
    """The mean of rows. Its error comes from the jackknife, leaving out one group at a time.

    A row with an empty group name is a group of its own. Without groups, all is as Student has it.
    """

    def __init__(self, values: Sequence[float], groups: Sequence[str] | None = None) -> None:
        members: dict[Hashable, list[float]] = defaultdict(list)
        names = [""] * len(values) if groups is None else groups
        for position, (value, name) in enumerate(zip(values, names, strict=True)):
            members[name or position].append(value)
        self.groups = list(members.values())
        self.rows = len(values)
        self.mean = fmean(values) if self.rows else 0.0

    @property
    def effective_groups(self) -> float:
        """Kish's count: a few large groups among small ones tell less than their number."""
        return self.rows**2 / sum(len(group) ** 2 for group in self.groups)

    @property
    def variance(self) -> float:
        """The square of the mean's standard error. It takes two groups."""
        return (len(self.groups) - 1) * _moment(self._influences(), 2)

    @property
    def skewness(self) -> float:
        influences = self._influences()
        cubed_deviation: float = _moment(influences, 2) ** 1.5
        return _moment(influences, 3) / cubed_deviation if cubed_deviation else 0.0

    def _influences(self) -> list[float]:
        """How far each group moves the mean."""
        return [
            fsum(value - self.mean for value in group) / (self.rows - len(group))
            for group in self.groups
        ]


def mean_interval(values: Sequence[float], groups: Sequence[str] | None = None) -> Interval:
    """The 95% interval of the mean. `groups` names the group of each value.

    A single value gives an interval of no width, and several of one group an unbounded one.
    """
    estimate = GroupedMean(values, groups)
    if len(estimate.groups) > 1:
        margin = critical_t(estimate.effective_groups - 1) * sqrt(estimate.variance)
    else:
        margin = 0.0 if estimate.rows == 1 else inf
    return estimate.mean - margin, estimate.mean + margin


def critical_t(freedom: float) -> float:
    """The 97.5% point of Student's t."""
    # scipy.stats takes several times as long to import.
    from scipy.special import stdtrit

    return float(stdtrit(max(freedom, 1), 0.975))


def _moment(values: Sequence[float], order: int) -> float:
    mean = fmean(values)
    return fmean([(value - mean) ** order for value in values])
