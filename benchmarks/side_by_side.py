"""MIDAS's strategies and its peers on the same models, rows, seed prompt and budget.

    python -m benchmarks.side_by_side simulated
    python -m benchmarks.side_by_side real --data FOLDER

Finished runs are kept, so the same command resumes, and prints the tables again.
A system may carry settings: 'race:{"race": {"examples": false}}' or 'gepa:{"width": 1}'.
"""

import argparse
import asyncio
import json
import sys
from collections.abc import Awaitable, Callable, Sequence
from itertools import product
from pathlib import Path
from typing import Any, get_args

from benchmarks.backends import WORK_FOLDER, SimulatedModels
from benchmarks.contest.plot import write_plot
from benchmarks.contest.records import PEERS, Outcome
from benchmarks.contest.referee import Referee, Trial
from benchmarks.contest.standings import by_task, standings
from benchmarks.server import SLOTS, Server, add_real_options, add_simulated_options, real_models
from benchmarks.simulation import SimulatedTask
from benchmarks.tasks import REAL_TASKS, real_task, simulated_task
from midas.config.strategies import StrategyName
from midas.errors import MidasError, suggest

_SYSTEMS = ["race", "midas", "crispo", *PEERS]


async def _simulated(options: argparse.Namespace, referee: Referee) -> list[Outcome | None]:
    """Time counts here, so each run has a server, and so all its slots, to itself."""

    async def run(trial: Trial) -> Outcome:
        simulation = SimulatedTask(trial.seed, generator_seconds=options.latency)
        server = Server(SimulatedModels(simulation))
        async with server.listening() as url:
            return await referee.run(trial, simulated_task(simulation), server, url)

    trials = _trials(options, ["simulated"], models=f"simulated, {options.latency} s")
    return await _finish(trials, run, referee, options)


async def _real(options: argparse.Namespace, referee: Referee) -> list[Outcome | None]:
    """Runs share the models so that batches stay full, and are compared on tokens alone."""
    server = Server(real_models(options))
    trials = _trials(
        options,
        options.tasks,
        models=f"{options.generator}, {options.critic}",
        checkpoints=options.checkpoints,
        holdout_rows=options.holdout_rows,
    )
    async with server.listening() as url:

        async def run(trial: Trial) -> Outcome:
            return await referee.run(trial, real_task(trial.task, options.data), server, url)

        return await _finish(trials, run, referee, options)


def _trials(options: argparse.Namespace, tasks: Sequence[str], **shared: Any) -> list[Trial]:
    shared |= {"budget": options.tokens, "test_rows": options.test_rows}
    return [
        Trial(system=system, task=task, seed=seed, **shared)
        for seed, task, system in product(range(options.seeds), tasks, options.systems)
    ]


async def _finish(
    trials: Sequence[Trial],
    run: Callable[[Trial], Awaitable[Outcome]],
    referee: Referee,
    options: argparse.Namespace,
) -> list[Outcome | None]:
    """Each trial's outcome, kept or new; None for one that failed."""
    jobs = asyncio.Semaphore(options.jobs)

    async def finish(trial: Trial) -> Outcome | None:
        if trial.system.partition(":")[0] not in options.redo and (kept := referee.kept(trial)):
            return kept
        try:
            async with jobs:
                outcome = await run(trial)
        except MidasError as error:
            print(error, file=sys.stderr)
            return None
        score, tokens = outcome.final.score, outcome.usage.tokens
        print(f"{trial.name}: {score:.1f} after {tokens:,} tokens", file=sys.stderr)
        return outcome

    return await asyncio.gather(*map(finish, trials))


def _system(text: str) -> str:
    name, _, settings = text.partition(":")
    known = (*get_args(StrategyName), *PEERS)
    if name not in known:
        raise argparse.ArgumentTypeError(f"'{name}' is unknown; {suggest(name, known)}")
    return f"{name}:{json.dumps(json.loads(settings))}" if settings else name


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    tables = parser.add_subparsers(dest="table", required=True)
    simulated, real = (
        tables.add_parser(name, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
        for name in ("simulated", "real")
    )
    for table in (simulated, real):
        add = table.add_argument
        add("--systems", nargs="+", type=_system, default=_SYSTEMS, help="NAME or NAME:JSON")
        add("--seeds", type=int, help="how many")
        add("--tokens", type=int, help="each run's budget")
        add("--test-rows", type=int, help="on which the referee scores")
        add("--jobs", type=int, default=4, help="runs at a time")
        add("--redo", nargs="+", default=[], metavar="NAME", help="ignore these systems' kept runs")
        add("--work", type=Path, default=WORK_FOLDER, help="where runs and the plot are kept")
    add_simulated_options(simulated)
    simulated.set_defaults(run=_simulated, seeds=10, tokens=800_000, test_rows=300)
    add_real_options(real)
    add = real.add_argument
    add("--data", type=Path, required=True, help="the folder of public data")
    add("--tasks", nargs="+", choices=REAL_TASKS, default=list(REAL_TASKS))
    add("--checkpoints", nargs="*", type=float, default=[0.25, 0.5], help="shares of the budget")
    add("--holdout-rows", type=int, help="fewer suit a small budget, as `midas` reads them all")
    real.set_defaults(run=_real, seeds=1, tokens=120_000, test_rows=60)
    return parser


def _title(options: argparse.Namespace) -> str:
    if options.table == "real":
        models = f"Real models: generator {options.generator}, critic {options.critic}"
    else:
        models = f"Simulated models: {SLOTS} slots, {options.latency:g} s a generator call"
    return f"{models}.\nBudget {options.tokens:,} tokens; {options.test_rows} test rows."


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    outcomes = asyncio.run(options.run(options, Referee(options.work)))
    if fields := by_task(filter(None, outcomes)):
        print(_title(options), standings(fields, timed=options.table == "simulated"), sep="\n\n")
        plot = options.work / f"{options.table}.svg"
        write_plot(fields, _title(options), plot)
        print(f"Plot: {plot}", file=sys.stderr)
    return int(None in outcomes)


if __name__ == "__main__":
    sys.exit(main())
