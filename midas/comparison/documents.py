"""A comparison for a terminal, as Markdown and as a page."""

import re
from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from midas.comparison.chart import CostChart
from midas.comparison.results import ModelComparison, StrategyComparison
from midas.comparison.tables import blocks_of
from midas.report.charts import gain_axis
from midas.report.page import render_page
from midas.store.folder import write_text

# An underscore between two letters, as in exact_match, has no meaning in Markdown.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def write_documents(folder: Path, comparison: StrategyComparison | ModelComparison) -> None:
    write_text(folder / "compare.json", comparison.model_dump_json(indent=2) + "\n")
    write_text(folder / "compare.md", as_markdown(comparison))
    write_text(folder / "compare.html", as_page(comparison))


def as_markdown(comparison: StrategyComparison | ModelComparison) -> str:
    paragraphs = [_escaped(comparison.summary)]
    for block in blocks_of(comparison):
        alignment = "|:--|" + "--:|" * (len(block.columns) - 1)
        lines = [_markdown_line(block.headings), alignment, *map(_markdown_line, block.lines)]
        paragraphs += ["\n".join(lines), _escaped(block.note)]
    return "\n\n".join([*paragraphs, *map(_escaped, comparison.notes)]) + "\n"


def for_terminal(comparison: StrategyComparison | ModelComparison) -> Group:
    blocks = blocks_of(comparison)
    table = Table(box=box.HORIZONTALS, padding=(0, 0, 0, 1), pad_edge=False)
    if isinstance(comparison, ModelComparison):
        headings, sections = blocks[0].headings, [blocks[0].lines]
    else:
        # A line for each measure: across, so many would not fit.
        headings = ["", *blocks[0].columns[0].cells]
        sections = [[(name, *cells) for name, cells in block.columns[1:]] for block in blocks]
    for position, heading in enumerate(headings):
        table.add_column(_text(heading), justify="right" if position else "left", overflow="fold")
    for lines in sections:
        for line in lines:
            table.add_row(*map(_text, line))
        table.add_section()
    notes = [*(block.note for block in blocks), *comparison.notes]
    return Group(table, *map(_text, [*notes, "", comparison.summary]))


def as_page(comparison: StrategyComparison | ModelComparison) -> str:
    """One HTML file that loads nothing, and links to each run's report."""
    shown = {"comparison": comparison, "blocks": blocks_of(comparison)}
    if isinstance(comparison, ModelComparison):
        return render_page("comparison/models.html", chart=CostChart.of(comparison), **shown)
    axis = gain_axis([each.interval for each in comparison.strategies if each.interval])
    return render_page("comparison/strategies.html", axis=axis, **shown)


def _printable(text: str) -> str:
    """Line breaks would end a Markdown table, and control characters would steer a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _text(text: str) -> Text:
    return Text(_printable(text))


def _markdown_line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |"


def _escaped(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", _printable(text))
