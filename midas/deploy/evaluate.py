"""Score a prompt on new data, with intervals and a breakdown."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import aclosing
from statistics import fmean

from midas.config.data import DataConfig
from midas.config.run import MetricSpec
from midas.data.cells import readable
from midas.data.loading import RowReader
from midas.data.splits import row_keys
from midas.data.templates import find_column, require_column
from midas.deploy.batch import Batch, Deployment, Report, in_order
from midas.errors import InputError, RunError
from midas.evaluators.messages import Evaluate, Outcome
from midas.evaluators.objective import Objective
from midas.frozen import Frozen
from midas.llm.calls import Usage
from midas.mailbox import Failure
from midas.prompt.template import Prompt
from midas.rows import Row
from midas.store import settings
from midas.store.folder import StoredRun
from midas.verdict.statistics import Interval, mean_interval

_Values = dict[str, list[float]]


class Scored(Frozen):
    """Each metric's mean over some rows, with its 95% interval."""

    rows: int
    scores: dict[str, float]
    intervals: dict[str, Interval]


class Evaluation(Scored):
    objective: str
    groups: dict[str, Scored]
    failed_rows: int
    """Rows whose calls failed, or were not made once the job had stopped. They have no score."""
    skipped_rows: int
    """Rows without an input or a reference."""
    learned_rows: int
    """Rows that the run learned from. They flatter its prompt, so they count only on request."""
    stopped_because: str
    usage: Usage

    @property
    def strict_score(self) -> float:
        """The objective with failed rows as 0, so that failures cannot help to pass a check."""
        return self.scores[self.objective] * self.rows / (self.rows + self.failed_rows)


class Sample:
    """The rows of a table that are to be scored, each with its value in the column `by`."""

    def __init__(
        self, run: StoredRun, data: DataConfig, by: str | None, *, include_learned: bool
    ) -> None:
        self._reader = RowReader(data, data.source, also=[by] if by else [])
        columns, group = self._reader.table.columns, data.group or run.config.data.group
        self._by = require_column(by, columns) if by else None
        self._group = find_column(group, columns) if group else None
        self._learned_keys = run.setup.learned_keys()
        self._include_learned = include_learned
        self.skipped = self.learned = 0
        self.size = sum(1 for _ in self)
        if not self.size:
            raise InputError(
                f"the run learned from all {self.learned:,} rows, which flatter its prompt: "
                "give newer rows, or --include-learned"
            )

    def __iter__(self) -> Iterator[tuple[Row, str]]:
        self.skipped = self.learned = 0
        for record, row in self._reader:
            if row is None:
                self.skipped += 1
                continue
            if self._group:
                row = row.model_copy(update={"group": readable(record[self._group])})
            learned = bool(row_keys(row) & self._learned_keys)
            self.learned += learned
            if self._include_learned or not learned:
                yield row, (readable(record[self._by]) or "(empty)") if self._by else ""


async def evaluate_prompt(
    deployment: Deployment,
    sample: Sample,
    text: str | None,
    metrics: Sequence[MetricSpec],
    report: Report | None,
) -> Evaluation:
    objective, named = _scoring(deployment.run, metrics)
    prompt = deployment.winner if text is None else deployment.given(text)
    async with deployment.batch(sample.size, metrics=named) as batch, batch.reporting(report):
        overall, groups = await _score_rows(batch, sample, prompt, objective, tuple(named))
        done = await batch.progress()
    return Evaluation(
        **dict(_scored(overall)),
        objective=objective.name,
        groups={name: _scored(groups[name]) for name in sorted(groups) if name},
        failed_rows=done.failed,
        skipped_rows=sample.skipped,
        learned_rows=sample.learned,
        stopped_because=batch.stop.message if batch.stop else "",
        usage=done.usage,
    )


def _scoring(
    run: StoredRun, metrics: Sequence[MetricSpec]
) -> tuple[Objective, dict[str, MetricSpec]]:
    if metrics:
        named = settings.metrics_by_name([metrics] if isinstance(metrics, str) else [*metrics])
        return Objective(weights={next(iter(named)): 1}), named
    objective = run.state.status.objective or Objective(weights={"rouge1": 1})
    own = [*settings.objective_specs(run.config), *run.config.metrics]
    try:
        named = settings.metrics_by_name([*own, *settings.REPORTED_METRICS])
    except InputError as error:
        raise InputError(
            "a metric of this run cannot be loaded here: work in the folder of its module, "
            f"or name the metrics to use ({str(error).partition(';')[0]})"
        ) from None
    return objective, {name: name for name in objective.weights} | named


async def _score_rows(
    batch: Batch, sample: Sample, prompt: Prompt, objective: Objective, metrics: tuple[str, ...]
) -> tuple[_Values, dict[str, _Values]]:
    async def evaluate(pair: tuple[Row, str]) -> Outcome | Failure:
        request = Evaluate(prompt=prompt, row=pair[0], metrics=metrics, phase="final")
        return await batch.ask("evaluator", request)

    overall: _Values = defaultdict(list)
    groups: dict[str, _Values] = defaultdict(lambda: defaultdict(list))
    async with aclosing(in_order(sample, evaluate, batch.slots)) as outcomes:
        async for (_, group), outcome in outcomes:
            batch.count(failed=isinstance(outcome, Failure))
            if isinstance(outcome, Failure):
                last_failure = outcome.message
                continue
            for name, score in ({objective.name: objective.of(outcome)} | outcome.scores).items():
                overall[name].append(score)
                groups[group][name].append(score)
    if not overall:
        raise RunError(f"no row could be scored: {last_failure}")
    return overall, groups


def _scored(values: _Values) -> Scored:
    def within_scale(scores: list[float]) -> Interval:
        low, high = mean_interval(scores) if len(scores) > 1 else (0, 100)
        return max(0, low), min(100, high)

    return Scored(
        rows=len(next(iter(values.values()))),
        scores={name: fmean(scores) for name, scores in values.items()},
        intervals={name: within_scale(scores) for name, scores in values.items()},
    )
