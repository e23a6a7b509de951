"""A comparison of strategies, for a terminal, as Markdown and as a page."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from rich import box
from rich.table import Table
from rich.text import Text

from midas.comparison.results import Spread, StrategyComparison
from midas.report import formats
from midas.report.charts import gain_axis
from midas.report.formats import MISSING
from midas.report.page import render_page

# An underscore between two letters, as in exact_match, has no meaning in Markdown.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


class Column(NamedTuple):
    """One measure, with a cell for each strategy."""

    heading: str
    cells: list[str]


class Block(NamedTuple):
    """Related measures. The first column names the strategies."""

    title: str
    note: str
    columns: list[Column]

    @property
    def headings(self) -> list[str]:
        return [column.heading for column in self.columns]

    @property
    def lines(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


def comparison_markdown(comparison: StrategyComparison) -> str:
    """A table for each block of measures, with a line for each strategy."""
    paragraphs = []
    for block in _blocks(comparison):
        alignment = "|:--|" + "--:|" * (len(block.columns) - 1)
        lines = [_markdown_line(block.headings), alignment, *map(_markdown_line, block.lines)]
        paragraphs += ["\n".join(lines), _as_markdown(block.note)]
    return "\n\n".join(paragraphs) + "\n"


def comparison_table(comparison: StrategyComparison) -> Table:
    """The same cells with a line for each measure: across, they would not fit a terminal."""
    blocks = _blocks(comparison)
    notes = Text("\n".join(block.note for block in blocks))
    table = Table(box=box.HORIZONTALS, caption=notes, caption_justify="left")
    table.add_column(overflow="fold")
    for strategy in blocks[0].columns[0].cells:
        table.add_column(Text(strategy), justify="right", overflow="fold")
    for block in blocks:
        for heading, cells in block.columns[1:]:
            table.add_row(Text(heading), *map(Text, cells))
        table.add_section()
    return table


def render_comparison(comparison: StrategyComparison) -> str:
    """The tables as one HTML file that loads nothing, below a chart of the paired intervals."""
    return render_page(
        "comparison.html",
        comparison=comparison,
        blocks=_blocks(comparison),
        axis=gain_axis([each.interval for each in comparison.strategies if each.interval]),
    )


def _blocks(comparison: StrategyComparison) -> list[Block]:
    names = _column("Strategy", (each.strategy for each in comparison.strategies))
    rows = formats.counted(comparison.test_rows, "test row")
    seeds = formats.counted(len(comparison.seeds), "seed")
    spread = "Mean ± standard deviation over " if len(comparison.seeds) > 1 else ""
    quality = (
        f"{spread}{seeds}, on {rows}. The gain in {_printable(comparison.objective)} "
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


def _quality(comparison: StrategyComparison) -> list[Column]:
    strategies = comparison.strategies
    metrics = dict.fromkeys(metric for each in strategies for metric in each.scores)
    scores = [
        _column(metric, (_spread(each.scores.get(metric), formats.score) for each in strategies))
        for metric in sorted(metrics, key=lambda metric: metric != comparison.objective)
    ]
    return [
        *scores,
        Column("Gain", [MISSING if s.gain is None else formats.signed(s.gain) for s in strategies]),
        Column(
            "95% interval",
            [formats.interval(s.interval) if s.interval else MISSING for s in strategies],
        ),
        Column("Verdict", [each.verdict or MISSING for each in strategies]),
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


def _column(heading: str, cells: Iterable[str]) -> Column:
    """A column that holds a user's names."""
    return Column(_printable(heading), [_printable(cell) for cell in cells])


def _printable(text: str) -> str:
    """Line breaks would end a Markdown table, and control characters would steer a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _markdown_line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_as_markdown, cells))} |"


def _as_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", text)
