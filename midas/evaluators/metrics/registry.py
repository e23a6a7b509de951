"""Finds, checks and loads a metric, given as a name, a `module:function` or a function.

Each metric's libraries are imported only when it is loaded.
"""

import inspect
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from midas.config.metrics import FieldsConfig, NeuralConfig
from midas.errors import InputError, missing_extra, suggest
from midas.evaluators.metrics import custom
from midas.evaluators.metrics.base import BestReference, Metric

MetricSpec = str | custom.Function

NEURAL = frozenset({"bertscore", "faithfulness"})

# Name: the module of this package and the function in it that compares two texts.
_COMPARISONS = {
    "rouge1": ("rouge", "rouge_1"),
    "rouge2": ("rouge", "rouge_2"),
    "rougeL": ("rouge", "rouge_l"),
    "rougeLsum": ("rouge", "rouge_lsum"),
    "exact_match": ("answers", "exact_match"),
    "f1": ("answers", "word_f1"),
    "accuracy": ("answers", "accuracy"),
}
# `judge` and `format` need a run's Scorer agent and house rules, so they are not loaded here.
NAMES = (*_COMPARISONS, "bleu", "fields", *sorted(NEURAL), "judge", "format")
_WITHOUT_REFERENCE = ("judge", "format", "faithfulness")

_ENGLISH_MODEL = "FacebookAI/roberta-large"
_MULTILINGUAL_MODEL = "google-bert/bert-base-multilingual-cased"
_LANGUAGE_SAMPLE = 200


def load_metric(
    spec: MetricSpec, neural: NeuralConfig, fields: FieldsConfig | None = None
) -> Metric:
    """The metric, ready to score. A neural one loads its model now."""
    check_metric(spec)
    spec = resolve(spec)
    if not isinstance(spec, str):
        return custom.CustomMetric(spec)
    if spec == "bleu":
        from midas.evaluators.metrics.bleu import Bleu

        return Bleu()
    if spec == "fields":
        from midas.evaluators.metrics.fields import Fields

        return Fields(fields or FieldsConfig())
    if spec == "bertscore":
        from midas.evaluators.metrics.bertscore import BertScore

        return BertScore(neural.bertscore or _MULTILINGUAL_MODEL, neural.bertscore_layer)
    if spec == "faithfulness":
        from midas.evaluators.metrics.faithfulness import Faithfulness

        return Faithfulness(neural.faithfulness)
    module, function = _COMPARISONS[spec]
    return BestReference(getattr(import_module(f"{__package__}.{module}"), function))


def check_metric(spec: MetricSpec) -> None:
    """Refuse a metric that could not be loaded, without importing PyTorch."""
    spec = resolve(spec)
    if not isinstance(spec, str):
        custom.wanted_parameters(spec)
    elif spec not in NAMES:
        raise InputError(f"unknown metric '{spec}'; {suggest(spec, NAMES)}")
    elif spec in NEURAL and not all(map(find_spec, ("torch", "transformers", "bert_score"))):
        raise missing_extra(f"the metric '{spec}'")


def wants_row(spec: MetricSpec) -> bool:
    """Whether the metric reads all of a row's columns, which rows then have to keep."""
    spec = resolve(spec)
    return not isinstance(spec, str) and "row" in custom.wanted_parameters(spec).values()


def needs_reference(spec: MetricSpec) -> bool:
    """Whether the metric has nothing to say of a row without a reference."""
    spec = resolve(spec)
    if isinstance(spec, str):
        return spec not in _WITHOUT_REFERENCE
    return not {"reference", "references"}.isdisjoint(custom.wanted_parameters(spec).values())


def resolve(spec: MetricSpec) -> MetricSpec:
    """`module:function` as the function itself; anything else as it is."""
    return custom.import_function(spec) if isinstance(spec, str) and ":" in spec else spec


def metric_name(spec: MetricSpec) -> str:
    """The name under which the metric's scores are reported."""
    spec = resolve(spec)
    return spec if isinstance(spec, str) else custom.function_name(spec)


def module_of(spec: MetricSpec) -> ModuleType | None:
    """The module that defines a user's function; None for a built-in metric."""
    spec = resolve(spec)
    return None if isinstance(spec, str) else inspect.getmodule(custom.unwrapped(spec))


def settle_models(neural: NeuralConfig, references: Sequence[str]) -> NeuralConfig:
    """Fix the BERTScore model for a whole run: scores of different models do not compare."""
    if neural.bertscore:
        return neural
    model = _ENGLISH_MODEL if _are_english(references) else _MULTILINGUAL_MODEL
    return neural.model_copy(update={"bertscore": model})


def _are_english(references: Sequence[str]) -> bool:
    """English as a whole, with at most one in ten recognised as another language."""
    from midas.style.language import language_of

    sample = references[:: len(references) // _LANGUAGE_SAMPLE + 1]
    told = [language for text in sample if (language := language_of(text))]
    english = told.count("English")
    # Names and numbers may hide the language of the whole, and brevity that of each.
    is_english = english > len(sample) / 10 or language_of(" ".join(sample)) == "English"
    return is_english and len(told) - english <= len(sample) / 10
