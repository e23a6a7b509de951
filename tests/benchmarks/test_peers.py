import asyncio
import io
import json
from importlib.util import find_spec

import pytest

from benchmarks.backends import SimulatedModels
from benchmarks.contest.records import CriticTerms, Trial
from benchmarks.contest.referee import Referee
from benchmarks.server import Server
from benchmarks.simulation import SimulatedTask
from benchmarks.tasks import simulated_task
from midas.errors import RunError

pytestmark = pytest.mark.skipif(
    not all(map(find_spec, ["gepa", "dspy", "promptolution"])), reason="needs the 'peers' extra"
)
SIMULATION = SimulatedTask(size=200, generator_seconds=0)
TASK = simulated_task(SIMULATION)


def trial_of(system, budget=80_000, price=1):
    sizes = {"budget": budget, "rows": 150, "test_rows": 20, "critic": CriticTerms(price=price)}
    return Trial(system=system, task="t", seed=0, models="simulated", **sizes)


def run(trial, referee, log=None, models=SimulatedModels):
    async def serve():
        server = Server(models(SIMULATION), log=log)
        async with server.listening() as url:
            return await referee.run(trial, TASK, server, url)

    return asyncio.run(serve())


@pytest.mark.parametrize(
    ("peer", "budget", "price"),
    [("gepa", 400_000, 20), ("mipro", 400_000, 20), ("capo", 80_000, 1)],
)
def test_a_peer_spends_its_budget_and_is_scored_as_it_ran(peer, budget, price, tmp_path):
    trial, referee, log = trial_of(peer, budget, price), Referee(tmp_path), io.StringIO()
    outcome = run(trial, referee, log)
    assert outcome.usage.cost == pytest.approx(budget, rel=0.2)
    assert referee.kept(trial) == outcome

    rows, test = TASK.split(trial.rows, trial.test_rows, trial.seed)
    assert not any(row.input in log.getvalue() for row in test)
    on_a_known_row = json.dumps(outcome.last_request).replace(test[0].input, rows[0].input)
    assert on_a_known_row in log.getvalue()


def test_a_failing_critic_fails_the_run_instead_of_weakening_the_peer(tmp_path):
    class WithoutCritic(SimulatedModels):
        async def complete(self, call):
            if call.model == "critic":
                raise ValueError("no such model")
            return await super().complete(call)

    with pytest.raises(RunError):
        run(trial_of("gepa"), Referee(tmp_path), models=WithoutCritic)
    assert "no such model" in next(tmp_path.glob("*/log.txt")).read_text()


def test_a_run_that_fails_is_not_kept(tmp_path):
    trial, referee = trial_of('gepa:{"no_such_setting": 1}'), Referee(tmp_path)
    with pytest.raises(RunError, match=r"log\.txt"):
        run(trial, referee)
    assert referee.kept(trial) is None
