import asyncio

import pytest

from midas.config.metrics import NeuralConfig
from midas.evaluators.metrics.base import Case, Score
from midas.evaluators.metrics.registry import load_metric


@pytest.fixture
def score():
    """Scores one output with a metric that is loaded as a run would load it."""

    def score_one(spec, output, *references, input="", context=""):
        case = Case(input=input, output=output, references=references, context=context)
        return Score.of(asyncio.run(load_metric(spec, NeuralConfig()).score([case]))[0]).value

    return score_one
