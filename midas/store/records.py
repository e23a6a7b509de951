"""What a run stores: its set-up, its running counts, and what each stage hands to the next."""

from midas.config.metrics import FieldsConfig, NeuralConfig
from midas.data.splits import row_keys
from midas.evaluators.judge_check import JudgeCheck
from midas.evaluators.objective import Objective
from midas.frozen import Frozen
from midas.prompt.template import Prompt
from midas.result import Conflict, Corrections, FinalTest, Generation, RuleWorth
from midas.rows import Row, Splits
from midas.style.policy import Policy
from midas.style.rules import Rule


class Setup(Frozen):
    """What is fixed when a run begins."""

    splits: Splits
    digest: str
    policy: Policy
    seed: Prompt
    """The prompt to beat, exactly as it is in use."""
    start: Prompt
    """Where the search begins: the seed with the user's rules."""
    users_words: str = ""
    earlier_examples: tuple[Row, ...] = ()
    """The rows that a seed from an earlier run shows."""
    comments: tuple[Row, ...] = ()
    """Reviewed rows that have a comment and no reference."""
    corrected: tuple[int, ...] = ()
    """The train rows that reviewers corrected."""
    conflicts: tuple[Conflict, ...] = ()
    overruled: tuple[Rule, ...] = ()
    """The counted rules in those conflicts. The references keep them, so they are no drift."""
    instructions: dict[str, str] = {}
    max_tokens: int
    neural: NeuralConfig
    fields: FieldsConfig = FieldsConfig()
    inherited_keys: tuple[str, ...]
    """Identifies the rows that earlier runs in this line learned from."""
    notes: tuple[str, ...]

    @property
    def has_references(self) -> bool:
        return bool(self.splits.train[0].references)

    def learned_keys(self) -> set[str]:
        """Identifies every row that this run, or one that it started from, learned from."""
        rows = self.splits.examples + self.splits.dev + self.comments
        return {*self.inherited_keys, *(key for row in rows for key in row_keys(row))}


class Selection(Frozen):
    """A strategy's best candidate, and those that it should meet on dev."""

    best: str
    rivals: tuple[str, ...] = ()

    def behind(self, holder: str | None) -> "Selection":
        """These as the rivals of a prompt that holds the place, if one does."""
        return Selection(best=holder, rivals=(self.best, *self.rivals)) if holder else self


class Tally(Frozen):
    """What changes while a stage runs."""

    seconds: float = 0
    search_seconds: float = 0
    failures: dict[str, int] = {}
    selected: Selection | None = None
    learned_rules: tuple[str, ...] = ()
    rule_worth: dict[str, RuleWorth] = {}
    extensions: int = 0
    """How often the run was given more to do after it had finished."""
    earlier_winner: str | None = None
    """The one that dev had chosen then. It keeps its place until dev shows a better one."""


class Scoring(Frozen):
    objective: Objective
    judge_check: JudgeCheck | None = None
    notes: tuple[str, ...] = ()


class FeedbackRules(Frozen):
    rules: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class SearchEnd(Selection):
    stopped_because: str
    too_short: bool = False


class Finalists(Frozen):
    """The prompts that go to the test."""

    best: str
    static: str
    without_examples: str | None = None
    dev_rows: int | None = None
    """The rows that they were chosen on. None where there was no choice to make."""


class TunedSuffix(Finalists):
    stopped_because: str


class Conclusion(Frozen):
    """Stored as it was reported, so that a later release's statistics do not change it."""

    prompt: str
    static: str
    test: FinalTest | None
    corrections: Corrections | None = None
    generation: Generation
    summary: str
    notes: tuple[str, ...]


STAGES: dict[str, type[Frozen]] = {
    "scoring": Scoring,
    "feedback": FeedbackRules,
    "search": SearchEnd,
    "finalists": Finalists,
    "suffix": TunedSuffix,
    "conclusion": Conclusion,
}
