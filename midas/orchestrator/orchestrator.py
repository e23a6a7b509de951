"""The Orchestrator: runs a config to its result."""

import asyncio
import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from midas.config.models import ModelConfig, Role
from midas.config.run import BudgetConfig, Config, validated
from midas.config.strategies import SuffixConfig
from midas.engine.engine import Engine
from midas.engine.estimates import Estimator, limits_of, refuse_small_budget
from midas.engine.meter import Meter, Progress
from midas.errors import InputError, RunError
from midas.llm.calls import Cost
from midas.llm.catalog import known_info
from midas.llm.route import Route
from midas.logs import file_logger
from midas.orchestrator.needs import auto_metric, may_judge, metrics_of, roles_in_use
from midas.orchestrator.setup import refuse_changed_data, set_up
from midas.orchestrator.stages.context import Context
from midas.orchestrator.stages.sequence import run_stages
from midas.result import Result
from midas.runtime.backends import on_ray, starting_early
from midas.runtime.blocking import run_blocking
from midas.runtime.budget import share_of
from midas.runtime.workers import (
    Backend,
    JobSpec,
    check_models,
    require_prices,
    running_workers,
)
from midas.store import folder as files
from midas.store import settings
from midas.store.journal import Journal
from midas.store.records import Conclusion, Finalists, SearchEnd, Setup, TunedSuffix
from midas.store.state import RunState
from midas.store.summary import Paid, detail_of
from midas.strategies.needs import needs_of


@dataclass(frozen=True)
class Estimate:
    """What a run would cost: from `low` to `high`, and never more than the caps in `limits`."""

    typical: Cost
    """If no cap ends it."""
    low: Cost
    high: Cost
    least: Cost
    """The smallest budget that is accepted."""
    limits: BudgetConfig
    split_sizes: dict[str, int]
    notes: tuple[str, ...]


