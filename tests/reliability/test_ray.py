"""A program's own Ray: one cluster of three nodes, on loopback, for all of these tests."""

import asyncio
import os
import signal
import threading
from functools import partial
from pathlib import Path

import pytest
import ray
from ray._private import state
from ray.cluster_utils import Cluster

from midas import InputError, Orchestrator, RunError
from midas.config.run import RayConfig
from midas.llm.embedded import PromptTooLong
from midas.runtime.actors import GatewayActor
from midas.runtime.backends import in_process, on_ray, starting_early
from midas.runtime.private_ray import init, private_ray_settings
from midas.store.folder import StoredRun
from tests.reliability.harness import (
    KEY,
    SLOTS,
    Gate,
    bare_job,
    command,
    files_holding,
    findings,
    python,
    run,
    steady_reply,
    succeeds,
    write_project,
)

pytestmark = pytest.mark.ray

OWN_METRIC = """
import os

assert "ON_THE_DRIVER" in os.environ, "a worker tried to import the user's module"


def words(text):
    return text.split()


def same_length(output, reference):
    return len(words(output)) == len(words(reference))
"""


def test_the_blocking_api_works_inside_a_running_event_loop(configure):
    async def notebook_cell():
        return run(configure())

    assert asyncio.run(notebook_cell()).test.verdict == "better"


@pytest.fixture(scope="module")
def cluster():
    """Three nodes. This process has joined the head."""
    with private_ray_settings():
        nodes = Cluster()
        try:
            add_node(nodes, include_dashboard=False)
            init(address=nodes.address)
            add_node(nodes)
            add_node(nodes, resources={"disk": 2})
            yield nodes
        finally:
            ray.shutdown()
            nodes.shutdown()


def add_node(cluster, **options):
    return cluster.add_node(num_cpus=1, object_store_memory=100 * 2**20, **options)


def living_actors(kind=""):
    actors = state.actors().values()
    return [each for each in actors if each["State"] == "ALIVE" and kind in each["Name"]]


def node_of(actor):
    return actor["Address"]["NodeID"]


def test_an_error_keeps_its_class_and_message_in_an_actor(cluster):
    class Unpicklable(InputError):
        def __init__(self, message, code):
            super().__init__(f"{message} ({code})")
            self.lock = threading.Lock()

    class Failing:
        async def ask(self, make_error):
            raise make_error()

    def never_built():
        raise InputError("no such model")

    errors = [
        partial(InputError, "no such column"),
        partial(PromptTooLong, "too long"),
        partial(RunError, "disk full"),
        partial(KeyError, "a fault of ours"),
        partial(FileNotFoundError, 2, "No such file", "a.csv"),
        partial(Unpicklable, "odd", 7),
    ]

    async def raised_on(backend):
        async def build_and_ask():
            await spawn("scorer", never_built).ask(None)

        async with backend(bare_job()) as spawn:
            mailbox = spawn("critic", Failing)
            asked = [*map(mailbox.ask, errors), build_and_ask()]
            return await asyncio.gather(*asked, return_exceptions=True)

    here, there = (asyncio.run(raised_on(backend)) for backend in (in_process, on_ray))
    assert [(type(each), str(each)) for each in there] == [(type(each), str(each)) for each in here]
    assert "raise make_error()" in str(there[3].__cause__)


async def nodes_of_replicas(backend, spec, kind):
    class Locator:
        async def ask(self, _):
            return ray.get_runtime_context().get_node_id()

    async with backend(spec) as spawn:
        return await asyncio.gather(*(link.ask(None) for link in spawn(kind, Locator).links))


def test_every_node_gets_a_gateway_and_the_early_one_is_among_them(cluster):
    async def nodes():
        async with starting_early(on_ray, RayConfig()) as backend:
            return await nodes_of_replicas(backend, bare_job(), "gateway")

    before = len(state.actors())
    assert sorted(asyncio.run(nodes())) == sorted(each.node_id for each in cluster.list_all_nodes())
    assert len(state.actors()) == before + 3


def test_replicas_go_only_to_nodes_that_have_their_resources(cluster):
    spec = bare_job(replicas={"scorer": 2}, resources={"scorer": {"disk": 1}})
    [able] = [node["NodeID"] for node in ray.nodes() if "disk" in node["Resources"]]
    assert asyncio.run(nodes_of_replicas(on_ray, spec, "scorer")) == [able, able]
    with pytest.raises(InputError, match="no node has"):
        asyncio.run(nodes_of_replicas(on_ray, bare_job(resources={"scorer": {"CPU": 2}}), "scorer"))


def test_a_programs_own_ray_is_used_and_left_running(cluster, configure):
    orchestrator = Orchestrator(configure(strategy="few-shot", ray={"replicas": {"gateway": 1}}))
    assert asyncio.run(orchestrator.arun()).test.verdict == "better"
    assert any("generator" in each["Name"] for each in state.actors().values())
    assert ray.get(ray.remote(lambda: "still here").remote()) == "still here"
    assert not living_actors()


def test_killing_an_evaluator_an_agent_and_a_node_loses_no_row(
    cluster, provider, undisturbed, tmp_path
):
    expected, requests = undisturbed
    provider.reply, gate = steady_reply, Gate(provider, at=30)
    model = provider.model(max_concurrency=SLOTS, api_key_env="HOUSE_PASS")
    settings = {"metrics": ["house:same_length"], "ray": {"address": cluster.address}}
    write_project(tmp_path, model, **settings)
    (tmp_path / "house.py").write_text(OWN_METRIC)
    environment = {"HOUSE_PASS": KEY, "ON_THE_DRIVER": "1"}
    with command(tmp_path, "optimize", "--config", "midas.yaml", **environment) as process:
        for kind in ("evaluator", "generator"):
            gate.wait()
            os.kill(living_actors(kind)[0]["Pid"], signal.SIGKILL)
            gate.at += 25
        gate.wait()
        assert len({node_of(each) for each in living_actors()}) == 3
        spared = node_of(*living_actors("dispatcher"))
        victim = next(node for node in cluster.worker_nodes if node.node_id != spared)
        cluster.remove_node(victim, allow_graceful=False)
        gate.at = float("inf")
        succeeds(process)
    add_node(cluster, resources=victim._ray_params.resources)
    result = StoredRun(tmp_path / "run").result
    assert result.test.best.pop("same_length") == 100 > result.test.seed.pop("same_length")
    assert findings(result) == findings(expected) and not result.failures
    assert len(requests) <= len(provider.seen) <= len(requests) + SLOTS
    tables = state.state._connect_and_get_accessor()
    stored = b"".join([*tables.get_job_table(), *tables.get_actor_table(None, None)])
    assert b"evaluator" in stored and KEY.encode() not in stored
    assert not files_holding(KEY, Path(cluster.head_node.get_session_dir_path()))


def test_an_actors_class_loads_in_a_process_that_imported_less(tmp_path):
    modified = ray.remote(GatewayActor).__ray_metadata__.modified_class
    (tmp_path / "class").write_bytes(ray.cloudpickle.dumps(modified))
    with python(tmp_path, "-c", "import pickle; pickle.load(open('class', 'rb'))") as process:
        succeeds(process)
