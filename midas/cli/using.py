"""The commands that put a run's prompt to work."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from midas.cli.display import Display
from midas.cli.evaluations import describe
from midas.cli.flags import budget_flags, data_flags, model_flags
from midas.cli.output import say
from midas.deploy.apply import Applied
from midas.deploy.batch import BatchProgress, Report
from midas.deploy.evaluation import Evaluation
from midas.deploy.run import Run
from midas.report.formats import counted

_GOES_ON = "The same command goes on, and pays for nothing twice"


def apply(options: Namespace) -> int:
    run = _open(options)
    with _watching("apply") as show:
        done = run.apply(
            run.data(options.data, **data_flags(options)),
            options.out,
            repair=options.repair,
            overwrite=options.overwrite,
            on_progress=show,
        )
    rows = counted(done.rows, "row")
    print(f"Wrote {rows} to {options.out}, column '{done.columns[0]}'. Spent: {done.usage}.")
    _say_remarks(done, options.out)
    _say_how_it_ended(done)
    return int(bool(done.failed or done.stopped_because))


def evaluate(options: Namespace) -> int:
    run = _open(options)
    with _watching("evaluate") as show:
        found = run.evaluate(
            run.data(options.data, **data_flags(options)),
            prompt=options.prompt,
            against=options.against,
            metrics=options.metric,
            # Sorted, so that the highest of a name's thresholds holds.
            fail_under=dict(sorted(options.fail_under)),
            by=options.by,
            include_learned=options.include_learned,
            out=options.out,
            overwrite=options.overwrite,
            on_progress=show,
        )
    print(found.model_dump_json(indent=2) if options.json else describe(found))
    for note in found.notes:
        say(note)
    _say_left_out(found, include_learned=options.include_learned)
    how = " with the failed rows as 0" * bool(found.failed_rows)
    for each in found.shortfalls:
        say(f"{each.name} is {each.score:.2f}{how}, under {each.threshold:g}.")
    _say_how_it_ended(found)
    return int(not found.passed)


def _open(options: Namespace) -> Run:
    ray = {"address": options.ray_address} if options.ray_address else None
    run = Run(options.run, model=model_flags(options), budget=budget_flags(options), ray=ray)
    if not run.result.finished:
        say(run.result.summary)
    return run


@contextmanager
def _watching(stage: str) -> Iterator[Report]:
    def show(progress: BatchProgress) -> None:
        rows = f"{progress.rows:,} of {progress.total:,} rows"
        doing = progress.waiting or progress.usage
        display.show(stage, f"{rows}, {progress.failed:,} failed, {doing}")

    try:
        with Display() as display:
            yield show
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(_GOES_ON)
        raise


def _say_remarks(done: Applied, out: Path) -> None:
    _, broken, error = done.columns
    if done.breaking_rules:
        say(f"{counted(done.breaking_rules, 'output')} broke a house rule: see '{broken}'.")
    if done.carried_over:
        say(f"{counted(done.carried_over, 'output')} copied a name or number from an example.")
    if done.guarded_cells:
        say(
            f"{counted(done.guarded_cells, 'cell')} in {out} got a leading ', or a spreadsheet "
            "would read a formula. MIDAS reads them back exactly; other formats need no guard."
        )
    if done.failed:
        say(f"{counted(done.failed, 'row')} failed: see '{error}'.")


def _say_how_it_ended(done: Applied | Evaluation) -> None:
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
