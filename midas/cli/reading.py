"""The commands that read a run and call no model."""

import json
import shlex
import sys
from argparse import Namespace

from midas.cli.flags import data_arguments, data_flags
from midas.cli.output import printable, say
from midas.deploy.export import export_run
from midas.deploy.new_data import check_style, read_like
from midas.store.folder import StoredRun, write_report
from midas.style.drift import Drift


def export(options: Namespace) -> int:
    run = StoredRun(options.run)
    exported = export_run(run, options.format, without_examples=options.without_examples)
    print(printable(exported.text) if sys.stdout.isatty() else exported.text)
    for note in exported.notes:
        say(note)
    return 0


def report(options: Namespace) -> int:
    run = StoredRun(options.run)
    print(write_report(run.folder, run.detail))
    return 0


def check(options: Namespace) -> int:
    run = StoredRun(options.run)
    drift = check_style(run, read_like(run, options.data, **data_flags(options)))
    as_json = {"drifted": drift.drifted} | drift.model_dump(mode="json")
    print(json.dumps(as_json, indent=2) if options.json else _describe(drift))
    if drift.drifted:
        again = ["midas", "optimize", str(options.data), "--from", str(options.run)]
        say(f"To follow the new style: {shlex.join(again + data_arguments(options))}")
    return int(drift.drifted)


def _describe(drift: Drift) -> str:
    lines = ["The house style has drifted." if drift.drifted else "The run's rules still hold."]
    lines += [
        f"No longer holds ({each.old_support:.0%} → {each.new_support:.0%}): {each.rule.written}"
        for each in drift.broken
    ]
    lines += [f"New ({rule.support:.0%}): {rule.written}" for rule in drift.new]
    return printable("\n".join(lines))
