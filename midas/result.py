"""What a run found: the fields of result.json, and the detail that its report shows."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from midas.evaluators.confusions import Confusion
from midas.evaluators.judge_check import JudgeCheck
from midas.evaluators.messages import Outcome
from midas.frozen import Frozen
from midas.llm.calls import Usage
from midas.prompt.pool import ReadyPrompt
from midas.prompt.template import Draft, Prompt
from midas.rows import Row
from midas.style.policy import Policy
from midas.verdict.statistics import Verdict

FORMAT = 2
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
    steps: tuple[str, ...] = ()
    """The requests to agents that led to it."""
    dropped: str = ""
    """Why it left the search, if it did."""
    rows: int = 0
    score: float | None = None
    """Its mean on the `rows` train and dev rows that it saw, which differ between candidates."""
    tokens_per_row: float | None = None

    @property
    def draft(self) -> Draft:
        return self.prompt.draft


class RuleWorth(Frozen):
    """What a prompt lost without one of its rules, with the standard error of that."""

    rule: str
    gain: float
    error: float
    rows: int


class Conflict(Frozen):
    """A counted rule that gave way to a sentence of the user's."""

    rule: str
    sentence: str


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
    failed: int = 0
    """Rows on which it gave no output, though the other prompt did. They score 0."""
    confusions: dict[str, Confusion] = {}


Tests = dict[Literal["seed", "best", "static", "without_examples", "before_suffix"], Tested]


class FinalTest(Frozen):
    """The seed against the search's winner, on rows that nothing else in the run saw."""

    rows: int
    seed: Scores
    best: Scores
    gain: float
    interval: tuple[float, float]
    verdict: Verdict
    detectable: float
    """Smaller gains than this cannot be told from noise on so many rows."""
    groups: int | None = None
    """The independent units among the rows."""
    failed_rows: int = 0
    """Rows that were run and are left out, as neither prompt has a score or the judge gave none."""
    prompts: Tests = {}


class Corrections(Frozen):
    """How many of the reviewers' corrected rows each prompt gets right. They were learned from."""

    rows: int
    right_before: int
    right_after: int
    learned_from: bool = True


class Generation(Frozen):
    """The settings with which outputs were generated."""

    model: str
    max_tokens: int
    temperature: float | None
    limit_name: str = "max_tokens"
    """What the limit was called in the requests."""


class Result(Frozen):
    """The fields of result.json. `test` is None until the final test has run."""

    format: int = FORMAT
    finished: bool
    strategy: str
    objective: str
    prompt: ReadyPrompt
    """The winner, or what the user had where the winner scored lower."""
    static_prompt: ReadyPrompt
    """The best that is the same for every row. It is `prompt`, unless that retrieves examples."""
    test: FinalTest | None
    usage: Usage
    summary: str
    """The verdict and the end of the search, in plain sentences."""
    removed: tuple[str, ...] = ()
    """The user's sentences that `prompt` has lost or reworded."""
    conflicts: tuple[Conflict, ...] = ()
    rule_worth: tuple[RuleWorth, ...] = ()
    corrections: Corrections | None = None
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

    def tested(self, prompt: Prompt) -> Tested | None:
        """A prompt's own figures on the test rows, if it was run on them."""
        figures = self.test.prompts.values() if self.test else ()
        return next((each for each in figures if each.prompt.id == prompt.id), None)


class TestedRow(Frozen):
    """A test row with what the seed and the winner wrote for it, and their objective scores."""

    row: Row
    before: Outcome
    after: Outcome
    score_before: float
    score_after: float
    failure_before: str = ""
    failure_after: str = ""
    """Why that prompt gave no output, if it gave none."""


class Exchange(Frozen):
    """One request of an agent to its model, and the reply."""

    role: str
    messages: tuple[dict[str, str], ...]
    reply: str


class RunDetail(Frozen):
    """All that a run's report shows."""

    result: Result
    policy: Policy
    rows: tuple[TestedRow, ...]
    exchanges: dict[str, tuple[Exchange, ...]] = {}
    """By the name of their step, as in `Candidate.steps`."""
