"""MIDAS's strategies and its peers on the same models, rows, seed prompt and budget.

    python -m benchmarks.side_by_side simulated
    python -m benchmarks.side_by_side real --data FOLDER --generator MODEL \\
        --critic NAME --critic-url URL --critic-key-env VARIABLE
    python -m benchmarks.side_by_side table

Cost is the generator's tokens, plus the critic's times its price. Finished runs are kept, so the
same command resumes, and `table` prints the standings of every run in the work folder.
A system may carry settings: 'race:{"race": {"examples": false}}' or 'gepa:{"width": 1}'.
"""

import argparse
import asyncio
import json
import sys
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks.backends import WORK_FOLDER, SimulatedModels
from benchmarks.contest.contestant import GENERATOR_WINDOW
from benchmarks.contest.plot import write_plot
from benchmarks.contest.records import PEERS, CriticTerms, Outcome, Trial
from benchmarks.contest.referee import Referee
from benchmarks.contest.standings import by_task, standings
from benchmarks.server import SLOTS, Server, add_real_options, add_simulated_options, real_models
from benchmarks.simulation import VARIANTS, SimulatedTask
from benchmarks.tasks import REAL_TASKS, SHORT_TASKS, real_task, simulated_task
from midas.config.strategies import BUILT_IN
from midas.errors import InputError, MidasError, suggest

_SYSTEMS = ["race", "midas", "crispo", *PEERS]
_EMBEDDED_CRITIC = CriticTerms(context_window=GENERATOR_WINDOW, max_tokens=400)
_STRONG_CRITIC = CriticTerms(price=20)


async def _simulated(options: argparse.Namespace, referee: Referee) -> list[Outcome | None]:
    """Time counts here, so each run has a server, and so all its slots, to itself."""

    async def run(trial: Trial) -> Outcome:
        simulation = SimulatedTask(
            trial.seed, variant=trial.task, generator_seconds=options.latency
        )
        server = Server(SimulatedModels(simulation))
        async with server.listening() as url:
            return await referee.run(trial, simulated_task(simulation), server, url)

    models = f"Simulated models: {SLOTS} slots, {options.latency:g} s a generator call"
    trials = _trials(options, CriticTerms(), models=models, timed=True)
    return await _finish(trials, run, referee, options)


async def _real(options: argparse.Namespace, referee: Referee) -> list[Outcome | None]:
    """Runs share the models so that batches stay full, and are compared on cost alone."""
    server = Server(real_models(options))
    models = f"Real models: generator {options.generator}, critic {options.critic}"
    critic = _STRONG_CRITIC if options.critic_url else _EMBEDDED_CRITIC
    trials = _trials(options, critic, models=models)
    async with server.listening() as url:

        async def run(trial: Trial) -> Outcome:
            return await referee.run(trial, real_task(trial.task, options.data), server, url)

        return await _finish(trials, run, referee, options)


async def _kept(options: argparse.Namespace, referee: Referee) -> list[Outcome | None]:
    if not (outcomes := referee.outcomes()):
        raise InputError(f"{options.work} holds no finished run")
    return list(outcomes)


