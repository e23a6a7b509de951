import asyncio
from statistics import fmean

import pytest

from midas.config.metrics import NeuralConfig
from midas.errors import InputError
from midas.evaluators.metrics.base import Case
from midas.evaluators.metrics.registry import load_metric
from tests.tiny_encoder import save_tiny_encoder


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tiny_encoder(tmp_path_factory.mktemp("nli"))


@pytest.fixture
def metric(model):
    return load_metric("faithfulness", NeuralConfig(faithfulness=model))


def scores(metric, source, *outputs, context=""):
    cases = [Case(input=source, output=text, references=(), context=context) for text in outputs]
    return asyncio.run(metric.score(cases))


def test_the_score_is_the_models_probability_of_entailment(metric, model):
    from transformers import pipeline

    labels = pipeline("text-classification", model)({"text": "a b c", "text_pair": "b"}, top_k=None)
    expected = next(label["score"] for label in labels if label["label"] == "entailment")
    assert scores(metric, "a b c", "b") == pytest.approx([100 * expected], abs=1e-3)


def test_sentences_are_averaged_and_list_numbers_ignored(metric):
    first, second, both = scores(metric, "a b c", "a b.", "x y z.", "1. a b.\n2. x y z.")
    assert first != pytest.approx(second, abs=0.01)
    assert both == pytest.approx(fmean([first, second]), abs=1e-3)


def test_support_is_found_anywhere_in_a_long_input_or_the_context(metric, monkeypatch):
    monkeypatch.setattr(metric, "_entailed", lambda pairs: [claim in text for text, claim in pairs])
    filler = "a b c " * 50
    assert scores(metric, filler + "x y", "x y", "z", "x y\nz") == [100, 0, 50]
    assert scores(metric, filler, "x y", context="x y") == [100]
    assert scores(metric, filler, "a b c a b c a z") == [50]


def test_empty_text_scores_zero(metric):
    assert scores(metric, "a b", "", " \n") == [0, 0]
    assert scores(metric, "", "a b") == [0]


def test_a_model_without_the_label_is_refused(tmp_path):
    model = save_tiny_encoder(tmp_path, labels=["sad", "glad"])
    with pytest.raises(InputError, match="no label 'entailment'"):
        load_metric("faithfulness", NeuralConfig(faithfulness=model))
