"""Prompts from several runs, scored on the test rows that they have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from midas.errors import RunError
from midas.evaluators.messages import Outcome
from midas.report.formats import counted as count_of
from midas.store.folder import StoredRun
from midas.store.testing import answers_of
from midas.verdict.statistics import Comparison, compare_runs, counted


@dataclass(frozen=True, eq=False)
class TestedPrompt:
    """One prompt of a finished run."""

    run: StoredRun
    candidate: str


class CommonTest:
    """A row counts if every prompt was given it and one scored it. The others then score 0."""

    def __init__(self, prompts: Sequence[TestedPrompt]) -> None:
        state = prompts[0].run.state
        objective = state.objective
        assert objective is not None
        self.objective = objective.name
        answers = [answers_of(prompt.run.state, prompt.candidate) for prompt in prompts]
        scores = counted([own.scores(objective) for own in answers])
        self.rows = len(scores[0])
        if not self.rows:
            raise RunError("the runs have no scored test row in common: raise the budget")
        self._planned = len(state.setup.splits.test)
        self._groups = {row.id: row.group for row in state.setup.splits.test}
        self.groups = len({self._groups[row] or row for row in scores[0]})
        self._scores = dict(zip(prompts, scores, strict=True))
        self._answered = {
            prompt: [own.outcomes[row] for row in scores[0] if row in own.outcomes]
            for prompt, own in zip(prompts, answers, strict=True)
        }

    def answered(self, prompt: TestedPrompt) -> list[Outcome]:
        return self._answered[prompt]

    def failed_rows(self, prompt: TestedPrompt) -> int:
        return self.rows - len(self.answered(prompt))

    def means(self, prompt: TestedPrompt) -> dict[str, float]:
        """Of the objective first, then of each metric."""
        scores = [outcome.scores for outcome in self.answered(prompt)]
        names = dict.fromkeys(name for own in scores for name in own)
        metrics = {name: sum(own.get(name, 0) for own in scores) / self.rows for name in names}
        objective = {self.objective: fmean(self._scores[prompt].values())}
        return objective | metrics | objective

    def compare(self, before: Sequence[TestedPrompt], after: Sequence[TestedPrompt]) -> Comparison:
        old, new = ([self._scores[prompt] for prompt in side] for side in (before, after))
        return compare_runs(old, new, self._groups)

    def notes(self) -> list[str]:
        notes = []
        if left_out := self._planned - self.rows:
            notes.append(
                f"Left out: {count_of(left_out, 'test row')} of {self._planned:,}, which every "
                "prompt failed, the judge did not score, or a run's budget did not reach."
            )
        if any(map(self.failed_rows, self._scores)):
            notes.append("A row that a prompt failed, such as by a refusal, scores 0 for it.")
        return notes
