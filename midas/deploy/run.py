"""`Run`: a run's folder, used from Python."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from midas.config.data import DataConfig
from midas.config.run import BudgetConfig, MetricSpec, RayConfig, validated
from midas.deploy.apply import Applied, apply_to_file
from midas.deploy.batch import Report
from midas.deploy.deployment import Deployment, GivenPrompt, Model
from midas.deploy.evaluate import evaluate_prompt
from midas.deploy.evaluation import Evaluation
from midas.deploy.export import Export, ExportFormat, export_run
from midas.deploy.given_rows import with_variables
from midas.deploy.new_data import Data, check_style, read_like
from midas.deploy.outputs import NO_INPUT, Output, write_texts
from midas.deploy.sample import Selection
from midas.deploy.scoring import Scoring, Thresholds
from midas.errors import InputError, RunError
from midas.result import Result
from midas.runtime.blocking import run_blocking
from midas.store.folder import StoredRun, write_report
from midas.style.drift import Drift
from midas.style.policy import Policy

Given = str | Mapping[str, Any]
"""One text, or a row with the columns of the run's own."""


class Run:
    """A run's folder. `model`, `ray` and `program` replace its own; `budget` caps each job."""

    def __init__(
        self,
        folder: str | Path,
        *,
        model: Model | None = None,
        budget: BudgetConfig | dict[str, float] | None = None,
        ray: RayConfig | dict[str, Any] | None = None,
        program: Callable[..., Any] | None = None,
    ) -> None:
        self._stored = StoredRun(folder)
        own = Deployment(
            self._stored,
            self._stored.config.models,
            validated(BudgetConfig, budget or {}),
            self._stored.config.ray if ray is None else validated(RayConfig, ray),
            given_program=program,
        )
        self._deployment = own.with_model(model) if model else own

    @property
    def result(self) -> Result:
        return self._stored.result

    @property
    def policy(self) -> Policy:
        return self._stored.state.policy

    def data(self, source: Data, **columns: Any) -> DataConfig:
        """Another table, read as the run's own was, but for the settings in `columns`."""
        return read_like(self._stored, source, **columns)

    def write(
        self,
        text: Given | None = None,
        context: str = "",
        *,
        repair: bool = False,
        **variables: Any,
    ) -> str:
        """The output for one text, or for a row as a dict or by name. This starts no Ray."""
        return run_blocking(self.awrite(text, context, repair=repair, **variables))

    async def awrite(
        self,
        text: Given | None = None,
        context: str = "",
        *,
        repair: bool = False,
        **variables: Any,
    ) -> str:
        given = with_variables(self.result.prompt, text, variables) if variables else text
        (output,) = await self.awrite_many([given], [context], repair=repair)
        if output.error:
            raise (InputError if output.error == NO_INPUT else RunError)(output.error)
        return output.text

    def write_many(
        self,
        texts: Iterable[Given | None],
        contexts: Iterable[Given | None] | None = None,
        *,
        repair: bool = False,
    ) -> list[Output]:
        """An `Output` for each text or row, in order. One that failed says why."""
        return run_blocking(self.awrite_many(texts, contexts, repair=repair))

    async def awrite_many(
        self,
        texts: Iterable[Given | None],
        contexts: Iterable[Given | None] | None = None,
        *,
        repair: bool = False,
    ) -> list[Output]:
        return await write_texts(self._deployment, texts, contexts, repair=repair)

    def apply(self, data: Data, out: str | Path, **options: Any) -> Applied:
        """Write the table with its outputs to `out`. The options are `aapply`'s."""
        return run_blocking(self.aapply(data, out, **options))

    async def aapply(
        self,
        data: Data,
        out: str | Path,
        *,
        repair: bool = False,
        overwrite: bool = False,
        on_progress: Report | None = None,
    ) -> Applied:
        """After a stop or failed calls, the same call pays only for the gaps."""
        return await apply_to_file(
            self._deployment,
            self.data(data),
            Path(out),
            repair=repair,
            overwrite=overwrite,
            report=on_progress,
        )

    def evaluate(self, data: Data, **options: Any) -> Evaluation:
        """Score a prompt on a table. The options are `aevaluate`'s."""
        return run_blocking(self.aevaluate(data, **options))

    async def aevaluate(
        self,
        data: Data,
        *,
        prompt: GivenPrompt | None = None,
        against: "Run | GivenPrompt | Model | None" = None,
        metrics: Sequence[MetricSpec] = (),
        fail_under: Thresholds | None = None,
        by: str | None = None,
        include_learned: bool = False,
        out: str | Path | None = None,
        overwrite: bool = False,
        on_progress: Report | None = None,
    ) -> Evaluation:
        """`prompt` replaces the winner. The first of `metrics` replaces the run's objective.

        `against` is a run, a prompt or a model. After a stop, the same call goes on.
        """
        table, own = self.data(data), self._deployment
        own = own if prompt is None else own.with_prompt(prompt, table)
        given = against._deployment if isinstance(against, Run) else against
        return await evaluate_prompt(
            own,
            None if given is None else own.rival(given, table),
            Selection(table, by, include_learned),
            Scoring.of(self._stored, metrics, fail_under),
            out=None if out is None else Path(out),
            overwrite=overwrite,
            report=on_progress,
        )

    def export(self, format: ExportFormat = "text", *, without_examples: bool = False) -> Export:
        """The prompt for use without this package."""
        return export_run(self._stored, format, without_examples=without_examples)

    def check(self, data: Data) -> Drift:
        """Whether newer references still follow this run's rules."""
        return check_style(self._stored, self.data(data))

    def report(self) -> Path:
        """Write report.html from what the run has so far."""
        return write_report(self._stored.folder, self._stored.detail)
