"""The stages in order. Each one's result is stored, so a resumed run goes on where it stopped."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from midas.engine.searching import EngineSearch
from midas.frozen import Frozen
from midas.llm.calls import Phase
from midas.orchestrator.stages.context import Context
from midas.orchestrator.stages.feedback import read_feedback
from midas.orchestrator.stages.final_test import conclude
from midas.orchestrator.stages.finalists import choose_finalists
from midas.orchestrator.stages.scoring import settle_scoring
from midas.orchestrator.stages.search import run_strategy
from midas.runtime.dispatcher import EndSearch
from midas.runtime.workers import greet_models, load_embedded_models
from midas.store.records import (
    Conclusion,
    FeedbackRules,
    Finalists,
    Scoring,
    SearchEnd,
    TunedSuffix,
)
from midas.store.state import RunState
from midas.strategies.needs import strategy_of
from midas.strategies.search import Search
from midas.strategies.suffix import tune_suffix

StageT = TypeVar("StageT", bound=Frozen)

_SUFFIX_SHARE = 0.3


async def run_stages(run: Context, state: RunState, log: Any) -> Conclusion:
    """The conclusion is not stored here, as the run's files must be written first."""
    work = asyncio.create_task(_Sequence(run, state, log).run())
    watching = asyncio.create_task(run.meter.watch())
    try:
        await asyncio.wait([work, watching], return_when=asyncio.FIRST_COMPLETED)
        if not work.done():
            watching.result()
        return work.result()
    finally:
        work.cancel()
        watching.cancel()
        await asyncio.gather(work, watching, return_exceptions=True)


class _Sequence:
    def __init__(self, run: Context, state: RunState, log: Any) -> None:
        self._run, self._state, self._log = run, state, log

    async def run(self) -> Conclusion:
        run, state = self._run, self._state
        config, meter = run.config, run.meter
        await load_embedded_models(run.workers)
        await greet_models(run.workers)
        scoring = await self._stage("judge check", Scoring, lambda: settle_scoring(run))
        meter.judged_test = judged = scoring.objective.judged or "judge" in run.metrics
        meter.planned_test_rows = (
            meter.estimator.test_rows(run.limits, judged=judged) * config.final_test
        )
        meter.tests_before_suffix = config.suffix is not None
        await meter.tick()
        feedback = FeedbackRules()
        if "patterns" in run.needs.roles:
            feedback = await self._stage("feedback", FeedbackRules, lambda: read_feedback(run))
        policy = run.setup.policy.but(feedback=feedback.rules)

        def search_in(phase: Phase) -> Search:
            return EngineSearch(config, run.engine, state, meter, scoring.objective, policy, phase)

        search, finals = search_in("search"), search_in("final")
        meter.kept_for_later = _SUFFIX_SHARE if config.suffix else 0
        ended = await self._stage(
            "search", SearchEnd, lambda: run_strategy(run, strategy_of(config), search, state)
        )
        meter.kept_for_later = 0
        if not config.suffix:
            await self._end_search()
        finalists = await self._stage(
            "dev",
            Finalists,
            lambda: choose_finalists(run, finals, ended.behind(state.tally.earlier_winner)),
        )
        suffix = None
        if config.suffix:
            suffix = await self._stage(
                "search", TunedSuffix, lambda: self._tune_suffix(search, finals, finalists)
            )
        self._begin("test")
        return await conclude(run, state, scoring.objective, ended, finalists, suffix)

    async def _tune_suffix(
        self, search: Search, finals: Search, finalists: Finalists
    ) -> TunedSuffix:
        frozen = search.candidates[finalists.best]
        search.select(frozen)
        ended = await run_strategy(
            self._run, lambda each: tune_suffix(each, frozen), search, self._state
        )
        await self._end_search()
        if ended.best != frozen.id:
            finalists = await choose_finalists(self._run, finals, ended.but(rivals=()))
        return TunedSuffix(**dict(finalists), stopped_because=ended.stopped_because)

    async def _end_search(self) -> None:
        await self._run.workers.mailboxes["dispatcher"].ask(EndSearch())

    async def _stage(
        self, phase: str, kind: type[StageT], work: Callable[[], Awaitable[StageT]]
    ) -> StageT:
        if (result := self._state.result_of(kind)) is None:
            self._begin(phase)
            result = await work()
            self._state.save_result(result)
        return result

    def _begin(self, phase: str) -> None:
        self._run.meter.phase = phase
        self._log.info("stage", stage=phase)
