import asyncio

import pytest

from midas.config.metrics import NeuralConfig
from midas.errors import InputError
from midas.evaluators.metrics.base import Case
from midas.evaluators.metrics.registry import load_metric
from tests.tiny_encoder import WINDOW, save_tiny_encoder

bert_score = pytest.importorskip("bert_score")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def metric(model):
    return load_metric("bertscore", NeuralConfig(bertscore=model, bertscore_layer=1))


def scores(metric, *rows):
    cases = [Case(input="", output=row[0], references=row[1:]) for row in rows]
    return asyncio.run(metric.score(cases))


def test_equal_to_bert_score_with_several_references(metric, model):
    rows = [("red fox", "red dog", "a blue whale"), ("owl", "an old owl.")] * 10
    outputs, references = [row[0] for row in rows], [row[1:] for row in rows]
    _, _, expected = bert_score.score(outputs, references, model_type=model, num_layers=1)
    assert scores(metric, *rows) == pytest.approx((100 * expected).tolist(), abs=1e-3)


def test_roberta_gives_the_values_of_transformers_4():
    """Expected: bert-score 0.3.13 on transformers 4.57.6. Downloads the model once."""
    metric = load_metric("bertscore", NeuralConfig(bertscore="FacebookAI/roberta-base"))
    printer = (
        "The printer is out of paper.",
        "  No paper left in the printer!\nPlease refill it. ",
    )
    assert scores(metric, ("Paris", "London"), printer, ("", "London")) == pytest.approx(
        [99.5942, 88.9214, 0], abs=1e-3
    )


def test_empty_text_scores_zero(metric):
    rows = [("", "fox"), ("fox", " \n"), ("fox", "fox")]
    assert scores(metric, *rows) == pytest.approx([0, 0, 100], abs=1e-3)


def test_the_end_of_a_long_text_counts(metric):
    cats, dogs = ("a " * WINDOW * 2 + ending for ending in ("cats", "dogs"))
    same, different = scores(metric, (cats, cats), (dogs, cats))
    assert same == pytest.approx(100, abs=1e-3)
    assert different < 99.9


@pytest.mark.parametrize("layer", [None, 3])
def test_a_missing_or_impossible_layer_is_refused(model, layer):
    with pytest.raises(InputError, match="set bertscore_layer"):
        load_metric("bertscore", NeuralConfig(bertscore=model, bertscore_layer=layer))
