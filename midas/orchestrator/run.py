"""A finished run in daily use: apply, evaluate, export and check it."""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from midas.config.data import DataConfig
from midas.config.models import ModelConfig, Role
from midas.config.run import BudgetConfig, Config, MetricSpec, RayConfig, validated
from midas.data.loading import load_rows, stream_rows
from midas.data.splits import row_keys
from midas.data.writing import check_writable
from midas.errors import InputError, RunError
from midas.evaluators.metrics.registry import metric_name
from midas.evaluators.objective import Objective
from midas.orchestrator import folder as files
from midas.orchestrator import settings
from midas.orchestrator.apply import Applied, Output, SourceFile, Writer, apply_to_file
from midas.orchestrator.batch import BatchProgress, in_order
from midas.orchestrator.blocking import run_blocking
from midas.orchestrator.export import Export, ExportFormat, export_run
from midas.orchestrator.team import Brief, Team, check_models, in_process, on_ray, working_team
from midas.orchestrator.validation import Evaluation, evaluate_rows
from midas.prompt.template import Prompt, with_placeholders
from midas.result import Result
from midas.rows import Row
from midas.style.drift import Drift, find_drift
from midas.style.policy import Policy

# Up to this many rows are done in this process before Ray would have started.
_ROWS_WORTH_RAY = 200
_FEWEST_ROWS_TO_CHECK = 10

Report = Callable[[BatchProgress], None]
Data = DataConfig | str | Path | Any
"""A DataConfig; or a file, rows or a data frame with the same columns as the run's data."""


