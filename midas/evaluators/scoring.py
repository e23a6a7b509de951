"""Score outputs that are already in a table."""

from collections.abc import Sequence

from midas.config.data import DataConfig
from midas.config.metrics import FieldsConfig, NeuralConfig
from midas.data.columns import Columns, reference_templates
from midas.data.loading import RowReader
from midas.data.templates import Template
from midas.errors import InputError
from midas.evaluators.metrics.base import Case, Score
from midas.evaluators.metrics.field_kinds import settle_fields
from midas.evaluators.metrics.registry import (
    MetricSpec,
    check_metric,
    load_metric,
    metric_name,
    settle_models,
    wants_row,
)
from midas.rows import Row
from midas.style.policy import Policy
from midas.style.profile import measure


def load_predictions(
    data: DataConfig, prediction: str, metrics: Sequence[MetricSpec] = ()
) -> tuple[list[Case], int]:
    """The cases, and the number of rows without a reference. An empty prediction is a case."""
    given = data.model_fields_set
    has_input = "input" in given or ("reference" not in given and Columns(data).is_chat)
    if not has_input:
        data = data.model_copy(update={"input": [*reference_templates(data), prediction][0]})
    data = data.filling((), whole_rows=any(map(wants_row, metrics)))
    reader = RowReader(data, data.source, also=[prediction])
    output = Template(prediction, reader.table)
    made = [(row, output.fill_any(record)) for record, row in reader]
    cases = [
        Case.of(row if has_input else row.model_copy(update={"input": ""}), text)
        for row, text in made
        if row
    ]
    return cases, len(made) - len(cases)


async def score_cases(
    cases: Sequence[Case], metrics: Sequence[MetricSpec]
) -> dict[str, list[float]]:
    """Each metric's score for each case, and each of its parts', such as `fields.NAME`."""
    for spec in metrics:
        check_metric(spec)
        if spec == "judge":
            raise InputError("the judge is a model that a run configures: use `midas evaluate`")
        if spec == "faithfulness" and not any(case.input for case in cases):
            raise InputError("faithfulness compares outputs with their inputs: give --input")
    neural = NeuralConfig()
    references = [case.references[0] for case in cases if case.references]
    if "bertscore" in metrics:
        neural = settle_models(neural, references)
    fields = FieldsConfig()
    if "fields" in metrics:
        fields = settle_fields(fields, references, required=True)
    scores: dict[str, list[float]] = {}
    for metric, spec in {metric_name(spec): spec for spec in metrics}.items():
        results = (
            _format(cases)
            if spec == "format"
            else await load_metric(spec, neural, fields).score(cases)
        )
        scores[metric] = []
        for result in results:
            for name, value in Score.of(result).named(metric).items():
                scores.setdefault(name, []).append(value)
    return scores


def _format(cases: Sequence[Case]) -> list[float]:
    rows = [
        Row(id=at, input=case.input, references=case.references) for at, case in enumerate(cases)
    ]
    policy = Policy(measured=measure(rows))
    return [policy.score(case.output, case.input) for case in cases]
