import subprocess
import sys

import pytest

from midas.config.metrics import NeuralConfig
from midas.errors import InputError
from midas.evaluators.metrics import registry

ENGLISH = ["The printer is out of paper and does not work.", "Invoice 2291"]
GERMAN = ["Der Drucker hat kein Papier und ist nicht bereit."]


ON_TEXT = {*registry.NAMES} - registry.NEURAL - {"judge", "format", "fields"}


@pytest.mark.parametrize("name", sorted(ON_TEXT))
def test_scores_run_from_0_to_100(score, name):
    assert score(name, "printer out of paper", "late invoice", "printer out of paper") == 100
    assert score(name, "", "printer out of paper") == 0
    assert (registry.metric_name(name), registry.module_of(name)) == (name, None)


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(InputError, match="did you mean 'bertscore'"):
        registry.check_metric("bert_score")


def test_a_neural_metric_needs_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="'local' extra"):
        registry.check_metric("faithfulness")


def test_checking_imports_nothing_heavy():
    pytest.importorskip("torch")
    code = (
        "import sys; from midas.evaluators.metrics import registry;"
        "[registry.check_metric(name) for name in registry.NAMES];"
        "assert not {'torch', 'nltk', 'numpy', 'sacrebleu'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("references", "model"),
    [
        (ENGLISH * 300, "roberta-large"),
        (ENGLISH * 3 + GERMAN * 2, "multilingual-cased"),
        (["打印机无法工作"], "multilingual-cased"),
        ([], "multilingual-cased"),
    ],
)
def test_the_references_choose_the_bertscore_model(references, model):
    assert registry.settle_models(NeuralConfig(), references).bertscore.endswith(model)


def test_a_chosen_model_is_kept():
    assert registry.settle_models(NeuralConfig(bertscore="mine"), ENGLISH).bertscore == "mine"
