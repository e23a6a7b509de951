"""`midas compare`."""

import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import yaml

from midas.cli.display import Display
from midas.cli.flags import config_from
from midas.cli.output import say
from midas.cli.searching import show_progress
from midas.comparison.models import compare_models
from midas.comparison.results import ModelComparison, StrategyComparison
from midas.comparison.strategies import by_name
from midas.comparison.strategies import compare as compare_strategies
from midas.config.run import Config
from midas.errors import InputError, MidasError
from midas.store.folder import new_folder

_Job = Callable[..., StrategyComparison | ModelComparison]


def compare(options: Namespace) -> int:
    from rich.console import Console

    from midas.comparison.documents import for_terminal

    config = config_from(options)
    strategies = [name for listed in options.strategies or () for name in listed]
    given_folder = config.out
    config.out = folder = given_folder or new_folder("compare-")
    with Display() as display:
        try:
            job = (_of_models if options.models else _of_strategies)(config, strategies, options)
            comparison = job(
                on_progress=lambda run, progress: show_progress(display, progress, f"{run}, ")
            )
        except (MidasError, KeyboardInterrupt) as stop:
            if any(folder.glob("*/")):
                stop.add_note(f"To go on: the same command with --out {shlex.quote(str(folder))}")
            elif not given_folder:
                with suppress(OSError):
                    os.removedirs(folder)
            raise
    say(f"The tables are in {folder}: compare.html, compare.md and compare.json.")
    if options.json:
        print(comparison.model_dump_json(indent=2))
    else:
        # A pipe counts as 80 columns, which would fold the figures of many strategies.
        Console(width=None if sys.stdout.isatty() else 1000).print(for_terminal(comparison))
    return 0


def _of_strategies(config: Config, strategies: list[str], options: Namespace) -> _Job:
    if options.margin is not None:
        raise InputError("--margin goes with --models")
    seeds = 3 if options.seeds is None else options.seeds
    return partial(compare_strategies, config, strategies or ["midas", "race"], seeds)


def _of_models(config: Config, strategies: list[str], options: Namespace) -> _Job:
    if len(strategies) > 1 or options.seeds not in (None, 1):
        raise InputError(
            "--models compares one run of each model: give one strategy, and no --seeds"
        )
    if strategies:
        by_name(config, strategies)
        config = config.model_copy(update={"strategy": strategies[0]})
    in_use = config.models.of("generator").model
    prices = {model or in_use: price for model, price in options.prices or ()}
    models = [model for text in options.models for model in _models_in(text)]
    return partial(compare_models, config, models, margin=options.margin, prices=prices)


def _models_in(text: str) -> list[Any]:
    if not text.startswith("{"):
        return text.split(",")
    try:
        return [yaml.safe_load(text)]
    except yaml.YAMLError:
        raise InputError(
            "--models: give settings as in '{model: openai/small, api_base: URL}'"
        ) from None
