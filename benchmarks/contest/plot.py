"""The plot of test score against cost: a panel for each task, a line for each system."""

from collections.abc import Mapping
from math import ceil
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.contest.standings import CHALLENGER, Field, mean_curve, objective_of

_MOST_COLUMNS = 2
_COST = "Cost (thousands of generator tokens)"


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
        axes.set(title=task, xlabel=_COST, ylabel=f"Mean test {objective_of(field)}")
        axes.grid(alpha=0.3)
        for system, runs in field.items():
            curve = mean_curve(runs.values())
            (lines[system],) = axes.step(
                [spent / 1000 for spent in curve],
                list(curve.values()),
                where="post",
                color=f"C{systems.index(system)}",
                linewidth=2.5 if system == CHALLENGER else 1.3,
            )
    figure.legend(list(lines.values()), list(lines), loc="outside right center", frameon=False)
    # Text stays text, and the same figures give the same file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "midas"}):
        figure.savefig(path, format="svg", metadata={"Date": None})
