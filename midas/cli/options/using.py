"""The flags of the commands that put a run's prompt to work."""

from argparse import ArgumentParser, ArgumentTypeError
from contextlib import suppress
from pathlib import Path

from midas.cli.options.common import (
    COLUMNS,
    Command,
    add_budget,
    add_data,
    add_input,
    add_json,
    add_metrics,
    add_model,
    add_run,
    template,
)


def _threshold(text: str) -> float:
    # No score is under NaN, so it would pass everything.
    with suppress(ValueError):
        if 0 <= float(text) <= 100:
            return float(text)
    raise ArgumentTypeError("give a score from 0 to 100")


def _apply(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--out",
        metavar="FILE",
        type=Path,
        required=True,
        help=".csv .tsv .xlsx .jsonl .json .parquet",
    )
    add("--repair", action="store_true", help="ask once more where an output breaks a house rule")
    add("--overwrite", action="store_true", help="replace FILE if it exists")


def _evaluate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--prompt", metavar="T", type=template, help="score this instead of the winner")
    add_metrics(parser, "instead of the run's own")
    add("--by", metavar="COL", help="break the scores down by a column")
    add(
        "--fail-under", metavar="X", type=_threshold, help="exit with 1 if the first score is lower"
    )
    add("--include-learned", action="store_true", help="also score rows that the run learned from")


COMMANDS: dict[str, Command] = {
    "apply": (
        "Write the winning prompt's output for every row, into a new column.",
        "using.apply",
        (add_run, add_data, add_input, _apply, add_model, add_budget),
        "runs/subject new.xlsx --out done.xlsx --repair",
    ),
    "evaluate": (
        "Score a run's prompt, or one given as text, on other data or another model.",
        "using.evaluate",
        (add_run, *COLUMNS, _evaluate, add_model, add_budget, add_json),
        "runs/subject march.csv --by language --fail-under 35",
    ),
}
