"""What a run knows so far. Every change is written to the journal as it is made."""

import json
from collections import defaultdict
from functools import cached_property
from typing import Any, TypeVar

from midas.evaluators.messages import Outcome
from midas.evaluators.objective import Objective
from midas.frozen import Frozen
from midas.llm.calls import Phase
from midas.prompt.pool import ExamplePool, ReadyPrompt
from midas.prompt.template import Prompt
from midas.result import Candidate, Milestone
from midas.store.journal import Journal, Records
from midas.store.records import (
    STAGES,
    Conclusion,
    FeedbackRules,
    Finalists,
    Scoring,
    Setup,
    Tally,
    TunedSuffix,
)
from midas.style.policy import Policy

StageT = TypeVar("StageT", bound=Frozen)


class RunState:
    """A run's records. Test outcomes are kept apart, where no strategy can read them."""

    def __init__(self, journal: Journal, records: Records) -> None:
        self.journal = journal
        self.setup = Setup.model_validate_json(records["setup"][""])
        self.tally = Tally.model_validate_json(records["tally"].get("", "{}"))
        self._results: dict[type, Frozen | None] = {
            kind: kind.model_validate_json(stored)
            for name, kind in STAGES.items()
            if (stored := records["stage"].get(name))
        }
        self.candidates = {
            key: Candidate.model_validate_json(value) for key, value in records["candidate"].items()
        }
        self.milestones = list(map(Milestone.model_validate_json, records["milestone"].values()))
        self.outcomes: dict[Phase, dict[str, dict[int, Outcome]]] = {}
        self.failures: dict[Phase, dict[str, dict[int, str]]] = {}
        """Why a row has no outcome: the kind of failure, or what a program raised."""
        for phase in ("search", "final"):
            self.outcomes[phase], self.failures[phase] = defaultdict(dict), defaultdict(dict)
            for key, value in records[f"{phase} outcome"].items():
                outcome = Outcome.model_validate_json(value)
                self.outcomes[phase][key.partition("/")[0]][outcome.row] = outcome
            for key, failure in records[f"{phase} failure"].items():
                candidate, _, row = key.partition("/")
                if int(row) not in self.outcomes[phase][candidate]:
                    self.failures[phase][candidate][int(row)] = failure

    def result_of(self, stage: type[StageT]) -> StageT | None:
        """What a stage handed on, if it has ended."""
        result = self._results.get(stage)
        return result if isinstance(result, stage) else None

    def save_result(self, result: Frozen) -> None:
        self._put_result(type(result), result)

    def reopen(self, *stages: type[Frozen]) -> None:
        """Let these stages run again."""
        for stage in stages:
            self._put_result(stage, None)

    def _put_result(self, stage: type[Frozen], result: Frozen | None) -> None:
        name = next(name for name, kind in STAGES.items() if kind is stage)
        self.journal.put("stage", name, result.model_dump_json() if result else "")
        self._results[stage] = result

    @property
    def finished(self) -> bool:
        return self.result_of(Conclusion) is not None

    @property
    def objective(self) -> Objective | None:
        scoring = self.result_of(Scoring)
        return scoring.objective if scoring else None

    @property
    def policy(self) -> Policy:
        policy, from_feedback = self.setup.policy, self.result_of(FeedbackRules)
        learned = tuple(dict.fromkeys(policy.learned + self.tally.learned_rules))
        feedback = from_feedback.rules if from_feedback else policy.feedback
        return policy.model_copy(update={"learned": learned, "feedback": feedback})

    @property
    def best(self) -> Prompt:
        """The best prompt so far, by the latest stage that has named one."""
        chosen = self.result_of(TunedSuffix) or self.result_of(Finalists) or self.tally.selected
        return self.candidates[chosen.best].prompt if chosen else self.setup.start

    @cached_property
    def pools(self) -> dict[str, ExamplePool]:
        own, earlier = self.setup.splits.examples, self.setup.earlier_examples
        return {"own": ExamplePool(own), "earlier": ExamplePool(earlier)}

    def ready(self, prompt: Prompt) -> ReadyPrompt:
        return ReadyPrompt.of(prompt, self.pools[prompt.examples.pool])

    def count(self, **changes: Any) -> None:
        self.tally = self.tally.model_copy(update=changes)
        self.journal.put("tally", "", self.tally.model_dump_json())

    def count_failure(self, kind: str) -> None:
        failures = self.tally.failures
        self.count(failures=failures | {kind: failures.get(kind, 0) + 1})

    def save_failure(self, phase: Phase, candidate: str, row: int, kind: str) -> None:
        self.journal.put(f"{phase} failure", f"{candidate}/{row}", kind)
        self.failures[phase][candidate][row] = kind

    def save_candidate(self, candidate: Candidate) -> None:
        self.journal.put("candidate", candidate.id, candidate.model_dump_json())
        self.candidates[candidate.id] = candidate

    def save_outcome(self, phase: Phase, candidate: str, outcome: Outcome) -> None:
        self.journal.put(
            f"{phase} outcome", f"{candidate}/{outcome.row}", outcome.model_dump_json()
        )
        self.outcomes[phase][candidate][outcome.row] = outcome
        self.failures[phase][candidate].pop(outcome.row, None)

    def save_milestone(self, milestone: Milestone) -> None:
        # A resumed strategy passes its earlier milestones again.
        passed = {(each.candidate, each.score) for each in self.milestones}
        if (milestone.candidate, milestone.score) in passed:
            return
        self.journal.put("milestone", str(len(self.milestones)), milestone.model_dump_json())
        self.milestones.append(milestone)

    def save_settings(self, settings: dict[str, Any]) -> None:
        self.journal.put("settings", "", json.dumps(settings))
