import asyncio
import io
import json
from importlib.util import find_spec

import pytest

from benchmarks.backends import SimulatedModels
from benchmarks.contest.referee import Referee, Trial
from benchmarks.server import Server
from benchmarks.simulation import SimulatedTask
from benchmarks.tasks import simulated_task
from midas.data.splits import make_splits
from midas.errors import RunError

pytestmark = pytest.mark.skipif(
    not all(map(find_spec, ["gepa", "dspy", "promptolution"])), reason="needs the 'peers' extra"
)
SIMULATION = SimulatedTask(size=200, generator_seconds=0)
TASK = simulated_task(SIMULATION)


def trial_of(system):
    return Trial(system=system, task="t", seed=0, budget=80_000, test_rows=20, models="simulated")


def run(trial, referee, log=None):
    async def serve():
        server = Server(SimulatedModels(SIMULATION), log=log)
        async with server.listening() as url:
            return await referee.run(trial, TASK, server, url)

    return asyncio.run(serve())


@pytest.mark.parametrize("peer", ["gepa", 'mipro:{"data_summary": true}', "capo"])
def test_a_peer_spends_its_budget_and_is_scored_as_it_ran(peer, tmp_path):
    trial, referee, log = trial_of(peer), Referee(tmp_path), io.StringIO()
    outcome = run(trial, referee, log)
    assert outcome.usage.tokens == pytest.approx(trial.budget, rel=0.2)
    assert referee.kept(trial) == outcome

    splits = make_splits(TASK.data, trial.sizes, trial.seed).splits
    assert not any(row.input in log.getvalue() for row in splits.test)
    on_dev = json.dumps(outcome.last_request).replace(splits.test[0].input, splits.dev[0].input)
    assert on_dev in log.getvalue()


def test_a_run_that_fails_is_not_kept(tmp_path):
    trial, referee = trial_of('gepa:{"no_such_setting": 1}'), Referee(tmp_path)
    with pytest.raises(RunError, match=r"log\.txt"):
        run(trial, referee)
    assert referee.kept(trial) is None
