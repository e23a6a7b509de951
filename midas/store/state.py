"""What a run knows so far. Every change is written to the journal as it is made."""

import json
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import Any

from midas.config.metrics import NeuralConfig
from midas.config.models import Price
from midas.data.splits import row_keys
from midas.evaluators.judge_check import JudgeCheck
from midas.evaluators.messages import Outcome
from midas.evaluators.objective import Objective
from midas.frozen import Frozen
from midas.llm.calls import Phase
from midas.prompt.template import Prompt
from midas.result import Candidate, Generation, Milestone
from midas.rows import Splits
from midas.store.journal import Journal
from midas.style.policy import Policy


class Setup(Frozen):
    """What is fixed when a run begins."""

    splits: Splits
    digest: str
    policy: Policy
    seed: Prompt
    max_tokens: int
    neural: NeuralConfig
    inherited_keys: tuple[str, ...]
    """Identifies the rows that earlier runs in this line learned from."""
    notes: tuple[str, ...]

    def learned_keys(self) -> set[str]:
        """Identifies every row that this run, or one that it started from, learned from."""
        rows = self.splits.examples + self.splits.dev
        return {*self.inherited_keys, *(key for row in rows for key in row_keys(row))}


class RunStatus(Frozen):
    """What is found out along the way."""

    objective: Objective | None = None
    judge_check: JudgeCheck | None = None
    generation: Generation | None = None
    generator_price: Price | None = None
    learned_rules: tuple[str, ...] = ()
    best: str | None = None
    without_examples: str | None = None
    before_suffix: str | None = None
    strategy_done: bool = False
    suffix_done: bool = False
    finished: bool = False
    extensions: int = 0
    """How often the run was given more to do after it had finished."""
    stopped_because: str = ""
    test_rows: int = 0
    seconds: float = 0
    search_seconds: float = 0
    failures: dict[str, int] = {}
    notes: tuple[str, ...] = ()


class RunState:
    """The search's records. Test outcomes are kept apart, where no strategy can read them."""

    def __init__(self, journal: Journal, setup: Setup) -> None:
        self.journal = journal
        self.setup = setup
        self.status = RunStatus.model_validate_json(journal.get("facts") or "{}")
        self.candidates = {
            key: Candidate.model_validate_json(value) for key, value in journal.items("candidate")
        }
        self.milestones = [
            Milestone.model_validate_json(value) for _, value in journal.items("milestone")
        ]
        self.outcomes: dict[Phase, dict[str, dict[int, Outcome]]] = {}
        for phase in ("search", "final"):
            self.outcomes[phase] = defaultdict(dict)
            for key, value in journal.items(f"{phase} outcome"):
                outcome = Outcome.model_validate_json(value)
                self.outcomes[phase][key.partition("/")[0]][outcome.row] = outcome

    @property
    def policy(self) -> Policy:
        policy = self.setup.policy
        learned = tuple(dict.fromkeys(policy.learned + self.status.learned_rules))
        return policy.model_copy(update={"learned": learned})

    @property
    def best(self) -> Prompt:
        return self.candidates[self.status.best].prompt if self.status.best else self.setup.seed

    def update(self, **changes: Any) -> None:
        self.status = self.status.model_copy(update=changes)
        self.journal.put("facts", "", self.status.model_dump_json())

    def note(self, text: str) -> None:
        if text not in self.status.notes:
            self.update(notes=(*self.status.notes, text))

    def count_failure(self, kind: str) -> None:
        failures = self.status.failures
        self.update(failures=failures | {kind: failures.get(kind, 0) + 1})

    def save_candidate(self, candidate: Candidate) -> None:
        self.journal.put("candidate", candidate.id, candidate.model_dump_json())
        self.candidates[candidate.id] = candidate

    def save_outcome(self, phase: Phase, candidate: str, outcome: Outcome) -> None:
        self.journal.put(
            f"{phase} outcome", f"{candidate}/{outcome.row}", outcome.model_dump_json()
        )
        self.outcomes[phase][candidate][outcome.row] = outcome

    def save_milestone(self, milestone: Milestone) -> None:
        # A resumed strategy passes its earlier milestones again.
        passed = {(each.candidate, each.score) for each in self.milestones}
        if (milestone.candidate, milestone.score) in passed:
            return
        self.journal.put("milestone", str(len(self.milestones)), milestone.model_dump_json())
        self.milestones.append(milestone)

    def save_settings(self, settings: dict[str, Any]) -> None:
        self.journal.put("settings", "", json.dumps(settings))


def mean_scores(outcomes: Iterable[Outcome]) -> dict[str, float]:
    """The mean of each metric that all of these outcomes have."""
    scores = [outcome.scores for outcome in outcomes]
    names = [name for name in scores[0] if all(name in each for each in scores)] if scores else []
    return {name: fmean(each[name] for each in scores) for name in names}
