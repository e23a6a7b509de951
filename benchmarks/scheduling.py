"""`race` at half of GEPA's tokens and half of its time, on each simulated task.

    python -m benchmarks.scheduling

Both run in this process on a simulated clock, with the same slots, and are scored without noise.
This checks scheduling, and shows nothing about any model.
"""

import argparse
import asyncio
import io
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from math import ceil
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmarks.backends import Call, SimulatedModels
from benchmarks.contest.contestant import run_strategy
from benchmarks.contest.records import PEERS, Assignment, CriticTerms, Trial, Usage
from benchmarks.contest.session import Session
from benchmarks.contest.standings import estimate, markdown
from benchmarks.offline import SimulatedGateway, backend_with, run_skipping_waits
from benchmarks.server import SLOTS, Meter
from benchmarks.simulation import SEED_PROMPT, VARIANTS, SimulatedTask
from benchmarks.tasks import Messages, simulated_task


class _SimulatedSession(Session):
    """A run without a server. A peer's batch takes as long as it would on the server's slots."""

    def __init__(self, trial: Trial, simulation: SimulatedTask) -> None:
        task = simulated_task(simulation)
        rows, test = task.split(trial.rows, trial.test_rows, trial.seed)
        super().__init__(
            Assignment(
                trial=trial,
                task=task,
                url="http://127.0.0.1:1",
                concurrency=SLOTS,
                rows=rows,
                test_inputs=[row.input for row in test],
            )
        )
        self.latency = simulation.latency
        self._simulation = simulation
        self._seconds = 0.0
        self._meter = Meter(trial.critic.price, lambda: self._seconds)

    def usage(self) -> Usage:
        return self._meter.usage(SLOTS)

    def reply(self, model: str, messages: Messages, sample: int = 0) -> str:
        """A metered reply. With `latency`, this makes the session a task for MIDAS's gateway."""
        call = Call(model=model, messages=messages, max_tokens=1, sample=sample)
        completion = SimulatedModels(self._simulation).completion(call)
        self._meter.count(model, completion, self.latency(model))
        return completion.text

    def score_within(self, seconds: float = float("inf")) -> float:
        """The true score of the incumbent at this time."""
        held = [render for usage, render, _ in self._incumbents if usage.seconds <= seconds]
        if not held:
            return self._simulation.true_score(SEED_PROMPT)
        return self._simulation.true_score_of(held[-1](self.assignment.test_inputs[0]))

    def run(self) -> None:
        if self.assignment.trial.system_name in PEERS:
            from benchmarks.peers import gepa

            with redirect_stdout(io.StringIO()):
                gepa.optimize(self, **self.assignment.settings)
        else:
            run_skipping_waits(self._run_strategy())

    async def _run_strategy(self) -> None:
        loop = asyncio.get_running_loop()
        self._meter = Meter(self.assignment.trial.critic.price, loop.time)
        with TemporaryDirectory() as folder:
            await run_strategy(self, Path(folder), backend_with(SimulatedGateway(self)))

    def _ask(
        self, requests: Sequence[Messages], model: str, max_tokens: int, temperature: float
    ) -> list[str]:
        self._seconds += ceil(len(requests) / SLOTS) * self.latency(model)
        calls = (
            Call(model=model, messages=messages, max_tokens=max_tokens, temperature=temperature)
            for messages in requests
        )
        return [
            self.reply(model, call.messages, self._meter.sampled(call, "").sample) for call in calls
        ]


def run(
    system: str, variant: str, seed: int, budget: int, critic_price: float
) -> _SimulatedSession:
    """A finished run of GEPA or one of MIDAS's strategies."""
    trial = Trial(
        system=system,
        task=variant,
        seed=seed,
        budget=budget,
        rows=700,
        test_rows=30,
        models="simulated",
        critic=CriticTerms(price=critic_price),
    )
    session = _SimulatedSession(trial, SimulatedTask(seed, variant=variant))
    session.run()
    return session


def _rows(variant: str, options: argparse.Namespace) -> list[dict[str, str]]:
    seeds, price, share = range(options.seeds), options.critic_price, options.share
    peers = [run(options.peer, variant, seed, options.cost, price) for seed in seeds]
    finals = [peer.score_within() for peer in peers]

    def row(system: str, runs: Sequence[_SimulatedSession]) -> dict[str, str]:
        scores = [each.score_within() for each in runs]
        in_time = [
            each.score_within(share * peer.usage().seconds)
            for each, peer in zip(runs, peers, strict=True)
        ]
        return {
            "Task": variant,
            "System": f"`{system}`",
            "Gain": _lead(scores, [each.score_within(-1) for each in runs]),
            "Score": estimate([[score] for score in scores]),
            "Lead": _lead(scores, finals),
            f"Lead at {share:g} of GEPA's time": _lead(in_time, finals),
            "Cost": _mean(runs, lambda usage: usage.cost),
            "Critic's calls": _mean(runs, lambda usage: usage.critic_calls),
            "Seconds": _mean(runs, lambda usage: usage.seconds),
        }

    budgets = [round(share * min(peer.usage().cost, options.cost)) for peer in peers]
    return [row(options.peer, peers)] + [
        row(system, [run(system, variant, seed, budgets[seed], price) for seed in seeds])
        for system in options.systems
    ]


def _lead(ours: Sequence[float], theirs: Sequence[float]) -> str:
    return estimate([[own - other] for own, other in zip(ours, theirs, strict=True)], "+")


def _mean(runs: Sequence[_SimulatedSession], amount: Callable[[Usage], float]) -> str:
    return f"{fmean(amount(each.usage()) for each in runs):,.0f}"


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--tasks", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    add("--systems", nargs="*", default=["race"], help="MIDAS's strategies, as NAME or NAME:JSON")
    add("--peer", default="gepa", help="gepa, or gepa:JSON")
    add("--seeds", type=int, default=5, help="how many; at least 2")
    add("--cost", type=int, default=800_000, help="GEPA's budget")
    add("--share", type=float, default=0.5, help="of GEPA's cost and time that the others get")
    add("--critic-price", type=float, default=1, help="at 1, cost is tokens")
    options = parser.parse_args(arguments)
    print(markdown([row for variant in options.tasks for row in _rows(variant, options)]))
    print("\nLeads are over GEPA's final score. Intervals are 95%, over seeds.")


if __name__ == "__main__":
    main()
