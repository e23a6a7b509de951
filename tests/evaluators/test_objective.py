from midas.evaluators.messages import Outcome
from midas.evaluators.objective import Objective, fitting_metric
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