class Orchestrator:
    """Finds and tests a prompt. Where `config.out` holds an unfinished run, it goes on with it."""

    def __init__(
        self,
        config: Config,
        *,
        program: Callable[..., Any] | None = None,
        on_progress: Callable[[Progress], None] | None = None,
        backend: Backend = on_ray,
    ) -> None:
        self.config = config.model_copy(update={"program": program}) if program else config
        self.folder = config.out
        self._report = on_progress or (lambda _: None)
        self._backend = backend
        self._resuming = False

    @classmethod
    def resume(
        cls,
        run: str | Path,
        *,
        budget: BudgetConfig | dict[str, float] | None = None,
        config: Config | None = None,
        program: Callable[..., Any] | None = None,
        on_progress: Callable[[Progress], None] | None = None,
        backend: Backend = on_ray,
    ) -> Self:
        """Go on with a run. `budget` replaces the caps that it names, which count all spending."""
        stored = files.StoredRun(run)
        config = config or stored.config
        raised = validated(BudgetConfig, budget or {}).model_dump(exclude_unset=True)
        caps = config.budget.model_copy(update=raised)
        config = config.model_copy(update={"budget": caps, "out": stored.folder})
        orchestrator = cls(config, program=program, on_progress=on_progress, backend=backend)
        orchestrator._resuming = True
        return orchestrator

    def run(self) -> Result:
        return run_blocking(self.arun())

    async def arun(self) -> Result:
        begun = self.folder is not None and files.holds_run(self.folder)
        stored = files.StoredRun(self.folder) if self.folder and begun else None
        if stored and not self._has_more_to_do(stored):
            return stored.result
        async with starting_early(self._backend, self.config.ray) as backend:
            return await self._run(stored, backend)

    async def _run(self, stored: files.StoredRun | None, backend: Backend) -> Result:
        if stored:
            await asyncio.to_thread(refuse_changed_data, self.config, stored.setup)
        setup = stored.setup if stored else await asyncio.to_thread(set_up, self.config)
        check_models(self._models(setup), self.config.ray)
        self.folder = folder = self.folder or files.new_folder()
        try:
            with files.writing(folder) as journal:
                return await self._run_in(folder, self._open(journal, setup, stored), backend)
        except InputError:
            if not stored:
                files.remove_if_unspent(folder)
            raise

    def estimate(self) -> Estimate:
        """What the run is likely to cost. No model is called, and nothing is written."""
        config, setup = self.config, set_up(self.config)
        routes = {
            role: Route(model=model, info=known_info(model))
            for role, model in self._models(setup).items()
        }
        limits, needs, judged = (
            self._limits(setup),
            needs_of(config, setup.splits),
            may_judge(config, setup),
        )
        require_prices(routes, limits)
        estimator = Estimator(setup, routes)
        return Estimate(
            typical=estimator.typical(config, needs, judged=judged),
            low=estimator.low(config, limits, judged=judged),
            high=estimator.high(config, needs, limits, judged=judged),
            least=self._least(setup, estimator),
            limits=limits,
            split_sizes={name: len(rows) for name, rows in setup.splits},
            notes=setup.notes,
        )

    def _has_more_to_do(self, stored: files.StoredRun) -> bool:
        """Whether to go on with a stored run. Refuses whatever would spoil it."""
        finished, spent = stored.state.finished, stored.usage
        if finished and not self._resuming:
            raise InputError(
                f"{stored.folder} holds a finished run: choose another folder, "
                "or give it more budget with `midas resume`"
            )
        settings.refuse_changes(stored.config, self.config, stored.roles_answered)
        if self.config.budget == stored.config.budget:
            return not finished
        if share_of(spent, self._limits(stored.setup)) >= 1:
            raise InputError(f"{stored.folder} has spent {spent}: give a cap above that")
        return True

    def _models(self, setup: Setup) -> dict[Role, ModelConfig]:
        return {role: self.config.models.of(role) for role in roles_in_use(self.config, setup)}

    def _limits(self, setup: Setup) -> BudgetConfig:
        return limits_of(self.config, needs_of(self.config, setup.splits))

    def _least(self, setup: Setup, estimator: Estimator) -> Cost:
        """The smallest budget that will do. A smaller one is refused."""
        config = self.config
        judged = "judge" in metrics_of(config, setup.has_references) or not setup.has_references
        least = estimator.least(config, needs_of(config, setup.splits), judged=judged)
        refuse_small_budget(self._limits(setup), least)
        return least

    def _open(self, journal: Journal, setup: Setup, stored: files.StoredRun | None) -> RunState:
        changed = not stored and journal.get("setup")
        if not (stored or changed):
            journal.put("settings", "", json.dumps(settings.storable(self.config)))
            journal.put("setup", "", setup.model_dump_json())
        state = files.open_state(journal)
        if changed or (
            stored and (state.tally, state.finished) != (stored.state.tally, stored.state.finished)
        ):
            raise InputError(f"another process has just written {self.folder}: try again")
        return state

    def _commit_to(self, state: RunState, meter: Meter) -> None:
        """Change the stored run only now that its models and its budget are known to do."""
        self._least(state.setup, meter.estimator)
        if state.finished:
            extensions = state.tally.extensions + 1
            files.keep_earlier_result(state.journal.path.parent, extensions)
            chosen = state.result_of(Finalists)
            state.count(extensions=extensions, earlier_winner=chosen.best if chosen else None)
            state.reopen(Conclusion, TunedSuffix, Finalists, SearchEnd)
        state.save_settings(settings.storable(self.config))

    async def _run_in(self, folder: Path, state: RunState, backend: Backend) -> Result:
        config, setup, limits = self.config, state.setup, self._limits(state.setup)
        metrics, auto = metrics_of(config, setup.has_references), auto_metric(config, setup)
        spec = JobSpec(
            models=config.models,
            roles=roles_in_use(config, setup),
            max_tokens=setup.max_tokens,
            pools=state.pools,
            journal=state.journal.path.resolve(),
            log=(folder / files.LOG).resolve(),
            budget=limits,
            ray=config.ray,
            policy=setup.policy,
            metrics={auto: auto} | metrics,
            judge=config.judge.model_copy(update={"guide": setup.policy.block()}),
            neural=setup.neural,
            fields=setup.fields,
            instructions=setup.instructions,
            program=settings.program_of(config),
        )
        try:
            async with running_workers(spec, backend) as workers:
                log = file_logger(spec.log)
                meter = Meter(workers, state, limits, self._report, config.race.spend)
                self._commit_to(state, meter)
                engine, needs = Engine(workers, state, meter, log), needs_of(config, setup.splits)
                run = Context(config, setup, needs, limits, tuple(metrics), workers, engine, meter)
                conclusion = await run_stages(run, state, log)
        except BaseException:
            # The first error is the one to tell, should the disk refuse these files too.
            with suppress(RunError):
                if not state.finished:
                    paid = Paid.read(state.journal)
                    files.write_files(folder, detail_of(state, config, paid, folder))
            raise
        detail = detail_of(state, config, Paid.read(state.journal), folder, conclusion)
        files.write_files(folder, detail)
        # Marked only once its files exist, so that a full disk leaves the run resumable.
        state.save_result(conclusion)
        return detail.result


def branch_for_suffix(run: str | Path, out: Path | None, suffix: SuffixConfig) -> Path:
    """Copy a finished run to a new folder, where resuming it tunes a suffix for its winner."""
    stored = files.StoredRun(run)
    if not stored.state.finished:
        raise InputError(f"{run} has not finished: run `midas resume {run}` first")
    settings.metrics_by_name(list(suffix.metrics))
    out = out or files.new_folder()
    if files.holds_run(out):
        raise InputError(f"{out} holds a run: choose another folder")
    out.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(stored.folder / files.JOURNAL, out / files.JOURNAL)
    with files.writing(out) as journal:
        state, result = files.open_state(journal), stored.result
        state.save_settings(stored.settings | {"suffix": suffix.model_dump()})
        state.reopen(Conclusion, TunedSuffix)
        state.save_result(Finalists(best=result.prompt.id, static=result.static_prompt.id))
    return out
