"""Watch a run's spending, hold back what its final test needs, and report its progress."""

import asyncio
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from statistics import fmean

from midas.config.models import Role
from midas.config.run import BudgetConfig
from midas.engine.estimates import (
    DEV_SHARE,
    FEWEST_DEV_ROWS,
    FEWEST_TEST_ROWS,
    TEST_SHARE,
    Estimator,
)
from midas.errors import RunError
from midas.evaluators.messages import Outcome
from midas.llm.calls import Cost, Usage
from midas.prompt.pool import ReadyPrompt
from midas.prompt.template import Prompt
from midas.result import Candidate, Milestone
from midas.runtime.budget import share_of
from midas.runtime.dispatcher import GetStatus, Status
from midas.runtime.workers import Workers, or_stop
from midas.store.records import Finalists, Scoring
from midas.store.state import RunState

_TICK_SECONDS = 0.25
_SAFETY = 1.1
_ASSUMED_PRICE_RATIO = 20.0
"""What another model than the generator is taken to cost, where no prices say."""
_MOST_HELD = TEST_SHARE + 0.2


@dataclass(frozen=True)
class Progress:
    """A run at one moment. `score` is the search's own estimate, not a test result."""

    phase: str
    best: ReadyPrompt | None
    score: float | None
    objective: str
    candidates: int
    usage: Usage
    seconds: float
    notes: tuple[str, ...]
    waiting: str = ""
    """What is being waited out, such as a provider's outage."""


