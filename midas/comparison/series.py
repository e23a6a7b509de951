"""The runs of one comparison: one folder, one set of splits, one objective."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from midas.config.run import Config
from midas.engine.meter import Progress
from midas.errors import InputError, RunError
from midas.orchestrator.orchestrator import Orchestrator
from midas.orchestrator.setup import refuse_changed_data
from midas.runtime.backends import on_ray
from midas.runtime.workers import Backend
from midas.store import folder as files
from midas.store.folder import StoredRun


class Series:
    """Each run has its own folder in `config.out`. Those already there are kept or resumed."""

    def __init__(
        self,
        config: Config,
        *,
        on_progress: Callable[[str, Progress], None] | None = None,
        backend: Backend = on_ray,
    ) -> None:
        if not config.final_test:
            raise InputError("a comparison needs the final test: leave final_test on")
        self.folder = config.out or files.new_folder("compare-")
        # Seeds vary the search alone, so that all runs meet on the same test rows.
        split_seed = config.seed if config.split_seed is None else config.split_seed
        self._config = config.model_copy(update={"split_seed": split_seed})
        self._report = on_progress or (lambda *_: None)
        self._backend = backend
        self._objective = self._earlier_objective()

    async def run(self, name: str, **settings: Any) -> StoredRun:
        """The finished run of this name, whose config differs from the others' by `settings`."""
        out = self.folder / name
        config = self._config.model_copy(update=settings | {"out": out})
        stored = StoredRun(out) if files.holds_run(out) else None
        chose_its_own = stored is not None and stored.config.objective == "auto"
        if config.objective == "auto" and self._objective and not chose_its_own:
            config.objective = dict(self._objective.items())

        def report(progress: Progress) -> None:
            self._report(name, progress)

        if stored:
            self._refuse_other_objective(stored)
            # Even a finished run: the others must meet it on the same rows.
            refuse_changed_data(config, stored.setup)
            await Orchestrator.resume(
                out, config=config, on_progress=report, backend=self._backend
            ).arun()
        else:
            await Orchestrator(config, on_progress=report, backend=self._backend).arun()
        finished = StoredRun(out)
        self._objective = self._objective or _weights(finished)
        self._refuse_other_objective(finished)
        return finished

    def _earlier_objective(self) -> dict[str, float] | None:
        """What `auto` came to for the runs that are here, in whatever order they are asked for."""
        if self._config.objective != "auto":
            return None
        return next(filter(None, map(_weights, _runs_in(self.folder))), None)

    def _refuse_other_objective(self, run: StoredRun) -> None:
        if self._objective and _weights(run) not in (None, self._objective):
            raise RunError(
                f"{run.folder} has the objective {run.result.objective}, unlike the runs "
                "beside it: set one, and compare in a new folder"
            )


def _runs_in(folder: Path) -> list[StoredRun]:
    begun = [journal.parent for journal in sorted(folder.glob(f"*/{files.JOURNAL}"))]
    return [StoredRun(each) for each in begun if files.holds_run(each)]


def _weights(run: StoredRun) -> dict[str, float] | None:
    objective = run.state.objective
    return objective.weights if objective else None