class Run:
    """A run's folder. `model` and `ray` replace the run's own; `budget` caps each job."""

    def __init__(
        self,
        folder: str | Path,
        *,
        model: ModelConfig | dict[str, Any] | str | None = None,
        budget: BudgetConfig | dict[str, float] | None = None,
        ray: RayConfig | dict[str, Any] | None = None,
    ) -> None:
        self._stored = files.StoredRun(folder)
        self._config: Config = self._stored.config
        self._budget = validated(BudgetConfig, budget or {})
        self._ray = validated(RayConfig, ray) if ray else self._config.ray
        self._models = self._config.models
        if model:
            other = validated(ModelConfig, {"model": model} if isinstance(model, str) else model)
            self._models = self._models.with_generator(other)

    @property
    def result(self) -> Result:
        return self._stored.result

    @property
    def policy(self) -> Policy:
        return self._stored.state.policy

    def data(self, source: Data, **columns: Any) -> DataConfig:
        """Another table, read as the run's own was, but for the settings in `columns`."""
        if isinstance(source, DataConfig):
            return source
        read_by = {"input", "reference", "context", "passages", "choices", "first_choice"}
        kept = self._config.data.model_dump(include=read_by)
        return validated(DataConfig, kept | {"path": source} | columns)

    def write(self, text: str, context: str = "", *, repair: bool = False) -> str:
        """The output for one text. This starts no Ray."""
        return run_blocking(self.awrite(text, context, repair=repair))

    async def awrite(self, text: str, context: str = "", *, repair: bool = False) -> str:
        (output,) = await self.awrite_many([text], [context], repair=repair)
        if output.error:
            raise RunError(output.error)
        return output.text

    def write_many(
        self, texts: Sequence[str], contexts: Sequence[str] | None = None, *, repair: bool = False
    ) -> list[Output]:
        """An `Output` for each text, in order. One that failed says why."""
        return run_blocking(self.awrite_many(texts, contexts, repair=repair))

    async def awrite_many(
        self, texts: Sequence[str], contexts: Sequence[str] | None = None, *, repair: bool = False
    ) -> list[Output]:
        if isinstance(texts, str):
            raise InputError("write_many takes a list of texts; for one text, use write")
        pairs = zip(texts, [""] * len(texts) if contexts is None else contexts, strict=True)
        rows = [Row(id=at, input=text, context=context) for at, (text, context) in enumerate(pairs)]
        async with self._team(len(rows)) as team:
            writer = Writer(team, self._prompt(), self.policy, repair=repair)
            return [output async for _, output in in_order(rows, writer.write, team.slots)]

    def apply(
        self,
        data: Data,
        out: str | Path,
        *,
        repair: bool = False,
        on_progress: Report | None = None,
    ) -> Applied:
        """Write the table with its outputs to `out`. A second call pays only for the gaps."""
        return run_blocking(self.aapply(data, out, repair=repair, on_progress=on_progress))

    async def aapply(
        self,
        data: Data,
        out: str | Path,
        *,
        repair: bool = False,
        on_progress: Report | None = None,
    ) -> Applied:
        data, out = self.data(data), Path(out)
        journal = out.with_name(f"{out.name}.journal")
        _refuse_to_overwrite(out, data, unfinished=journal.exists())
        source, lock = SourceFile(data), out.with_name(f".{out.name}.lock")
        with files.locked(lock, out):
            async with self._team(source.size, journal=journal) as team:
                writer = Writer(team, self._prompt(), self.policy, repair=repair)
                applied = await apply_to_file(team, writer, source, out, on_progress)
            if not writer.calls_failed:
                files.remove_journal(journal)
            lock.unlink(missing_ok=True)
        return applied

    def evaluate(self, data: Data, **options: Any) -> Evaluation:
        """Score a prompt on a table. The options are `aevaluate`'s."""
        return run_blocking(self.aevaluate(data, **options))

    async def aevaluate(
        self,
        data: Data,
        *,
        prompt: str | None = None,
        metrics: Sequence[MetricSpec] = (),
        by: str | None = None,
        on_progress: Report | None = None,
    ) -> Evaluation:
        """`prompt` replaces the winner. The first of `metrics` replaces the run's objective."""
        data = self.data(data)
        objective, named = self._scoring(metrics)
        size = sum(row is not None for row in stream_rows(_grouped(data, by), data.source))
        left_out: Counter[str] = Counter()
        rows = self._unseen_rows(data, by, left_out, seen_too=prompt is not None)
        async with self._team(size, metrics=named) as team:
            chosen = self._prompt(prompt)
            return await evaluate_rows(
                team, chosen, rows, objective, [*named], left_out, on_progress
            )

    def export(self, format: ExportFormat = "text", *, without_examples: bool = False) -> Export:
        """The prompt for use without this package."""
        return export_run(self._stored, format, without_examples=without_examples)

    def check(self, data: Data) -> Drift:
        """Whether newer references still follow this run's rules."""
        rows = load_rows(self.data(data)).rows
        if len(rows) < _FEWEST_ROWS_TO_CHECK:
            raise InputError(
                f"{len(rows)} rows cannot show drift: give {_FEWEST_ROWS_TO_CHECK} or more"
            )
        return find_drift(self.policy.measured, rows)

    def report(self) -> Path:
        """Write report.html from what the run has so far."""
        return files.write_report(self._stored.folder, self._stored.detail)

    def _prompt(self, text: str | None = None) -> Prompt:
        winner = Prompt(**self.result.prompt.model_dump())
        if text is None:
            return winner
        template = with_placeholders(text, context=bool(self._config.data.context))
        return Prompt(template=template, answer_tag=winner.answer_tag)

    def _scoring(self, metrics: Sequence[MetricSpec]) -> tuple[Objective, dict[str, MetricSpec]]:
        if metrics:
            return Objective(weights={metric_name(metrics[0]): 1}), settings.metrics_by_name(
                [*metrics]
            )
        objective = self._stored.state.facts.objective or Objective(weights={"rouge1": 1})
        specs = [
            *(settings.objective_specs(self._config) or objective.weights),
            *self._config.metrics,
        ]
        return objective, settings.metrics_by_name([*specs, *settings.REPORTED_METRICS])

    def _unseen_rows(
        self, data: DataConfig, by: str | None, left_out: Counter[str], *, seen_too: bool
    ) -> Iterator[tuple[Row, str]]:
        learned = set() if seen_too else self._stored.setup.learned_keys()
        for row in stream_rows(_grouped(data, by), data.source):
            plain = row and row.model_copy(update={"group": ""})
            if row is None or plain is None:
                left_out["skipped"] += 1
            elif row_keys(plain) & learned:
                left_out["learned"] += 1
            else:
                yield plain, (row.group or "(empty)") if by else ""

    @asynccontextmanager
    async def _team(
        self,
        rows: int,
        *,
        journal: Path | None = None,
        metrics: dict[str, MetricSpec] | None = None,
    ) -> AsyncIterator[Team]:
        setup = self._stored.setup
        roles: tuple[Role, ...] = (
            ("generator", "scorer") if "judge" in (metrics or ()) else ("generator",)
        )
        with TemporaryDirectory(prefix="midas-") as scratch:
            brief = Brief(
                models=self._models,
                roles=roles,
                max_tokens=self._models.of("generator").max_tokens or setup.max_tokens,
                examples=setup.splits.examples,
                journal=(journal or Path(scratch, files.JOURNAL)).resolve(),
                log=Path(scratch, files.LOG),
                budget=self._budget,
                ray=self._ray,
                policy=self.policy,
                metrics=metrics or {},
                judge=self._config.judge,
                neural=setup.neural,
            )
            check_models(brief.models_in_use, brief.ray)
            worth_ray = rows > _ROWS_WORTH_RAY or (rows > 1 and self._ray.address)
            async with working_team(brief, on_ray if worth_ray else in_process) as team:
                yield team


def _grouped(data: DataConfig, by: str | None) -> DataConfig:
    return data.model_copy(update={"group": by})


def _refuse_to_overwrite(out: Path, data: DataConfig, *, unfinished: bool) -> None:
    check_writable(out)
    if isinstance(data.source, Path) and out.resolve() == data.source.resolve():
        raise InputError(f"{out} is the input file: choose another name")
    if out.exists() and not unfinished:
        raise InputError(f"{out} exists: delete it, or choose another name")
