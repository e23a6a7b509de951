"""The cells of a comparison's tables, which every form of it shows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from midas.comparison.results import (
    ModelComparison,
    Option,
    Spread,
    StrategyComparison,
    StrategySummary,
)
from midas.report import formats
from midas.report.formats import MISSING


class Column(NamedTuple):
    """One measure, with a cell for each line."""

    heading: str
    cells: list[str]


class Block(NamedTuple):
    """Related measures. The first column names the lines."""

    title: str
    note: str
    columns: list[Column]

    @property
    def headings(self) -> list[str]:
        return [column.heading for column in self.columns]

    @property
    def lines(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


def blocks_of(comparison: StrategyComparison | ModelComparison) -> list[Block]:
    if isinstance(comparison, ModelComparison):
        return [_model_block(comparison)]
    return _strategy_blocks(comparison)


def _model_block(comparison: ModelComparison) -> Block:
    options = [comparison.present, *comparison.options]
    note = (
        f"On {_rows(comparison)}. The gain in {comparison.objective} is paired by row against the "
        f"first line. No worse means that its interval rules out a loss of over "
        f"{comparison.margin:.3g} points."
    )
    columns = [
        Column("Model", [each.model for each in options]),
        Column("Prompt", [each.prompt for each in options]),
        Column("1,000 rows", [formats.dollars(each.usd_per_1000_rows) for each in options]),
        Column(comparison.objective, [formats.score(each.score) for each in options]),
        *_against_the_first(options),
    ]
    return Block("Quality and cost", note, columns)


def _strategy_blocks(comparison: StrategyComparison) -> list[Block]:
    names = Column("Strategy", [each.strategy for each in comparison.strategies])
    seeds = formats.counted(len(comparison.seeds), "seed")
    spread = "Mean ± standard deviation over " if len(comparison.seeds) > 1 else ""
    quality = (
        f"{spread}{seeds}, on {_rows(comparison)}. The gain in {comparison.objective} "
        "is paired by row against the first strategy."
    )
    diversity = (
        "Prompt diversity: means over a search's prompts and their pairs. "
        "Lower pairwise values mean more variety."
    )
    return [
        Block("Quality and cost", quality, [names, *_quality(comparison), *_cost(comparison)]),
        Block("Prompts tried", diversity, [names, *_diversity(comparison)]),
    ]


def _rows(comparison: StrategyComparison | ModelComparison) -> str:
    rows = formats.counted(comparison.test_rows, "test row")
    grouped = comparison.test_groups < comparison.test_rows
    return f"{rows} in {formats.counted(comparison.test_groups, 'group')}" if grouped else rows


def _quality(comparison: StrategyComparison) -> list[Column]:
    strategies = comparison.strategies
    metrics = dict.fromkeys(metric for each in strategies for metric in each.scores)
    objective, *others = [
        Column(metric, [_spread(each.scores.get(metric), formats.score) for each in strategies])
        for metric in sorted(metrics, key=lambda metric: metric != comparison.objective)
    ]
    return [objective, *_against_the_first(strategies), *others]


def _against_the_first(lines: Sequence[StrategySummary | Option]) -> list[Column]:
    failed = Column("Failed rows", [formats.whole(each.failed_rows) for each in lines])
    return [
        Column("Gain", [MISSING if e.gain is None else formats.signed(e.gain) for e in lines]),
        Column("Verdict", [each.verdict or MISSING for each in lines]),
        Column(
            "95% interval", [formats.interval(e.interval) if e.interval else MISSING for e in lines]
        ),
        *[failed] * any(each.failed_rows for each in lines),
    ]


def _cost(comparison: StrategyComparison) -> list[Column]:
    return [
        Column("Tokens", [_spread(each.tokens, formats.whole) for each in comparison.strategies]),
        Column("Seconds", [_spread(each.seconds, formats.whole) for each in comparison.strategies]),
    ]


def _diversity(comparison: StrategyComparison) -> list[Column]:
    measured = [each.diversity for each in comparison.strategies]
    return [
        Column("Words a prompt", [formats.whole(each.length) for each in measured]),
        Column("Vocabulary", [formats.whole(each.vocabulary) for each in measured]),
        Column("Pairwise ROUGE-L", [formats.score(each.rouge_l) for each in measured]),
        Column(
            "Pairwise cosine",
            [MISSING if each.cosine is None else f"{each.cosine:.2f}" for each in measured],
        ),
    ]


def _spread(spread: Spread | None, write: Callable[[float], str]) -> str:
    if spread is None:
        return MISSING
    if spread.deviation is None:
        return write(spread.mean)
    return f"{write(spread.mean)} ± {write(spread.deviation)}"
