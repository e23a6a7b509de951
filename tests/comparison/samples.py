"""Made-up comparisons to render. No model earned these scores."""

from midas.comparison.models import conclusion, standing
from midas.comparison.results import (
    ModelComparison,
    Option,
    Spread,
    StrategyComparison,
    StrategySummary,
)
from midas.evaluators.diversity import Diversity


def comparison(challenger="race"):
    first = StrategySummary(
        strategy="zero-shot",
        runs=("zero-shot-0", "zero-shot-1", "zero-shot-2"),
        scores={"rouge1": Spread(mean=14.1, deviation=0.4)},
        gain=None,
        interval=None,
        verdict=None,
        failed_rows=0,
        tokens=Spread(mean=9_600, deviation=0),
        seconds=Spread(mean=12, deviation=1),
        diversity=Diversity(length=4, vocabulary=4, rouge_l=None, cosine=None),
    )
    second = StrategySummary(
        strategy=challenger,
        runs=tuple(f"{challenger}-{seed}" for seed in range(3)),
        scores={
            "exact_match": Spread(mean=8, deviation=None),
            "rouge1": Spread(mean=41.5, deviation=1.2),
        },
        gain=27.4,
        interval=(20.1, 34.0),
        verdict="better",
        failed_rows=0,
        tokens=Spread(mean=315_200, deviation=12_400),
        seconds=Spread(mean=252, deviation=31),
        diversity=Diversity(length=58, vocabulary=41, rouge_l=47.3, cosine=0.714),
    )
    return StrategyComparison(
        summary=f"{challenger} wins: with 41.5 on rouge1, it is better than zero-shot.",
        winner=challenger,
        objective="rouge1",
        seeds=(0, 1, 2),
        test_rows=100,
        test_groups=100,
        strategies=(first, second),
    )


def option(model, usd, interval=None, prompt="optimised"):
    """Against a present score of 40, with a margin of 2."""
    gain = sum(interval) / 2 if interval else None
    return Option(
        model=model,
        prompt=prompt if interval else "present",
        run=model.replace("/", "-"),
        score=40 + (gain or 0),
        usd_per_1000_rows=usd,
        tokens_per_row=300,
        failed_rows=0,
        gain=gain,
        interval=interval,
        verdict=interval and standing(interval, 2),
    )


def models(name="openai/medium", costs=(0.02, 0.06, 0.4, 2.5)):
    present = option("openai/large", costs[3])
    options = (
        option("openai/small", costs[0], (-24, -16), "present"),
        option("openai/small", costs[1], (-6, 2)),
        option(name, costs[2], (-1, 7)),
    )
    cheapest, summary = conclusion(present, options, 2)
    return ModelComparison(
        summary=summary,
        objective="rouge1",
        margin=2,
        test_rows=100,
        test_groups=100,
        present=present,
        options=options,
        cheapest=cheapest,
    )
