"""The flags of the commands that search for a prompt."""

from argparse import ArgumentParser
from pathlib import Path

from midas.cli.options.common import (
    Command,
    add_budget,
    add_json,
    add_metrics,
    add_out,
    add_run,
    add_task,
)


def _optimize(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--strategy",
        metavar="NAME",
        help="race, midas, crispo, opro, zera, zero-shot, few-shot, module:name",
    )
    add(
        "--from",
        dest="start_from",
        metavar="RUN",
        type=Path,
        help="start from its winner and rules",
    )
    add("--add", metavar="FILE", type=Path, help="with --from: a reviewed table that `apply` wrote")
    add("--dry-run", action="store_true", help="estimate the cost without calling a model")


def _resume(parser: ArgumentParser) -> None:
    explained = "the run's config with other endpoints, keys, limits or data paths"
    parser.add_argument("--config", metavar="FILE", type=Path, help=explained)


def _suffix(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_metrics(parser, "to raise", required=True)
    add("--iterations", metavar="N", type=int, help="default: 20")
    add("--full", action="store_true", help="tune the whole prompt too, as the paper's baseline")


COMMANDS: dict[str, Command] = {
    "demo": (
        "Optimise on the bundled sample with the embedded model. No key, no server.",
        "searching.demo",
        (add_out, add_json),
        "--out runs/demo",
    ),
    "optimize": (
        "Find the prompt that reproduces the references, and test it on unseen rows.",
        "searching.optimize",
        (add_task, _optimize),
        "tickets.csv --input body --reference 'Subject: {subject}' --out runs/subject",
    ),
    "resume": (
        "Go on with a run that was stopped, or give a finished one more budget.",
        "searching.resume",
        (add_run, add_budget, _resume, add_json),
        "runs/subject --calls 5000",
    ),
    "suffix": (
        "Tune a postscript to a finished run's prompt for further metrics, in a new run.",
        "searching.suffix",
        (add_run, _suffix, add_budget, add_out, add_json),
        "runs/subject --metric faithfulness --out runs/faithful",
    ),
}
