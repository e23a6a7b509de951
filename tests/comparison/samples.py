"""Made-up comparisons to render. No model earned these scores."""

from midas.comparison.results import Spread, StrategyComparison, StrategySummary
from midas.evaluators.diversity import Diversity


def comparison(challenger="race"):
    first = StrategySummary(
        strategy="zero-shot",
        scores={"rouge1": Spread(mean=14.1, deviation=0.4)},
        gain=None,
        interval=None,
        verdict=None,
        tokens=Spread(mean=9_600, deviation=0),
        seconds=Spread(mean=12, deviation=1),
        diversity=Diversity(length=4, vocabulary=4, rouge_l=None, cosine=None),
    )
    second = StrategySummary(
        strategy=challenger,
        scores={
            "exact_match": Spread(mean=8, deviation=None),
            "rouge1": Spread(mean=41.5, deviation=1.2),
        },
        gain=27.4,
        interval=(20.1, 34.0),
        verdict="better",
        tokens=Spread(mean=315_200, deviation=12_400),
        seconds=Spread(mean=252, deviation=31),
        diversity=Diversity(length=58, vocabulary=41, rouge_l=47.3, cosine=0.714),
    )
    return StrategyComparison(
        objective="rouge1", seeds=(0, 1, 2), test_rows=100, strategies=(first, second)
    )
