"""The commands that put a run's prompt to work."""

from argparse import Namespace
from functools import partial
from pathlib import Path

from midas.cli.display import Display
from midas.cli.flags import budget_flags, data_flags, model_flags
from midas.cli.output import aligned, printable, say
from midas.deploy.apply import Applied
from midas.deploy.batch import BatchProgress
from midas.deploy.evaluate import Evaluation, Scored
from midas.deploy.run import Run
from midas.report.formats import counted

_GOES_ON = "The same command goes on, and pays for nothing twice"


def apply(options: Namespace) -> int:
    run = _open(options)
    try:
        with Display() as display:
            done = run.apply(
                run.data(options.data, **data_flags(options)),
                options.out,
                repair=options.repair,
                overwrite=options.overwrite,
                on_progress=partial(_show, display, "apply"),
            )
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(_GOES_ON)
        raise
    rows = counted(done.rows, "row")
    print(f"Wrote {rows} to {options.out}, column '{done.columns[0]}'. Spent: {done.usage}.")
    _say_remarks(done, options.out)
    return int(bool(done.failed or done.stopped_because))


def evaluate(options: Namespace) -> int:
    run = _open(options)
    with Display() as display:
        found = run.evaluate(
            run.data(options.data, **data_flags(options)),
            prompt=options.prompt,
            metrics=options.metric,
            by=options.by,
            include_learned=options.include_learned,
            on_progress=partial(_show, display, "evaluate"),
        )
    print(found.model_dump_json(indent=2) if options.json else _describe(found))
    _say_left_out(found, include_learned=options.include_learned)
    if found.stopped_because:
        say(f"Stopped early: {found.stopped_because}.")
        return 1
    if options.fail_under is not None and found.strict_score < options.fail_under:
        how = " with the failed rows as 0" * bool(found.failed_rows)
        say(f"{found.objective} is {found.strict_score:.2f}{how}, under {options.fail_under:g}.")
        return 1
    return 0


def _open(options: Namespace) -> Run:
    ray = {"address": options.ray_address} if options.ray_address else None
    run = Run(options.run, model=model_flags(options), budget=budget_flags(options), ray=ray)
    if not run.result.finished:
        say(run.result.summary)
    return run


def _show(display: Display, stage: str, progress: BatchProgress) -> None:
    rows = f"{progress.rows:,} of {progress.total:,} rows"
    display.show(stage, f"{rows}, {progress.failed:,} failed, {progress.usage}")


def _say_remarks(done: Applied, out: Path) -> None:
    _, broken, error = done.columns
    if done.breaking_rules:
        say(f"{counted(done.breaking_rules, 'output')} broke a house rule: see '{broken}'.")
    if done.guarded_cells:
        say(
            f"{counted(done.guarded_cells, 'cell')} in {out} got a leading ', or a spreadsheet "
            "would read a formula. Excel, JSON and Parquet files hold the exact text."
        )
    if done.failed:
        say(f"{counted(done.failed, 'row')} failed: see '{error}'.")
    if done.stopped_because:
        say(f"Stopped early: {done.stopped_because}.")
    if done.resumable:
        say(f"{_GOES_ON}. A cap counts the earlier attempts too.")


def _say_left_out(found: Evaluation, *, include_learned: bool) -> None:
    if include_learned and found.learned_rows:
        say(f"The run learned from {found.learned_rows:,} of these rows, which flatter its prompt.")
    left_out = {
        "that the run learned from": found.learned_rows * (not include_learned),
        "without an input or a reference": found.skipped_rows,
        "that got no score": found.failed_rows,
    }
    for reason, rows in left_out.items():
        if rows:
            say(f"Left out {counted(rows, 'row')} {reason}.")


def _describe(found: Evaluation) -> str:
    def line(label: str, scored: Scored, metric: str) -> list[str]:
        low, high = scored.intervals[metric]
        figures = [f"{scored.rows:,}", f"{scored.scores[metric]:.1f}", f"{low:.1f} to {high:.1f}"]
        return [" ".join(label.split())[:40], *figures]

    header = ["rows", "mean", "95% interval"]
    table = [["", *header], *(line(metric, found, metric) for metric in found.scores)]
    if found.groups:
        table += [[""] * 4, [f"{found.objective} for", *header]]
        table += [line(name, scored, found.objective) for name, scored in found.groups.items()]
    return printable("\n".join([*map(str.rstrip, aligned(table)), "", f"Spent: {found.usage}"]))
