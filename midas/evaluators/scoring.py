"""Score outputs that are already in a table."""

from collections.abc import Sequence

from midas.config.data import DataConfig
from midas.config.metrics import NeuralConfig
from midas.data.loading import RowReader
from midas.data.templates import Template
from midas.errors import InputError
from midas.evaluators.metrics.base import Case
from midas.evaluators.metrics.registry import (
    MetricSpec,
    check_metric,
    load_metric,
    metric_name,
    settle_models,
)
from midas.rows import Row
from midas.style.policy import Policy
from midas.style.profile import measure


def load_predictions(data: DataConfig, prediction: str) -> tuple[list[Case], int]:
    """The cases, and the number of rows without a reference. An empty prediction is a case."""
    has_input = "input" in data.model_fields_set
    if not has_input:
        references = [data.reference] if isinstance(data.reference, str) else data.reference
        data = data.model_copy(update={"input": references[0]})
    reader = RowReader(data, data.source, also=[prediction])
    output = Template(prediction, reader.table.columns)
    made = [(row, output.fill_any(record)) for record, row in reader]
    cases = [
        Case(
            input=row.input * has_input, output=text, references=row.references, context=row.context
        )
        for row, text in made
        if row
    ]
    return cases, len(made) - len(cases)


async def score_cases(
    cases: Sequence[Case], metrics: Sequence[MetricSpec]
) -> dict[str, list[float]]:
    """Each metric's score for each case."""
    for spec in metrics:
        check_metric(spec)
        if spec == "judge":
            raise InputError("the judge is a model that a run configures: use `midas evaluate`")
        if spec == "faithfulness" and not any(case.input for case in cases):
            raise InputError("faithfulness compares outputs with their inputs: give --input")
    neural = NeuralConfig()
    if "bertscore" in metrics:
        neural = settle_models(neural, [case.references[0] for case in cases])
    return {
        metric_name(spec): _format(cases)
        if spec == "format"
        else await load_metric(spec, neural).score(cases)
        for spec in metrics
    }


def _format(cases: Sequence[Case]) -> list[float]:
    rows = [
        Row(id=at, input=case.input, references=case.references) for at, case in enumerate(cases)
    ]
    policy = Policy(measured=measure(rows))
    return [policy.score(case.output, case.input) for case in cases]
