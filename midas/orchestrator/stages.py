"""The stages of a run, from choosing its objective to the final test."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress

from midas.agents.messages import Judge, Judgement
from midas.agents.scorer import is_read_whole
from midas.config.run import Config
from midas.engine.engine import Engine
from midas.engine.estimates import limits_of
from midas.engine.meter import Meter, Progress
from midas.errors import RunError
from midas.evaluators.judge_check import check_judge
from midas.evaluators.metrics.registry import MetricSpec, metric_name
from midas.evaluators.objective import Objective, fitting_metric
from midas.result import Generation
from midas.runtime.budget import share_of
from midas.runtime.dispatcher import EndSearch
from midas.runtime.workers import Workers, greet_models
from midas.store.settings import objective_specs
from midas.store.state import RunState
from midas.strategies import STRATEGIES
from midas.strategies.search import BudgetSpent, Search, together
from midas.strategies.suffix import tune_suffix

_SUFFIX_SHARE = 0.3
_FORMAT_WEIGHT = 0.2
_BLIND = "judge cannot tell a reference from an unrelated text"
_MUTE = "judge gave no readable scores in its check"
_WEAKNESSES = {"invented_fact": "an invented fact", "broken_format": "a broken format"}


class Stages:
    """Each stage records that it is done, so a resumed run goes on where it stopped."""

    def __init__(
        self,
        config: Config,
        metrics: Mapping[str, MetricSpec],
        workers: Workers,
        state: RunState,
        report: Callable[[Progress], None],
    ) -> None:
        self._config = config
        self._metrics = metrics
        self._workers = workers
        self._state = state
        self._limits = limits_of(config)
        self._meter = Meter(workers, state, self._limits, report)
        self._engine = Engine(config, workers, state, self._meter)

    async def run(self) -> None:
        work, watching = asyncio.create_task(self._work()), asyncio.create_task(self._meter.watch())
        try:
            done, _ = await asyncio.wait([work, watching], return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
        finally:
            work.cancel()
            watching.cancel()
            await asyncio.gather(work, watching, return_exceptions=True)

    async def _work(self) -> None:
        config, state = self._config, self._state
        await greet_models(self._workers)
        if state.status.objective is None:
            self._meter.phase = "judge check"
            state.update(objective=await self._choose_objective())
        self._plan_test()
        self._meter.phase = "search"
        if not state.status.strategy_done:
            self._meter.kept_for_later = _SUFFIX_SHARE if config.suffix else 0
            await self._search(STRATEGIES[config.strategy])
            state.update(strategy_done=True)
        if config.suffix and not state.status.suffix_done:
            self._meter.kept_for_later = 0
            state.update(before_suffix=state.status.before_suffix or state.best.id)
            frozen = state.candidates[str(state.status.before_suffix)]
            await self._search(lambda search: tune_suffix(search, frozen))
            state.update(suffix_done=True)
        await self._workers.mailboxes["dispatcher"].ask(EndSearch())
        self._meter.phase = "test"
        await self._test()
        await self._meter.tick()
        self._record_generation()

    async def _choose_objective(self) -> Objective:
        config, state = self._config, self._state
        weights = {metric_name(spec): weight for spec, weight in objective_specs(config).items()}
        if weights and "judge" not in weights:
            return Objective(weights=weights)
        metric = fitting_metric(self._engine.train, multiple_choice=bool(config.data.choices))
        fallback = Objective(weights={metric: 1})
        least = self._meter.estimator.least(config, judged=True)
        if not weights and config.data.choices:
            return fallback
        if not weights and share_of(least * 2, self._limits) > 1:
            state.note(f"The budget is too small to pay a judge, so the objective is {metric}.")
            return fallback
        try:
            check = await check_judge(self._ask_judge, self._engine.train, state.policy)
        except BudgetSpent:
            raise RunError("the budget ran out while checking the judge: raise it") from None
        state.update(judge_check=check)
        if check.blind:
            blind = _BLIND if None not in (check.reference, check.unrelated) else _MUTE
            if weights:
                raise RunError(f"the {blind}: use a stronger models.scorer, or objective: {metric}")
            state.note(f"The {blind}, so the objective is {metric}.")
            return fallback
        for weakness in check.weak_on:
            state.note(f"The judge hardly notices {_WEAKNESSES[weakness]}.")
        self._note_long_rows()
        if "broken_format" in check.weak_on and state.policy.measured and "format" not in weights:
            if not weights:
                state.note("The format metric covers for that, as part of the objective.")
                return Objective(weights={"judge": 1 - _FORMAT_WEIGHT, "format": _FORMAT_WEIGHT})
            state.note("To cover for that, use objective: {judge: 4, format: 1}.")
        return Objective(weights=weights or {"judge": 1})

    def _note_long_rows(self) -> None:
        splits, window = (
            self._state.setup.splits,
            self._workers.routes["scorer"].info.context_window,
        )
        rows = splits.train + splits.dev + splits.test
        if long := sum(not is_read_whole(row, window) for row in rows):
            self._state.note(
                f"The judge reads only the start of {long} long inputs. If its model takes more, "
                "set models.scorer.context_window."
            )

    async def _ask_judge(self, request: Judge) -> Judgement | None:
        return await self._engine.ask(f"control/{request.row.id}/{request.output}", request)

    def _plan_test(self) -> None:
        state = self._state
        self._meter.judged_test = judged = self._engine.objective.judged or "judge" in self._metrics
        rows = self._meter.estimator.test_rows(self._limits, judged=judged)
        state.update(test_rows=max(rows, state.status.test_rows) * self._config.final_test)

    async def _search(self, strategy: Callable[[Search], Awaitable[str]]) -> None:
        await self._meter.tick()
        minutes, seconds_left = self._limits.minutes, None
        if minutes:
            allowed = 60 * minutes * (1 - self._meter.kept_for_later)
            seconds_left = allowed - self._state.status.search_seconds
        try:
            async with asyncio.timeout(seconds_left):
                reason = await strategy(self._engine)
        except BudgetSpent:
            reason = "the budget was spent"
        except TimeoutError:
            reason = "the time was up"
        self._state.update(stopped_because=reason)

    async def _test(self) -> None:
        state, engine, status = self._state, self._engine, self._state.status
        rows = state.setup.splits.test[: status.test_rows]
        metrics = (*engine.objective.weights, *self._metrics)
        pair = dict.fromkeys([engine.seed.id, engine.best.id])
        beside = {status.without_examples, status.before_suffix} - {None, *pair}
        for ids in (pair, beside):
            # Row by row, so that a budget that runs out leaves whole pairs.
            jobs = [(state.candidates[str(each)], row) for row in rows for each in ids]
            with suppress(BudgetSpent):
                await together(engine.evaluate(c, [row], metrics, "final") for c, row in jobs)
        scored = [state.outcomes["final"][each].keys() for each in pair]
        if rows and not scored[0] & scored[-1]:
            cause = engine.last_failure or "the budget is spent"
            raise RunError(f"no test row could be scored: {cause}")

    def _record_generation(self) -> None:
        assert self._meter.status is not None
        quirks, route = self._meter.status.generator_quirks, self._workers.routes["generator"]
        generation = Generation(
            model=route.model.model,
            max_tokens=self._state.setup.max_tokens + quirks.reasoning_room,
            temperature=None if "temperature" in quirks.refused else route.model.temperature or 0,
        )
        self._state.update(generation=generation, generator_price=route.info.price)
