"""The flags of the commands that need only a table."""

from argparse import ArgumentParser
from pathlib import Path

from midas.cli.options.common import COLUMNS, Command, add_json, add_metrics


def _init(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", metavar="FILE", type=Path, default=Path("midas.yaml"), help="default: midas.yaml"
    )
    parser.add_argument("--prompt", metavar="FILE", type=Path, help="the prompt that you use today")
    parser.add_argument("--no-reference", action="store_true", help="the table has inputs only")


def _policy(parser: ArgumentParser) -> None:
    parser.add_argument("--feedback", metavar="COL", help="reviewers' comments")


def _score(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--prediction", metavar="COL", required=True, help="the outputs to score")
    add_metrics(parser, "default: rouge1, rouge2 and rougeL")


COMMANDS: dict[str, Command] = {
    "init": (
        "Write a commented config from a file's columns.",
        "init.init",
        (*COLUMNS, _init),
        "tickets.csv",
    ),
    "policy": (
        "Print the house rules found in the references.",
        "measuring.policy",
        (*COLUMNS, _policy),
        "tickets.csv --input body --reference 'Subject: {subject}'",
    ),
    "score": (
        "Score a column of outputs against references. No model writes anything.",
        "measuring.score",
        (*COLUMNS, _score, add_json),
        "done.csv --prediction output --reference subject --metric rouge1 --json",
    ),
}
