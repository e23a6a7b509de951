"""The commands that need only a table: no model writes, and Ray does not start."""

import asyncio
import json
from argparse import Namespace
from statistics import fmean

from midas.cli.flags import data_flags
from midas.cli.output import aligned, printable, say
from midas.config.data import DataConfig
from midas.config.run import validated
from midas.data.loading import load_rows
from midas.errors import InputError
from midas.evaluators.scoring import load_predictions, score_cases
from midas.report.formats import counted
from midas.style.policy import Policy

_FEWEST_ROWS = 5


def policy(options: Namespace) -> int:
    given = data_flags(options)
    # Only the rule on language needs the input, so the references can stand in for it.
    if "input" not in given and isinstance(given.get("reference"), str):
        loaded = load_rows(_data(options, input=given["reference"]))
        say("Without --input, whether the language follows the input's is not looked at.")
        rows = [row.model_copy(update={"input": ""}) for row in loaded.rows]
    else:
        loaded = load_rows(_data(options))
        rows = loaded.rows
    _say_skipped(loaded.skipped)
    if len(rows) < _FEWEST_ROWS:
        raise InputError(f"{len(rows)} references show no rules: give at least {_FEWEST_ROWS}")
    if options.feedback:
        say("Comments are not listed here: in a run, a model turns them into rules.")
    print(printable(Policy.found_in(rows).to_markdown()), end="")
    return 0


def score(options: Namespace) -> int:
    metrics = options.metric or ["rouge1", "rouge2", "rougeL"]
    cases, skipped = load_predictions(_data(options), options.prediction, metrics)
    _say_skipped(skipped)
    scores = asyncio.run(score_cases(cases, metrics))
    means = {name: fmean(values) for name, values in scores.items()}
    table = aligned([[name, f"{mean:.2f}"] for name, mean in means.items()])
    print(json.dumps(means) if options.json else "\n".join(table))
    return 0


def _data(options: Namespace, **columns: str) -> DataConfig:
    return validated(DataConfig, {"path": options.data} | data_flags(options) | columns)


def _say_skipped(skipped: int) -> None:
    if skipped:
        say(f"Skipped {counted(skipped, 'row')} without an input or a reference.")