def _trials(options: argparse.Namespace, critic: CriticTerms, **shared: Any) -> list[Trial]:
    given = {name: getattr(options, f"critic_{name}") for name in CriticTerms.model_fields}
    terms = critic.model_copy(update={name: value for name, value in given.items() if value})
    shared |= {"budget": options.cost, "rows": options.rows, "test_rows": options.test_rows}
    seeds = range(options.seeds) if options.seed is None else [options.seed]
    return [
        Trial(system=system, task=task, seed=seed, critic=terms, **shared)
        for seed, task, system in product(seeds, options.tasks, options.systems)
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
        if trial.system_name in options.redo:
            referee.discard(trial)
        if kept := referee.kept(trial):
            return kept
        try:
            async with jobs:
                outcome = await run(trial)
        except MidasError as error:
            print(error, file=sys.stderr)
            return None
        score, cost = outcome.final.score, outcome.usage.cost
        print(f"{trial.name}: {score:.1f} at a cost of {cost:,.0f}", file=sys.stderr)
        return outcome

    return await asyncio.gather(*map(finish, trials))


def _system(text: str) -> str:
    name, _, settings = text.partition(":")
    known = (*BUILT_IN, *PEERS)
    if name not in known:
        raise argparse.ArgumentTypeError(f"'{name}' is unknown; {suggest(name, known)}")
    return f"{name}:{json.dumps(json.loads(settings))}" if settings else name


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    tables = parser.add_subparsers(dest="table", required=True)
    simulated, real, kept = (
        tables.add_parser(name, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
        for name in ("simulated", "real", "table")
    )
    parser.set_defaults(checkpoints=None, generator="")
    for table in (simulated, real, kept):
        add = table.add_argument
        add("--work", type=Path, default=WORK_FOLDER, help="where runs and the plot are kept")
    for table in (simulated, real):
        add = table.add_argument
        add("--systems", nargs="+", type=_system, help="NAME or NAME:JSON")
        add("--seeds", type=int, help="how many")
        add("--seed", type=int, help="this one alone")
        add("--cost", type=int, help="each run's budget, in generator tokens")
        add("--critic-price", type=float, help="in generator tokens: 20 with a URL, otherwise 1")
        add("--critic-context-window", type=int, help="200,000, or 8,192 if embedded")
        add("--critic-max-tokens", type=int, help="4,000, or 400 if embedded")
        add("--rows", type=int, help="the most to learn from")
        add("--test-rows", type=int, help="on which the referee scores")
        add("--jobs", type=int, default=4, help="runs at a time")
        add("--redo", nargs="+", default=[], metavar="NAME", help="delete these systems' kept runs")
    add_simulated_options(simulated)
    simulated.add_argument("--tasks", nargs="+", choices=VARIANTS, default=["clear"])
    simulated.set_defaults(
        run=_simulated, systems=_SYSTEMS, seeds=10, cost=800_000, rows=700, test_rows=300
    )
    add_real_options(real)
    add = real.add_argument
    add("--data", type=Path, required=True, help="the folder of public data")
    add("--tasks", nargs="+", choices=REAL_TASKS, default=SHORT_TASKS)
    add("--checkpoints", nargs="*", type=float, default=[], help="shares to score, besides half")
    real.set_defaults(
        run=_real, systems=["race", "gepa", "mipro"], seeds=1, cost=400_000, rows=300, test_rows=80
    )
    kept.set_defaults(run=_kept)
    return parser


def _title(trial: Trial) -> str:
    """All that runs must share to stand in one table."""
    critic = trial.critic
    return (
        f"{trial.models}.\nThe critic costs {critic.price:g} a token, reads "
        f"{critic.context_window:,} and writes {critic.max_tokens:,}. "
        f"Up to {trial.rows} rows to learn from; {trial.test_rows} test rows."
    )


def _print_tables(outcomes: Iterable[Outcome], plots: Path) -> None:
    contests: dict[str, list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        contests[_title(outcome.trial)].append(outcome)
    for number, (title, runs) in enumerate(contests.items(), 1):
        fields = by_task(runs)
        print(title, standings(fields, timed=runs[0].trial.timed), sep="\n\n", end="\n\n")
        plot = Path(f"{plots}-{number}.svg" if number > 1 else f"{plots}.svg")
        write_plot(fields, title, plot)
        print(f"Plot: {plot}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    referee = Referee(options.work, options.checkpoints, options.generator)
    try:
        outcomes = asyncio.run(options.run(options, referee))
    except InputError as error:
        parser.error(str(error))
    _print_tables(filter(None, outcomes), options.work / options.table)
    return int(None in outcomes)


if __name__ == "__main__":
    sys.exit(main())
