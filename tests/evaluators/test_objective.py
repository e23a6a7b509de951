import pytest

from midas.evaluators.messages import Outcome
from midas.evaluators.objective import Objective, fitting_metric, needs_no_judge
from midas.rows import Row
from tests.scripted import row


def test_weights_are_scaled_to_sum_to_1():
    objective = Objective(weights={"rouge1": 3, "format": 1})
    assert objective.name == "0.75*rouge1 + 0.25*format"
    assert objective.of(Outcome(row=0, output="", scores={"rouge1": 40, "format": 100})) == 55
    assert not objective.covers(Outcome(row=0, output="", scores={"rouge1": 40}))


def test_the_fitting_metric_follows_the_task():
    assert fitting_metric([row()], multiple_choice=True) == "accuracy"
    assert fitting_metric([row(context="A passage.")], multiple_choice=False) == "f1"
    assert fitting_metric([row()], multiple_choice=False) == "rouge1"


@pytest.mark.parametrize(
    ("references", "metric"),
    [
        (['{"a": 1}', '```json\n{"a": 2}\n```'] * 5, "fields"),
        (["billing", "card lost", "billing", "card lost", "other", "billing"] * 2, "accuracy"),
        (["yes", "no", "no", "yes", "no", "no", "maybe", "no"], "accuracy"),
        ([f"Invoice {number}" for number in range(20)], "rouge1"),
        (["Level: low, Queue: web", "Level: high, Queue: web"] * 9, "rouge1"),
        (
            ["We have passed your request on to the team.", "Sorry, we do not offer that."] * 9,
            "rouge1",
        ),
        ([None] * 9, "judge"),
    ],
)
def test_the_fitting_metric_follows_the_references(references, metric):
    rows = [Row(id=0, input="x", references=(text,) if text else ()) for text in references]
    assert fitting_metric(rows, multiple_choice=False) == metric
    assert needs_no_judge(metric) == (metric in ("fields", "accuracy"))
