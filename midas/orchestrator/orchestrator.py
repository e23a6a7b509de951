"""The Orchestrator: runs a config to its result."""

import asyncio
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from midas.config.models import ModelConfig, Role
from midas.config.run import BudgetConfig, Config, validated
from midas.config.strategies import SuffixConfig
from midas.engine.estimates import Estimator, limits_of, refuse_small_budget
from midas.engine.meter import Progress
from midas.errors import InputError, RunError
from midas.evaluators.metrics.registry import MetricSpec
from midas.evaluators.objective import fitting_metric
from midas.llm.calls import Cost
from midas.llm.gateway import Gateway
from midas.llm.route import Route, describe
from midas.orchestrator.setup import refuse_changed_data, set_up
from midas.orchestrator.stages import Stages
from midas.result import Result
from midas.runtime.backends import on_ray
from midas.runtime.blocking import run_blocking
from midas.runtime.budget import share_of
from midas.runtime.workers import (
    Backend,
    JobSpec,
    Workers,
    check_models,
    require_prices,
    running_workers,
)
from midas.store import folder as files
from midas.store import settings
from midas.store.journal import Journal
from midas.store.state import RunState, Setup
from midas.store.summary import detail_of


@dataclass(frozen=True)
class Estimate:
    """What a run would cost. The caps in `limits` hold whatever `typical` says."""

    typical: Cost
    least: Cost
    limits: BudgetConfig
    split_sizes: dict[str, int]
    notes: tuple[str, ...]


