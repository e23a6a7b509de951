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


def _threshold(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    # No score is under NaN, so it would pass everything.
    with suppress(ValueError):
        if 0 <= float(value) <= 100:
            return name.strip(), float(value)
    raise ArgumentTypeError("give a score from 0 to 100, alone or as in rouge1=35")


def _add_table_out(parser: ArgumentParser, holding: str, *, required: bool) -> None:
    add = parser.add_argument
    explained = f"{holding}: .csv .tsv .xlsx .jsonl .json .parquet"
    add("--out", metavar="FILE", type=Path, required=required, help=explained)
    add("--overwrite", action="store_true", help="replace FILE if it exists")


def _apply(parser: ArgumentParser) -> None:
    _add_table_out(parser, "the table with its outputs", required=True)
    explained = "ask once more where an output breaks a house rule"
    parser.add_argument("--repair", action="store_true", help=explained)


def _evaluate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--prompt", metavar="T", type=template, help="a text or a file to score, not the winner")
    add(
        "--against",
        metavar="OTHER",
        type=template,
        help="a run, a prompt or a model to compare with; exit with 1 if worse than it",
    )
    add_metrics(parser, "instead of the run's own")
    add(
        "--fail-under",
        metavar="[NAME=]X",
        type=_threshold,
        action="append",
        default=[],
        help="exit with 1 if that metric or field, or else the first score, is lower; repeatable",
    )
    add("--by", metavar="COL", help="break the scores down by a column")
    add("--include-learned", action="store_true", help="also score rows that the run learned from")
    _add_table_out(parser, "each row's output and scores", required=False)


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
        "runs/subject march.csv --against runs/old --fail-under rouge1=35",
    ),
}
