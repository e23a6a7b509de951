"""What a comparison found: the fields of compare.json."""

from typing import Literal

from midas.evaluators.diversity import Diversity
from midas.frozen import Frozen
from midas.verdict.statistics import Interval, Verdict

Standing = Literal["no worse", "unclear", "worse"]


class Spread(Frozen):
    """A mean over seeds, with its standard deviation where there are several."""

    mean: float
    deviation: float | None


class StrategySummary(Frozen):
    """One line of a comparison. The gain is paired by test row, against the first strategy."""

    strategy: str
    runs: tuple[str, ...]
    """The folder of each seed's run, inside the comparison's."""
    scores: dict[str, Spread]
    gain: float | None
    interval: Interval | None
    verdict: Verdict | None
    failed_rows: int
    """Over all seeds. Each scores 0."""
    tokens: Spread
    seconds: Spread
    diversity: Diversity


class StrategyComparison(Frozen):
    """Several strategies on the same splits and budget."""

    summary: str
    winner: str | None
    """The strategy that is better than each of the others, if there is one."""
    objective: str
    seeds: tuple[int, ...]
    test_rows: int
    test_groups: int
    strategies: tuple[StrategySummary, ...]
    notes: tuple[str, ...] = ()


class Option(Frozen):
    """A model with a prompt. The gain is paired by test row, against the present ones."""

    model: str
    prompt: Literal["present", "optimised", "optimised, static"]
    run: str
    """The folder of the run that tested it, inside the comparison's."""
    score: float
    usd_per_1000_rows: float
    tokens_per_row: float
    failed_rows: int
    gain: float | None = None
    interval: Interval | None = None
    verdict: Standing | None = None
    """Whether it is within the margin of the present model and prompt."""

    @property
    def name(self) -> str:
        prompt = {"optimised, static": "static optimised"}.get(self.prompt, self.prompt)
        return f"{self.model} with the {prompt} prompt"


class ModelComparison(Frozen):
    """Several models on the same splits, against the model and prompt that are in use."""

    summary: str
    objective: str
    margin: float
    """The loss, in the objective's points, that still counts as no worse."""
    test_rows: int
    test_groups: int
    present: Option
    options: tuple[Option, ...]
    """The cheapest first."""
    cheapest: Option | None
    """The cheapest option that is no worse, if one costs less than `present`."""
    notes: tuple[str, ...] = ()