class Orchestrator:
    """Finds and tests a prompt. Where `config.out` holds an unfinished run, it goes on with it."""

    def __init__(
        self,
        config: Config,
        *,
        on_progress: Callable[[Progress], None] | None = None,
        backend: Backend = on_ray,
    ) -> None:
        self.config = config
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
        on_progress: Callable[[Progress], None] | None = None,
        backend: Backend = on_ray,
    ) -> Self:
        """Go on with a run. `budget` replaces the caps that it names, which count all spending."""
        stored = files.StoredRun(run)
        config = config or stored.config
        raised = validated(BudgetConfig, budget or {}).model_dump(exclude_unset=True)
        caps = config.budget.model_copy(update=raised)
        config = config.model_copy(update={"budget": caps, "out": stored.folder})
        orchestrator = cls(config, on_progress=on_progress, backend=backend)
        orchestrator._resuming = True
        return orchestrator

    def run(self) -> Result:
        return run_blocking(self.arun())

    async def arun(self) -> Result:
        begun = self.folder is not None and files.holds_run(self.folder)
        stored = files.StoredRun(self.folder) if self.folder and begun else None
        if stored and not self._has_more_to_do(stored):
            return stored.result
        metrics = self._metrics()
        if stored:
            await asyncio.to_thread(refuse_changed_data, self.config, stored.setup)
        setup = stored.setup if stored else await asyncio.to_thread(set_up, self.config)
        check_models(self._models(metrics), self.config.ray)
        self.folder = folder = self.folder or files.new_folder()
        try:
            with files.writing(folder) as journal:
                return await self._run_in(folder, self._open(journal, setup, stored), metrics)
        except InputError:
            if not stored:
                files.remove_if_unspent(folder)
            raise

    def estimate(self) -> Estimate:
        """What the run is likely to cost. No model is called, and nothing is written."""
        return run_blocking(self._estimate())

    async def _estimate(self) -> Estimate:
        config, metrics, gateway = self.config, self._metrics(), Gateway()
        setup, limits = set_up(config), limits_of(config)
        routes = {
            role: Route(model=model, info=await describe(model, gateway))
            for role, model in self._models(metrics).items()
        }
        require_prices(routes, limits)
        estimator = Estimator(setup, routes)
        least = estimator.least(config, judged="judge" in metrics)
        refuse_small_budget(limits, least)
        typical = estimator.whole_run(
            config, judged=config.objective == "auto" or "judge" in metrics
        )
        sizes = {name: len(rows) for name, rows in setup.splits}
        return Estimate(typical, least, limits, sizes, setup.notes)

    def _has_more_to_do(self, stored: files.StoredRun) -> bool:
        """Whether to go on with a stored run. Refuses whatever would spoil it."""
        finished, spent = stored.state.status.finished, stored.usage
        if finished and not self._resuming:
            raise InputError(
                f"{stored.folder} holds a finished run: choose another folder, "
                "or give it more budget with `midas resume`"
            )
        settings.refuse_changes(stored.config, self.config, stored.roles_answered)
        if self.config.budget == stored.config.budget:
            return not finished
        if share_of(spent, limits_of(self.config)) >= 1:
            raise InputError(f"{stored.folder} has spent {spent}: give a cap above that")
        return True

    def _models(self, metrics: dict[str, MetricSpec]) -> dict[Role, ModelConfig]:
        roles = settings.roles_in_use(self.config, metrics)
        return {role: self.config.models.of(role) for role in roles}

    def _metrics(self) -> dict[str, MetricSpec]:
        config = self.config
        suffix = config.suffix.metrics if config.suffix else []
        wanted = [*settings.objective_specs(config), *config.metrics, *suffix]
        return settings.metrics_by_name([*wanted, *settings.REPORTED_METRICS])

    def _open(self, journal: Journal, setup: Setup, stored: files.StoredRun | None) -> RunState:
        state = RunState(journal, setup)
        if state.status != stored.state.status if stored else journal.get("setup"):
            raise InputError(f"another process has just written {self.folder}: try again")
        if not stored:
            state.save_settings(settings.storable(self.config))
            journal.put("setup", "", setup.model_dump_json())
        return state

    def _commit_to(self, state: RunState, workers: Workers, *, judged: bool) -> None:
        """Change the stored run only now that its models and its budget are known to do."""
        estimator = Estimator(state.setup, workers.routes)
        refuse_small_budget(limits_of(self.config), estimator.least(self.config, judged=judged))
        if state.status.finished:
            extensions = state.status.extensions + 1
            files.keep_earlier_result(state.journal.path.parent, extensions)
            undone = {"strategy_done": False, "suffix_done": False, "before_suffix": None}
            state.update(finished=False, extensions=extensions, **undone)
        state.save_settings(settings.storable(self.config))

    async def _run_in(
        self, folder: Path, state: RunState, metrics: dict[str, MetricSpec]
    ) -> Result:
        config, setup = self.config, state.setup
        fitting = fitting_metric(setup.splits.train, multiple_choice=bool(config.data.choices))
        spec = JobSpec(
            models=config.models,
            roles=settings.roles_in_use(config, metrics),
            max_tokens=setup.max_tokens,
            examples=setup.splits.examples,
            journal=state.journal.path.resolve(),
            log=(folder / files.LOG).resolve(),
            budget=limits_of(config),
            ray=config.ray,
            policy=setup.policy,
            metrics={fitting: fitting} | metrics,
            judge=config.judge,
            neural=setup.neural,
        )
        try:
            async with running_workers(spec, self._backend) as workers:
                self._commit_to(state, workers, judged="judge" in metrics)
                await Stages(config, metrics, workers, state, self._report).run()
        except BaseException:
            # The first error is the one to tell, should the disk refuse these files too.
            with suppress(RunError):
                if not state.status.finished:
                    usage = state.journal.usage()
                    files.write_files(folder, detail_of(state, config, usage, folder))
            raise
        # Marked only once its files exist, so that a full disk leaves the run resumable.
        state.status = state.status.model_copy(update={"finished": True})
        detail = detail_of(state, config, state.journal.usage(), folder)
        files.write_files(folder, detail)
        state.update()
        return detail.result


def branch_for_suffix(run: str | Path, out: Path | None, suffix: SuffixConfig) -> Path:
    """Copy a finished run to a new folder, where resuming it tunes a suffix for its winner."""
    stored = files.StoredRun(run)
    if not stored.state.status.finished:
        raise InputError(f"{run} has not finished: run `midas resume {run}` first")
    settings.metrics_by_name(list(suffix.metrics))
    out = out or files.new_folder()
    if files.holds_run(out):
        raise InputError(f"{out} holds a run: choose another folder")
    out.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(stored.folder / files.JOURNAL, out / files.JOURNAL)
    with files.writing(out) as journal:
        state = RunState(journal, stored.setup)
        state.save_settings(stored.settings | {"suffix": suffix.model_dump()})
        state.update(finished=False, suffix_done=False, before_suffix=stored.result.prompt.id)
    return out
