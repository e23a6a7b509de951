"""The private Ray, a program's own Ray, and a cluster of three nodes. All stay on loopback."""

import asyncio
import os
import signal
import time
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest
import ray
from ray._private import state
from ray.cluster_utils import Cluster

from midas import Orchestrator, RunError
from midas.runtime.cluster import private_ray_settings
from midas.store.folder import StoredRun
from tests.reliability.harness import (
    KEY,
    SLOTS,
    Gate,
    command,
    files_holding,
    findings,
    run,
    steady_reply,
    succeeds,
    survivors,
    write_project,
)

OWN_METRIC = """
import os

assert "ON_THE_DRIVER" in os.environ, "a worker tried to import the user's module"


def words(text):
    return text.split()


def same_length(output, reference):
    return len(words(output)) == len(words(reference))
"""


def is_loopback(address):
    address = ip_address(address)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def sockets_until_exit(driver):
    """Every process that the command was seen to start, and both ends of each of their sockets."""
    processes, addresses = {driver}, set()
    while driver.poll() is None:
        with suppress(psutil.Error):
            processes.update(driver.children(recursive=True))
        for process in processes:
            with suppress(psutil.Error):
                for each in process.net_connections():
                    addresses.update(end for end in (each.laddr, each.raddr) if end)
        time.sleep(0.2)
    return processes, addresses


def test_the_private_ray_stays_on_loopback_and_leaves_nothing(provider, undisturbed, tmp_path):
    provider.reply, provider.delay = steady_reply, 0.05
    write_project(tmp_path, provider.model(api_key_env="HOUSE_PASS"))
    # Not under tmp_path, which is too long for the name of a Unix socket.
    with TemporaryDirectory() as logs:
        environment = {"HOUSE_PASS": KEY, "RAY_TMPDIR": logs}
        with command(tmp_path, "optimize", "--config", "midas.yaml", **environment) as process:
            processes, addresses = sockets_until_exit(process)
            assert KEY not in succeeds(process)
        assert list(Path(logs).rglob("raylet.out")) and not files_holding(KEY, Path(logs))
        # The dashboard's head is the part of Ray that asks for cloud metadata.
        assert not list(Path(logs).rglob("dashboard.log"))
    assert len(addresses) > 20 and all(is_loopback(each.ip) for each in addresses)
    assert len(processes) > 5 and not survivors(processes)
    assert findings(StoredRun(tmp_path / "run").result) == findings(undisturbed[0])
    assert len(provider.seen) == len(undisturbed[1]) and not files_holding(KEY, tmp_path)


def test_the_blocking_api_works_inside_a_running_event_loop(configure):
    async def notebook_cell():
        return run(configure())

    assert asyncio.run(notebook_cell()).test.verdict == "better"


@pytest.fixture
def cluster(monkeypatch):
    """A head node that this process has joined."""
    monkeypatch.setattr("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False)
    with private_ray_settings():
        nodes = Cluster()
        try:
            add_node(nodes, include_dashboard=False)
            ray.init(address=nodes.address, log_to_driver=False)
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


def test_a_programs_own_ray_is_used_and_left_running(cluster, configure):
    orchestrator = Orchestrator(configure(strategy="few-shot"))
    assert asyncio.run(orchestrator.arun()).test.verdict == "better"
    assert any("generator" in each["Name"] for each in state.actors().values())
    assert ray.get(ray.remote(lambda: "still here").remote()) == "still here"
    assert not living_actors()


def test_killing_an_evaluator_an_agent_and_a_node_loses_no_row(
    cluster, provider, undisturbed, tmp_path
):
    expected, requests = undisturbed
    workers = [add_node(cluster), add_node(cluster)]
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
            gate.at += 60
        gate.wait()
        assert len({node_of(each) for each in living_actors()}) == 3
        spared = node_of(*living_actors("dispatcher"))
        victim = next(node for node in workers if node.node_id != spared)
        cluster.remove_node(victim, allow_graceful=False)
        gate.at = float("inf")
        succeeds(process)
    result = StoredRun(tmp_path / "run").result
    assert result.test.best.pop("same_length") == 100 > result.test.seed.pop("same_length")
    assert findings(result) == findings(expected) and not result.failures
    assert len(requests) <= len(provider.seen) <= len(requests) + SLOTS
    tables = state.state._connect_and_get_accessor()
    stored = b"".join([*tables.get_job_table(), *tables.get_actor_table(None, None)])
    assert b"evaluator" in stored and KEY.encode() not in stored
    assert not files_holding(KEY, Path(cluster.head_node.get_session_dir_path()))


def test_a_ray_that_does_not_start_is_a_clear_error(configure, provider, monkeypatch):
    def timed_out(**_):
        raise Exception("The current node timed out\nduring startup.")

    monkeypatch.setattr(ray, "init", timed_out)
    with pytest.raises(RunError, match=r"did not start \(The current node timed out during"):
        Orchestrator(configure()).run()
    assert not provider.seen
