"""What a strategy may see and do. It proposes and chooses prompts; the engine does the rest."""

import asyncio
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Protocol, TypeVar

from midas.agents.messages import WorkedCase
from midas.config.models import Role
from midas.config.run import Config
from midas.evaluators.messages import Outcome
from midas.evaluators.objective import Objective
from midas.mailbox import ReplyT, Request
from midas.prompt.template import Draft
from midas.result import Candidate, RuleWorth
from midas.rows import Row
from midas.style.policy import Policy

T = TypeVar("T")

ITERATIONS_DONE = "its iterations were done"
SEED_FAILED = "most of the starting prompt's calls failed"


class BudgetSpent(Exception):
    """The budget has no room for a call. If it ends a strategy, the last selection stands."""


class Search(Protocol):
    """Everything done here is remembered, so a strategy that is run again replays for free."""

    config: Config
    start: Candidate
    """The prompt to improve, with the user's rules."""
    users_words: str
    """What the user wrote of that prompt. Empty if it is only our default."""
    holdout: tuple[Row, ...]
    train: tuple[Row, ...]
    dev: tuple[Row, ...]
    example_rows: tuple[Row, ...]
    policy: Policy
    objective: Objective

    @property
    def candidates(self) -> Mapping[str, Candidate]:
        """All that were proposed, oldest first."""

    def propose(
        self,
        draft: Draft,
        origin: str = "strategy",
        parent: Candidate | None = None,
        critique: str = "",
        steps: Sequence[str] = (),
    ) -> Candidate:
        """The candidate for a draft. It has the user's variables, kept passages and rules.

        `steps` names the requests to agents that led to it.
        """

    async def evaluate(
        self, candidate: Candidate, rows: Iterable[Row], metrics: Iterable[str] | None = None
    ) -> list[Outcome]:
        """Outcomes on the objective, or on `metrics`. Rows whose calls failed have none."""

    def outcomes(self, candidate: Candidate) -> Mapping[int, Outcome]: ...

    def failures(self, candidate: Candidate) -> Mapping[int, str]:
        """Why each of its failed rows has no outcome."""

    def scores(self, candidate: Candidate) -> dict[int, float]:
        """What to steer by, for each row done: the objective, less penalties. A failure is 0."""

    def select(
        self, candidate: Candidate, score: float | None = None, rivals: Sequence[Candidate] = ()
    ) -> None:
        """Name the best so far. When the search ends, it meets its `rivals` on the dev rows."""

    def drop(self, candidate: Candidate, reason: str) -> None: ...

    def adopt_rules(self, rules: Sequence[str]) -> None:
        """Add a model's rules to the run's policy."""

    def record_worth(self, worth: RuleWorth) -> None: ...

    async def ask(self, step: str, request: Request[ReplyT]) -> ReplyT | None:
        """An agent's reply, or None if it gave none. Each named step is asked once in a run."""

    def remember(self, name: str, amount: int) -> int:
        """The first amount above 0 that was given this name, so that a replay decides alike."""

    def spent_share(self) -> float:
        """How much of the search's budget is gone, from 0 to 1."""

    def price(self, role: Role) -> float:
        """What a token of this role costs, in the generator's tokens."""

    def allowance(self, share: float) -> float:
        """The generator's tokens that this share of the search's budget buys."""

    def affords(self, draft: Draft) -> bool:
        """Whether the budget could still pay for this prompt's final test."""


class Strategy(Protocol):
    """Proposes and selects prompts, and may say why it stopped."""

    async def __call__(self, search: Search, /) -> str | None: ...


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
    """The mean score over the rows, or None if most of the calls failed."""
    return (
        mean_on(search, candidate, rows) if await usable_outcomes(search, candidate, rows) else None
    )


def mean_on(search: Search, candidate: Candidate, rows: Iterable[Row]) -> float:
    """The mean score on those of the rows that a candidate has done."""
    scores = search.scores(candidate)
    return fmean([scores[row.id] for row in rows if row.id in scores] or [0])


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
        """Should the search end before the train leader's challenge, it still meets dev."""
        if candidate.id not in self._scores:
            checked = sorted(self._scores, key=self._scores.__getitem__)[-1:]
            self._search.select(candidate, rivals=[self._search.candidates[n] for n in checked])
