"""What a comparison found: the fields of compare.json."""

from midas.evaluators.diversity import Diversity
from midas.frozen import Frozen
from midas.verdict.statistics import Verdict


class Spread(Frozen):
    """A mean over seeds, with its standard deviation where there are several."""

    mean: float
    deviation: float | None


class StrategySummary(Frozen):
    """One line of a comparison. The gain is paired by test row, against the first strategy."""

    strategy: str
    scores: dict[str, Spread]
    gain: float | None
    interval: tuple[float, float] | None
    verdict: Verdict | None
    tokens: Spread
    seconds: Spread
    diversity: Diversity


class StrategyComparison(Frozen):
    """Several strategies on the same splits and budget."""

    objective: str
    seeds: tuple[int, ...]
    test_rows: int
    strategies: tuple[StrategySummary, ...]
