"""What a run found: the fields of result.json, and the detail that its report shows."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from midas.evaluators.diversity import Diversity
from midas.evaluators.judge_check import JudgeCheck
from midas.evaluators.messages import Outcome
from midas.frozen import Frozen
from midas.llm.calls import Usage
from midas.prompt.pool import ReadyPrompt
from midas.prompt.template import Prompt
from midas.rows import Row
from midas.style.policy import Policy
from midas.verdict.statistics import Verdict

FORMAT = 1
Scores = dict[str, float]


class Candidate(Frozen):
    """A prompt that the search tried."""

    id: str
    prompt: Prompt
    origin: str
    """What made it: `seed`, `rules`, `examples`, `critic`, `suffix` and so on."""
    parent: str | None = None
    critique: str = ""
    """The critique of the parent that led to this prompt."""
    dropped: str = ""
    """Why it left the search, if it did."""
    rows: int = 0
    score: float | None = None
    """Its mean on the `rows` train and dev rows that it saw, which differ between candidates."""
    tokens_per_row: float | None = None


class Milestone(Frozen):
    """A moment at which the search's best prompt, or its estimated score, changed."""

    candidate: str
    score: float
    tokens: int
    seconds: float


class Tested(Frozen):
    """One prompt's figures on the test rows."""

    prompt: ReadyPrompt
    scores: Scores
    tokens_per_row: float
    usd_per_row: float | None
    cut_off: int
    carried_over: int
    """Outputs with a name or number from an example that their own input lacks."""


class FinalTest(Frozen):
    """The seed against the search's winner, on rows that nothing else in the run saw."""

    rows: int
    seed: Scores
    best: Scores
    gain: float
    interval: tuple[float, float]
    verdict: Verdict
    detectable: float
    """The smallest gain that this many rows could show."""
    failed_rows: int = 0
    prompts: dict[Literal["seed", "best", "without_examples", "before_suffix"], Tested] = {}


class Generation(Frozen):
    """The settings with which outputs were generated."""

    model: str
    max_tokens: int
    temperature: float | None


class Result(Frozen):
    """The fields of result.json. `test` is None until the final test has run."""

    format: int = FORMAT
    finished: bool
    strategy: str
    objective: str
    prompt: ReadyPrompt
    """The winner, or the seed where the winner proved worse."""
    test: FinalTest | None
    usage: Usage
    summary: str
    """The verdict in a plain sentence."""
    notes: tuple[str, ...] = ()
    stopped_because: str = ""
    seconds: float
    generation: Generation
    split_sizes: dict[str, int]
    judge_check: JudgeCheck | None = None
    failures: dict[str, int] = {}
    """Rows and proposals given up after retries, by kind."""
    candidates: tuple[Candidate, ...] = ()
    milestones: tuple[Milestone, ...] = ()
    folder: Path | None = Field(None, exclude=True)


class TestedRow(Frozen):
    """A test row with what the seed and the winner wrote for it, and their objective scores."""

    row: Row
    before: Outcome
    after: Outcome
    score_before: float
    score_after: float


class RunDetail(Frozen):
    """All that a run's report shows."""

    result: Result
    policy: Policy
    rows: tuple[TestedRow, ...]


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
