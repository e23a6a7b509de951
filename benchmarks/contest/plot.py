"""The plot of test score against tokens: a panel for each task, a line for each system."""

from collections.abc import Mapping
from math import ceil
from pathlib import Path
from statistics import fmean

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.contest.records import Outcome
from benchmarks.contest.standings import CHALLENGER, Field, Runs

_MOST_COLUMNS = 2


def mean_curve(runs: Runs) -> tuple[list[int], list[float]]:
    """The token counts at which any run changed its incumbent, and the mean score from there."""
    changes = {point.usage.tokens for run in runs.values() for point in run.points}
    tokens = sorted(changes | {max(run.usage.tokens for run in runs.values())})
    return tokens, [fmean(_score_at(run, spent) for run in runs.values()) for spent in tokens]


def write_plot(fields: Mapping[str, Field], title: str, path: Path) -> None:
    """Write the plot as SVG."""
    columns = min(len(fields), _MOST_COLUMNS)
    rows = ceil(len(fields) / columns)
    figure = Figure(figsize=(4 + 3.5 * columns, 1 + 3 * rows), layout="constrained")
    figure.suptitle(title, fontsize="small")
    systems = list(dict.fromkeys(system for field in fields.values() for system in field))
    lines = {}
    for index, (task, field) in enumerate(fields.items(), 1):
        axes = figure.add_subplot(rows, columns, index)
        axes.set(title=task, xlabel="Tokens spent (thousands)", ylabel="Mean test ROUGE-1")
        axes.grid(alpha=0.3)
        for system, runs in field.items():
            tokens, scores = mean_curve(runs)
            (lines[system],) = axes.step(
                [spent / 1000 for spent in tokens],
                scores,
                where="post",
                color=f"C{systems.index(system)}",
                linewidth=2.5 if system == CHALLENGER else 1.3,
            )
    figure.legend(list(lines.values()), list(lines), loc="outside right center", frameon=False)
    # Text stays text, and the same figures give the same file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "midas"}):
        figure.savefig(path, format="svg", metadata={"Date": None})


def _score_at(run: Outcome, tokens: int) -> float:
    return [point for point in run.points if point.usage.tokens <= tokens][-1].score
