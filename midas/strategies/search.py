"""What a strategy may see and do. It proposes and chooses prompts; the engine does the rest."""

import asyncio
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, Protocol, TypeVar

from midas.agents.messages import WorkedCase
from midas.config.run import Config
from midas.evaluators.messages import Outcome
from midas.evaluators.objective import Objective
from midas.mailbox import ReplyT, Request
from midas.prompt.template import Prompt
from midas.result import Candidate
from midas.rows import Row
from midas.style.policy import Policy

T = TypeVar("T")

ITERATIONS_DONE = "its iterations were done"
SEED_FAILED = "most of the starting prompt's calls failed"


class BudgetSpent(Exception):
    """The budget has no room for a call. If it ends a strategy, the last crown stands."""


class Search(Protocol):
    """Everything done here is remembered, so a strategy that is run again replays for free."""

    config: Config
    seed: Candidate
    holdout: tuple[Row, ...]
    train: tuple[Row, ...]
    dev: tuple[Row, ...]
    example_rows: tuple[Row, ...]
    policy: Policy
    slots: int

    @property
    def objective(self) -> Objective: ...

    @property
    def candidates(self) -> Mapping[str, Candidate]:
        """All that were entered, oldest first."""

    def enter(
        self, prompt: Prompt, origin: str, parent: Candidate | None = None, critique: str = ""
    ) -> Candidate:
        """The candidate for a prompt, new unless it was entered before."""

    def drop(self, candidate: Candidate, reason: str) -> None: ...

    def select(
        self, candidate: Candidate, score: float | None, without_examples: Candidate | None = None
    ) -> None:
        """Name the prompt that goes to the final test if the search ends now."""

    def adopt_rules(self, rules: Sequence[str]) -> None:
        """Add the DataPattern agent's rules to the run's policy."""

    async def evaluate(
        self, candidate: Candidate, rows: Iterable[Row], metrics: Iterable[str] | None = None
    ) -> list[Outcome]:
        """Outcomes on the objective, or on `metrics`. Rows whose calls failed have none."""

    def outcomes(self, candidate: Candidate) -> Mapping[int, Outcome]: ...

    def overflowed(self, candidate: Candidate) -> set[int]:
        """The rows on which its request did not fit the model's context."""

    async def ask(self, step: str, request: Request[ReplyT]) -> ReplyT | None:
        """An agent's reply, or None if it gave none. Each named step is asked once in a run."""

    def requests(self, kind: type[Request[Any]], prefix: str) -> dict[str, Any]:
        """The requests already made in steps whose names start with `prefix`."""

    def spent_share(self) -> float:
        """How much of the search's budget is gone, from 0 to 1."""

    def affords(self, prompt: Prompt) -> bool:
        """Whether the budget could still pay for this prompt's final test."""


async def together(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Run jobs at once. When the budget refuses some, the others still finish and are recorded."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        return await asyncio.gather(*tasks)
    except BudgetSpent:
        await asyncio.wait(tasks)
        for error in (task.exception() for task in tasks):
            if error and not isinstance(error, BudgetSpent):
                raise error from None
        raise
    finally:
        for task in tasks:
            task.cancel()


async def usable_outcomes(
    search: Search, candidate: Candidate, rows: Sequence[Row], metrics: Iterable[str] | None = None
) -> list[Outcome]:
    """The outcomes on these rows; none, and the candidate dropped, if most of its calls failed."""
    outcomes = await search.evaluate(candidate, rows, metrics)
    if 2 * len(outcomes) > len(rows):
        return outcomes
    search.drop(candidate, "most of its calls failed")
    return []


async def mean_score(search: Search, candidate: Candidate, rows: Sequence[Row]) -> float | None:
    """The objective's mean over the rows, or None if most of the calls failed."""
    outcomes = await usable_outcomes(search, candidate, rows)
    return fmean(map(search.objective.of, outcomes)) if outcomes else None


def worked_cases(search: Search, candidate: Candidate, rows: Iterable[Row]) -> list[WorkedCase]:
    """What a candidate wrote for those of the rows that it has done."""
    outcomes = search.outcomes(candidate)
    return [
        WorkedCase(row=row, output=outcome.output or "(nothing)", feedback=outcome.explanation)
        for row in rows
        if (outcome := outcomes.get(row.id))
    ]


class BestOnDev:
    """The papers' choice of a winner: the highest mean on the whole dev set."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self._scores: dict[str, float] = {}

    async def challenge(self, candidate: Candidate) -> None:
        search = self._search
        if (score := await mean_score(search, candidate, search.dev)) is not None:
            self._scores[candidate.id] = score
        if self._scores:
            best = max(self._scores, key=self._scores.__getitem__)
            search.select(search.candidates[best], self._scores[best])

    def stand_in(self, candidate: Candidate) -> None:
        """Let the train set's leader win if the search ends before its challenge."""
        if candidate.id not in self._scores:
            self._search.select(candidate, None)