class Meter:
    def __init__(
        self,
        workers: Workers,
        state: RunState,
        limits: BudgetConfig,
        report: Callable[[Progress], None],
        planned: float = 1,
    ) -> None:
        """`planned` is the share of the budget that the search means to spend."""
        self._planned = planned
        self.estimator = Estimator(state.setup, workers.routes)
        self.phase = "start"
        self.judged_test = self.tests_before_suffix = False
        self.planned_test_rows = 0
        self._workers = workers
        self.kept_for_later = 0.0
        """The share of the budget that a later stage of the search will have."""
        self.status: Status | None = None
        self._routes = workers.routes
        self._dispatcher = workers.mailboxes["dispatcher"]
        self._state = state
        self._limits = limits
        self._report = report
        self._usage = state.journal.usage()
        self._held_back = Cost()
        self._row_costs: dict[tuple[str, int], Cost] = {}
        self._ticked_at = asyncio.get_running_loop().time()

    @property
    def test_rows(self) -> int:
        """Fewer than planned where a capped program turns out to ask several times for a row."""
        planned = self.planned_test_rows
        if self._workers.calls_per_row == 1:
            return planned
        share = share_of(self._row_cost(self._state.setup.seed) * 2, self._limits)
        return (
            min(planned, max(FEWEST_TEST_ROWS, int(0.6 * TEST_SHARE / share))) if share else planned
        )

    async def watch(self) -> None:
        while True:
            await self.tick()
            await asyncio.sleep(_TICK_SECONDS)

    async def tick(self) -> None:
        self._held_back = self._to_hold_back()
        self.status = or_stop(await self._dispatcher.ask(GetStatus(held_back=self._held_back)))
        if self.status.stop:
            raise RunError(self.status.stop.message)
        self._usage = self.status.usage
        now, tally = asyncio.get_running_loop().time(), self._state.tally
        passed, self._ticked_at = now - self._ticked_at, now
        searched = tally.search_seconds + passed * (self.phase == "search")
        self._state.count(seconds=tally.seconds + passed, search_seconds=searched)
        self._report_progress()

    def spent_share(self) -> float:
        """How much of what the search may spend is gone, by the tightest cap."""
        for_search = max(1e-9, 1 - share_of(self._held_back, self._limits))
        minutes = (self._limits.minutes or math.inf) * (1 - self.kept_for_later)
        by_time = self._state.tally.search_seconds / 60 / minutes
        return max(share_of(self._usage, self._limits) / for_search, by_time)

    def can_test(self, prompt: Prompt) -> bool:
        """Whether the final test would still fit if this prompt won."""
        test = self._test_cost(self._state.setup.seed) + self._test_cost(prompt)
        share = share_of(test, self._limits)
        return share <= _MOST_HELD and share + share_of(self._usage, self._limits) <= 0.95

    def record_best(self, candidate: Candidate, score: float | None) -> None:
        last = self._state.milestones[-1] if self._state.milestones else None
        changed = last is None or last.candidate != candidate.id
        if score is not None and (changed or (last and abs(last.score - score) >= 1)):
            spent = {"tokens": self._usage.tokens, "seconds": self._state.tally.seconds}
            self._state.save_milestone(Milestone(candidate=candidate.id, score=score, **spent))
        if changed:
            self._report_progress()

    def price(self, role: Role) -> float:
        """What a token of this role costs, in the generator's tokens."""
        generator = self._routes["generator"]
        route = self._routes.get(role, generator)
        # Requests are several times as long as replies.
        own, unit = (each.info.price and each.info.price.of(5, 1) for each in (route, generator))
        if own and unit:
            return own / unit
        return 1.0 if route.model.model == generator.model.model else _ASSUMED_PRICE_RATIO

    def allowance(self) -> float:
        """The search's whole budget, in the generator's tokens."""
        row = self.estimator.grown_row(0, judged=False)
        for_search = max(0, 1 - share_of(self._held_back, self._limits))
        return (
            row.tokens * for_search / share if (share := share_of(row, self._limits)) else math.inf
        )

    def dev_rows(self, finalists: Collection[Prompt]) -> int:
        """How many dev rows each of these prompts can do, and leave enough for the test."""
        rows = self._planned_dev_rows(finalists)
        if share := share_of(sum(map(self._row_cost, finalists), Cost()), self._limits):
            left = 1 - share_of(self._usage + self._for_the_test(finalists), self._limits)
            return max(0, min(rows, int(left / share)))
        return rows

    def _planned_dev_rows(self, finalists: Collection[Prompt]) -> int:
        share = share_of(sum(map(self._row_cost, finalists), Cost()), self._limits)
        bought = max(FEWEST_DEV_ROWS, self._planned * DEV_SHARE / share) if share else math.inf
        return int(min(bought, len(self._state.setup.splits.dev)))

    def _for_the_test(self, possible_winners: Collection[Prompt]) -> Cost:
        dearest = max(possible_winners, key=lambda prompt: self._row_cost(prompt).tokens)
        room = self.status.generator_sampling.reasoning_room if self.status else 0
        held = self._test_cost(self._state.setup.seed) + self._test_cost(dearest)
        held += self.estimator.headroom(dearest, reasoning_room=room)
        if self.tests_before_suffix:
            held = self._with_room_for(self._test_cost(dearest), held)
        if all(prompt.is_static for prompt in possible_winners):
            return held
        static = dearest.but(examples=dearest.examples.but(mode="fixed"))
        return self._with_room_for(self._test_cost(static), held)

    def _with_room_for(self, extra: Cost, held: Cost) -> Cost:
        """A small budget goes to the search and the verdict first."""
        return held + extra if share_of(held + extra, self._limits) <= _MOST_HELD else held

    def _to_hold_back(self) -> Cost:
        state, limits = self._state, self._limits
        later = Cost(
            calls=int((limits.calls or 0) * self.kept_for_later),
            input_tokens=int((limits.tokens or 0) * self.kept_for_later),
            usd=(limits.usd or 0) * self.kept_for_later,
        )
        if not state.result_of(Scoring):
            return later
        alive = [each.prompt for each in state.candidates.values() if not each.dropped]
        held = self._for_the_test([state.best, *alive])
        if self.phase == "search" and not state.result_of(Finalists):
            finalists = [state.best] * (2 if state.best.is_static else 4)
            row = sum(map(self._row_cost, finalists), Cost())
            fitting = (_MOST_HELD - share_of(held, limits)) / (share_of(row, limits) or 1e-9)
            held += row * max(0, min(self._planned_dev_rows(finalists), int(fitting)))
        return held + later

    def _test_cost(self, prompt: Prompt) -> Cost:
        """The test rows that this prompt has still to do, allowing for retries."""
        rows = self.test_rows + len(self._state.setup.corrected)
        rows -= len(self._state.outcomes["final"][prompt.id])
        failed = sum(self._usage.failed_calls.values())
        retries = (self._usage.calls + 1) / max(1, self._usage.calls + 1 - failed)
        return self._row_cost(prompt) * math.ceil(max(0, rows) * min(retries, 2) * _SAFETY)

    def _row_cost(self, prompt: Prompt) -> Cost:
        seen = self._state.outcomes["search"].get(prompt.id, {})
        # Every tick asks about every prompt, and few of them have new outcomes.
        if (key := (prompt.id, len(seen))) not in self._row_costs:
            self._row_costs[key] = self._generation_cost(prompt, seen.values())
        cost = self._row_costs[key] + Cost(calls=self._workers.calls_per_row - 1)
        return cost + self.estimator.judgement() if self.judged_test else cost

    def _generation_cost(self, prompt: Prompt, seen: Collection[Outcome]) -> Cost:
        """The estimate, raised where the prompt's own calls have cost more."""
        estimate = self.estimator.row(prompt, judged=False)
        if not seen:
            return estimate
        read = max(estimate.input_tokens, fmean(each.input_tokens for each in seen))
        return self.estimator.call("generator", read, fmean(each.output_tokens for each in seen))

    def _report_progress(self) -> None:
        state, scoring = self._state, self._state.result_of(Scoring)
        progress = Progress(
            phase=self.phase,
            best=state.ready(state.best) if state.tally.selected else None,
            score=state.milestones[-1].score if state.milestones else None,
            objective=scoring.objective.name if scoring else "",
            candidates=len(state.candidates),
            usage=self._usage,
            seconds=state.tally.seconds,
            notes=state.setup.notes + (scoring.notes if scoring else ()),
            waiting=self.status.waiting if self.status else "",
        )
        self._report(progress)
