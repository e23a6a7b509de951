"""What an evaluation measures, and the least that it accepts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from midas.config.metrics import FieldsConfig
from midas.config.run import MetricSpec
from midas.errors import InputError, suggest
from midas.evaluators.messages import Outcome
from midas.evaluators.metrics.field_kinds import settle_fields
from midas.evaluators.metrics.registry import NAMES, needs_reference, wants_row
from midas.evaluators.objective import Objective
from midas.rows import Row
from midas.store import settings
from midas.store.folder import StoredRun

Thresholds = float | Mapping[str, float]
"""The least score by metric or field. A bare number, or the name "", means the objective."""


@dataclass(frozen=True)
class Scoring:
    objective: Objective
    metrics: dict[str, MetricSpec]
    thresholds: dict[str, float]
    fields: FieldsConfig

    @classmethod
    def of(
        cls, run: StoredRun, metrics: Sequence[MetricSpec], fail_under: Thresholds | None
    ) -> Self:
        """A built-in metric that only a threshold names is measured too."""
        objective, named = _given_metrics(metrics) if metrics else _own_metrics(run)
        thresholds = _by_name(fail_under, objective.name)
        gated = {name.partition(".")[0] for name in thresholds}
        added = settings.metrics_by_name([name for name in NAMES if name in gated])
        return cls(objective, named | added, thresholds, run.setup.fields)

    def scores(self, outcome: Outcome) -> dict[str, float]:
        return {self.objective.name: self.objective.of(outcome)} | outcome.scores

    @property
    def reads_whole_rows(self) -> bool:
        return any(map(wants_row, self.metrics.values()))

    def settled_on(self, rows: Iterable[Row]) -> Self:
        """Refuses a metric or a threshold that these rows would get no score for."""
        references = [row.reference for row in rows if row.references]
        metrics = self.metrics
        if not references:
            metrics = {name: each for name, each in metrics.items() if not needs_reference(each)}
        for name in (*self.objective.weights, *self.thresholds):
            if name in self.metrics and name not in metrics:
                raise InputError(f"the metric '{name}' needs references: name their column")
        fields = self.fields
        if not fields.weights and (not fields.kinds or "fields" in metrics):
            fields = settle_fields(FieldsConfig(), references, required="fields" in metrics)
        names = [self.objective.name, *metrics, *(f"fields.{key}" for key in fields.weights)]
        for name in self.thresholds:
            if name not in names:
                known = [each for each in names if each.endswith(f".{name}")] or [*names, *NAMES]
                remedy = suggest(name, dict.fromkeys(known))
                raise InputError(f"--fail-under names no metric or field '{name}'; {remedy}")
        return replace(self, metrics=metrics, fields=fields)


def _given_metrics(metrics: Sequence[MetricSpec]) -> tuple[Objective, dict[str, MetricSpec]]:
    named = settings.metrics_by_name([metrics] if isinstance(metrics, str) else [*metrics])
    return Objective(weights={next(iter(named)): 1}), named


def _own_metrics(run: StoredRun) -> tuple[Objective, dict[str, MetricSpec]]:
    objective = run.state.objective or Objective(weights={"rouge1": 1})
    own = [*settings.objective_specs(run.config), *run.config.metrics]
    try:
        named = settings.metrics_by_name([*own, *settings.REPORTED_METRICS])
    except InputError as error:
        raise InputError(
            "a metric of this run cannot be loaded here: work in the folder of its module, "
            f"or name the metrics to use ({str(error).partition(';')[0]})"
        ) from None
    return objective, {name: name for name in objective.weights} | named


def _by_name(given: Thresholds | None, objective: str) -> dict[str, float]:
    if given is None:
        return {}
    thresholds: dict[str, float] = {}
    for name, least in given.items() if isinstance(given, Mapping) else [("", given)]:
        # No score is under NaN, so it would pass everything.
        if not (isinstance(least, int | float) and 0 <= least <= 100):
            raise InputError(f"--fail-under takes a score from 0 to 100, not {least!r}")
        thresholds[name or objective] = max(least, thresholds.get(name or objective, 0))
    return thresholds
