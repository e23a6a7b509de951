"""The commands that use a run."""

import json
from argparse import Namespace
from functools import partial

from midas.cli.display import Display, aligned, printable, say
from midas.cli.flags import budget_flags, data_flags, model_flags
from midas.orchestrator.batch import BatchProgress
from midas.orchestrator.run import Run
from midas.orchestrator.validation import Evaluation, Scored


def apply(options: Namespace) -> int:
    run = _run(options)
    data = run.data(options.data, **data_flags(options))
    try:
        with Display() as display:
            report = partial(_show, display, "apply")
            done = run.apply(data, options.out, repair=options.repair, on_progress=report)
    except KeyboardInterrupt as interrupt:
        interrupt.add_note("The same command goes on, and pays for nothing twice")
        raise
    output, broken, error = done.columns
    print(f"Wrote {done.rows:,} rows to {options.out}, column '{output}'. Spent: {done.usage}.")
    if done.breaking_rules:
        say(f"{done.breaking_rules:,} outputs break a house rule; see the column '{broken}'.")
    if done.stopped_because:
        say(f"Stopped early: {done.stopped_because}. Put that right, and the same command goes on.")
    if done.failed:
        say(f"{done.failed:,} rows failed; the column '{error}' says why.")
    return int(bool(done.failed))


def evaluate(options: Namespace) -> int:
    run = _run(options)
    with Display() as display:
        found = run.evaluate(
            run.data(options.data, **data_flags(options)),
            prompt=options.prompt,
            metrics=options.metric,
            by=options.by,
            on_progress=partial(_show, display, "evaluate"),
        )
    print(found.model_dump_json(indent=2) if options.json else _describe(found))
    left_out = {
        "that the run learned from": found.learned_rows,
        "without an input or a reference": found.skipped_rows,
        "whose calls failed": found.failed_rows,
    }
    for reason, rows in left_out.items():
        if rows:
            say(f"Left out {rows:,} rows {reason}.")
    if found.stopped_because:
        say(f"Stopped after {found.rows:,} rows: {found.stopped_because}.")
        return 1
    score = found.scores[found.objective]
    if options.fail_under is not None and score < options.fail_under:
        say(f"{found.objective} is {score:.2f}, under {options.fail_under:g}.")
        return 1
    return 0


def export(options: Namespace) -> int:
    exported = Run(options.run).export(options.format, without_examples=options.without_examples)
    print(exported.text)
    for note in exported.notes:
        say(note)
    return 0


def report(options: Namespace) -> int:
    print(Run(options.run).report())
    return 0


def check(options: Namespace) -> int:
    run = Run(options.run)
    drift = run.check(run.data(options.data, **data_flags(options)))
    lines = ["The house style has drifted." if drift.drifted else "The run's rules still hold."]
    lines += [
        f"No longer holds ({each.old_support:.0%} → {each.new_support:.0%}): {each.rule.written}"
        for each in drift.broken
    ]
    lines += [f"New ({rule.support:.0%}): {rule.written}" for rule in drift.new]
    as_json = {"drifted": drift.drifted} | drift.model_dump(mode="json")
    print(json.dumps(as_json, indent=2) if options.json else printable("\n".join(lines)))
    return int(drift.drifted)


def _run(options: Namespace) -> Run:
    ray = {"address": options.ray_address} if options.ray_address else None
    return Run(options.run, model=model_flags(options), budget=budget_flags(options), ray=ray)


def _show(display: Display, stage: str, progress: BatchProgress) -> None:
    display.show(stage, f"{progress.rows:,} rows, {progress.failed:,} failed, {progress.usage}")


def _describe(found: Evaluation) -> str:
    def line(label: str, scored: Scored) -> list[str]:
        cells = (
            f"{scored.scores[name]:.1f} ({low:.1f}–{high:.1f})"
            for name, (low, high) in scored.intervals.items()
        )
        return [" ".join(label.split())[:40], f"{scored.rows:,}", *cells]

    groups = (line(name, scored) for name, scored in found.groups.items())
    table = [["", "rows", *found.scores], line("all", found), *groups]
    footer = f"Means with 95% intervals. Spent: {found.usage}."
    return printable("\n".join([*aligned(table), footer]))
