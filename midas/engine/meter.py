"""Watch a run's spending, hold back what its final test needs, and report its progress."""

import asyncio
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from statistics import fmean

from midas.config.run import BudgetConfig
from midas.engine.estimates import TEST_SHARE, Estimator
from midas.errors import RunError
from midas.evaluators.messages import Outcome
from midas.llm.calls import Cost, Usage
from midas.prompt.pool import ExamplePool, ReadyPrompt
from midas.prompt.template import Prompt
from midas.result import Candidate, Milestone
from midas.runtime.budget import share_of
from midas.runtime.dispatcher import GetStatus, Status
from midas.runtime.workers import Workers, or_stop
from midas.store.state import RunState

_TICK_SECONDS = 0.25
_SAFETY = 1.1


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


class Meter:
    def __init__(
        self,
        workers: Workers,
        state: RunState,
        limits: BudgetConfig,
        report: Callable[[Progress], None],
    ) -> None:
        self.estimator = Estimator(state.setup, workers.routes)
        self.phase = "start"
        self.judged_test = False
        self.kept_for_later = 0.0
        """The share of the budget that a later stage of the search will have."""
        self.status: Status | None = None
        self._dispatcher = workers.mailboxes["dispatcher"]
        self._state = state
        self._limits = limits
        self._report = report
        self._pool = ExamplePool(state.setup.splits.examples)
        self._usage = state.journal.usage()
        self._held_back = Cost()
        self._row_costs: dict[tuple[str, int], Cost] = {}
        self._ticked_at = asyncio.get_running_loop().time()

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
        now, status = asyncio.get_running_loop().time(), self._state.status
        passed, self._ticked_at = now - self._ticked_at, now
        searched = status.search_seconds + passed * (self.phase == "search")
        self._state.update(seconds=status.seconds + passed, search_seconds=searched)
        self._report_progress()

    def spent_share(self) -> float:
        """How much of what the search may spend is gone, by the tightest cap."""
        for_search = max(1e-9, 1 - share_of(self._held_back, self._limits))
        minutes = (self._limits.minutes or math.inf) * (1 - self.kept_for_later)
        by_time = self._state.status.search_seconds / 60 / minutes
        return max(share_of(self._usage, self._limits) / for_search, by_time)

    def can_test(self, prompt: Prompt) -> bool:
        """Whether the final test would still fit if this prompt won."""
        test = self._test_cost(self._state.setup.seed) + self._test_cost(prompt)
        share = share_of(test, self._limits)
        return share <= TEST_SHARE + 0.15 and share + share_of(self._usage, self._limits) <= 0.95

    def record_best(self, candidate: Candidate, score: float | None) -> None:
        last = self._state.milestones[-1] if self._state.milestones else None
        changed = last is None or last.candidate != candidate.id
        if score is not None and (changed or (last and abs(last.score - score) >= 1)):
            spent = {"tokens": self._usage.tokens, "seconds": self._state.status.seconds}
            self._state.save_milestone(Milestone(candidate=candidate.id, score=score, **spent))
        if changed:
            self._report_progress()

    def _to_hold_back(self) -> Cost:
        state, limits = self._state, self._limits
        later = Cost(
            calls=int((limits.calls or 0) * self.kept_for_later),
            input_tokens=int((limits.tokens or 0) * self.kept_for_later),
            usd=(limits.usd or 0) * self.kept_for_later,
        )
        if not state.status.test_rows:
            return later
        seed = state.setup.seed
        alive = [each.prompt for each in state.candidates.values() if not each.dropped]
        dearest = max([state.best, *alive], key=lambda prompt: self._row_cost(prompt).tokens)
        room = self.status.generator_quirks.reasoning_room if self.status else 0
        headroom = self.estimator.headroom(dearest, reasoning_room=room)
        test = self._test_cost(seed) + self._test_cost(dearest) + headroom
        for beside in {state.status.without_examples, state.status.before_suffix} - {None, seed.id}:
            extra = self._test_cost(state.candidates[str(beside)].prompt)
            if share_of(test + extra, limits) <= TEST_SHARE + 0.15:
                test += extra
        return test + later

    def _test_cost(self, prompt: Prompt) -> Cost:
        """The test rows that this prompt has still to do, allowing for retries."""
        rows = self._state.status.test_rows - len(self._state.outcomes["final"][prompt.id])
        failed = sum(self._usage.failed_calls.values())
        retries = (self._usage.calls + 1) / max(1, self._usage.calls + 1 - failed)
        return self._row_cost(prompt) * math.ceil(max(0, rows) * min(retries, 2) * _SAFETY)

    def _row_cost(self, prompt: Prompt) -> Cost:
        seen = self._state.outcomes["search"].get(prompt.id, {})
        # Every tick asks about every prompt, and few of them have new outcomes.
        if (key := (prompt.id, len(seen))) not in self._row_costs:
            self._row_costs[key] = self._generation_cost(prompt, seen.values())
        cost = self._row_costs[key]
        return cost + self.estimator.judgement() if self.judged_test else cost

    def _generation_cost(self, prompt: Prompt, seen: Collection[Outcome]) -> Cost:
        """The estimate, raised where the prompt's own calls have cost more."""
        estimate = self.estimator.row(prompt, judged=False)
        if not seen:
            return estimate
        read = max(estimate.input_tokens, fmean(each.input_tokens for each in seen))
        return self.estimator.call("generator", read, fmean(each.output_tokens for each in seen))

    def _report_progress(self) -> None:
        state, status = self._state, self._state.status
        progress = Progress(
            phase=self.phase,
            best=ReadyPrompt.of(state.best, self._pool) if status.best else None,
            score=state.milestones[-1].score if state.milestones else None,
            objective=status.objective.name if status.objective else "",
            candidates=len(state.candidates),
            usage=self._usage,
            seconds=status.seconds,
            notes=state.setup.notes + status.notes,
        )
        self._report(progress)
