"""`midas compare`."""

import shlex
import sys
from argparse import Namespace

from midas.cli.display import Display
from midas.cli.flags import config_from
from midas.cli.output import say
from midas.cli.searching import show_progress
from midas.comparison.strategies import check_comparison
from midas.comparison.strategies import compare as compare_strategies
from midas.errors import RunError
from midas.store.folder import new_folder


def compare(options: Namespace) -> int:
    from rich.console import Console

    from midas.comparison.tables import comparison_table

    config = config_from(options)
    strategies = [name for listed in options.strategies for name in listed.split(",")]
    check_comparison(config, strategies, options.seeds)
    config.out = config.out or new_folder("compare-")
    with Display() as display:
        try:
            comparison = compare_strategies(
                config,
                strategies,
                options.seeds,
                on_progress=lambda run, progress: show_progress(display, progress, f"{run}, "),
            )
        except (RunError, KeyboardInterrupt) as stop:
            stop.add_note(f"To go on: the same command with --out {shlex.quote(str(config.out))}")
            raise
    say(f"The tables are in {config.out}: compare.html, compare.md and compare.json.")
    if options.json:
        print(comparison.model_dump_json(indent=2))
    else:
        # A pipe counts as 80 columns, which would fold the figures of many strategies.
        Console(width=None if sys.stdout.isatty() else 1000).print(comparison_table(comparison))
    return 0
