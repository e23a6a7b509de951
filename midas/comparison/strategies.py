"""Run several strategies and seeds on the same splits and budget, and set them side by side."""

import re
from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

from midas.comparison.results import Spread, StrategyComparison, StrategySummary
from midas.comparison.series import Series
from midas.comparison.tested import CommonTest, TestedPrompt
from midas.config.run import Config
from midas.config.strategies import BUILT_IN
from midas.errors import InputError
from midas.evaluators.diversity import Diversity, measure_diversity
from midas.evaluators.metrics.custom import function_name
from midas.report import formats
from midas.runtime.blocking import run_blocking
from midas.strategies import Strategy
from midas.strategies.needs import strategy_of

Winners = Mapping[str, Sequence[TestedPrompt]]
"""What each strategy found, for each seed."""

_ONE_SEED = (
    "One seed cannot show how much a strategy varies, so the intervals compare the prompts that "
    "were found, not the strategies. Use 3 seeds or more for that."
)


def compare(
    config: Config, strategies: Sequence[str | Strategy], seeds: int = 3, **options: Any
) -> StrategyComparison:
    """`acompare`, for ordinary code."""
    return run_blocking(acompare(config, strategies, seeds, **options))


async def acompare(
    config: Config, strategies: Sequence[str | Strategy], seeds: int = 3, **options: Any
) -> StrategyComparison:
    """Run each strategy with each seed, and write the tables. The options are those of `Series`."""
    from midas.comparison.documents import write_documents

    if not strategies or seeds < 1:
        raise InputError("a comparison needs a strategy, a seed and the final test")
    named = by_name(config, strategies)
    series = Series(config, **options)
    numbers = tuple(range(config.seed, config.seed + seeds))
    winners: dict[str, list[TestedPrompt]] = {name: [] for name in named}
    for seed in numbers:
        for name, found in winners.items():
            run = await series.run(f"{name}-{seed}", strategy=named[name], seed=seed)
            # As found, even if it proved worse: falling back would be a choice made on test rows.
            found.append(TestedPrompt(run, run.state.best.id))
    comparison = _side_by_side(winners, numbers, config.few_shot.embedding)
    write_documents(series.folder, comparison)
    return comparison


def by_name(config: Config, strategies: Sequence[str | Strategy]) -> dict[str, str | Strategy]:
    """Refuses now what would otherwise fail after some runs were paid for."""
    if isinstance(strategies, str):
        raise InputError("give the strategies as a list of names")
    named: dict[str, str | Strategy] = {}
    for strategy in strategies:
        function = strategy_of(Config.parse({"data": config.data, "strategy": strategy}))
        built_in = isinstance(strategy, str) and strategy in BUILT_IN
        # The name is also that of a folder.
        name = str(strategy) if built_in else re.sub(r"\W", "", function_name(function))
        if named.setdefault(name, strategy) != strategy:
            raise InputError(f"two strategies are called '{name}': rename your function")
    return named


def _side_by_side(
    winners: Winners, seeds: tuple[int, ...], embedding: str | None
) -> StrategyComparison:
    test = CommonTest([prompt for found in winners.values() for prompt in found])
    first = next(iter(winners.values()))
    lines = []
    for strategy, found in winners.items():
        paired = None if found is first else test.compare(first, found)
        means = [test.means(prompt) for prompt in found]
        names = dict.fromkeys(name for own in means for name in own)
        results = [prompt.run.result for prompt in found]
        lines.append(
            StrategySummary(
                strategy=strategy,
                runs=tuple(prompt.run.folder.name for prompt in found),
                scores={name: _spread([own.get(name, 0) for own in means]) for name in names},
                gain=paired.gain if paired else None,
                interval=paired.interval if paired else None,
                verdict=paired.verdict if paired else None,
                failed_rows=sum(map(test.failed_rows, found)),
                tokens=_spread([result.usage.tokens for result in results]),
                seconds=_spread([result.seconds for result in results]),
                diversity=_diversity(found, embedding),
            )
        )
    winner, summary = _conclusion(lines, winners, test)
    return StrategyComparison(
        summary=summary,
        winner=winner,
        objective=test.objective,
        seeds=seeds,
        test_rows=test.rows,
        test_groups=test.groups,
        strategies=tuple(lines),
        notes=(*[_ONE_SEED] * (len(seeds) == 1 and len(lines) > 1), *test.notes()),
    )


def _conclusion(
    lines: Sequence[StrategySummary], winners: Winners, test: CommonTest
) -> tuple[str | None, str]:
    """The winner and the sentence. The leader must beat each of the others, not just the first."""
    top = max(lines, key=lambda line: line.scores[test.objective].mean)
    leader, score = top.strategy, formats.score(top.scores[test.objective].mean)
    scored = f"{score} on {test.objective}"
    others = [strategy for strategy in winners if strategy != leader]
    if not others:
        return None, f"{leader} scored {scored}."
    close = [o for o in others if test.compare(winners[o], winners[leader]).verdict != "better"]
    if close:
        return None, (
            f"No clear winner: {leader} scored highest, {scored}, but these runs cannot tell it "
            f"from {_listed(close, 'or')}."
        )
    wins = "wins" if len(winners[leader]) > 1 else "wins on this seed"
    return leader, f"{leader} {wins}: with {scored}, it is better than {_listed(others, 'and')}."


def _listed(names: Sequence[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _spread(values: Sequence[float]) -> Spread:
    return Spread(mean=fmean(values), deviation=stdev(values) if len(values) > 1 else None)


def _diversity(found: Sequence[TestedPrompt], embedding: str | None) -> Diversity:
    prompts = [each.prompt.text for own in found for each in own.run.result.candidates]
    embedder = None
    if embedding:
        from midas.llm.embedding import Embedder

        embedder = Embedder(embedding)
    return measure_diversity(list(dict.fromkeys(prompts)), embedder)
