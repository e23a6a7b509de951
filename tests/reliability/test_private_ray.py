"""The Ray that a job starts for itself."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest
import ray

from midas import InputError, Orchestrator, RunError
from midas.config.run import RayConfig
from midas.runtime import private_ray
from midas.runtime.backends import on_ray, starting_early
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
    resume,
    steady_reply,
    succeeds,
    survivors,
    write_project,
)

pytestmark = pytest.mark.ray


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
    with TemporaryDirectory(dir="/tmp") as logs:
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


@pytest.mark.parametrize("reach", ["group", "every process"])
def test_sigterm_interrupts_cleanly_whatever_it_reaches(provider, undisturbed, tmp_path, reach):
    provider.reply, gate = steady_reply, Gate(provider, at=30)
    write_project(tmp_path, provider.model(max_concurrency=SLOTS))
    home, long = tmp_path / "home", tmp_path / ("long" * 25)
    home.mkdir()
    long.mkdir()
    environment = {"HOME": str(home), "TMPDIR": str(long)}
    with command(tmp_path, "optimize", "--config", "midas.yaml", **environment) as process:
        gate.wait()
        started = process.children(recursive=True)
        os.killpg(process.pid, signal.SIGTERM)
        for each in [process, *started] if reach == "every process" else []:
            with suppress(psutil.NoSuchProcess):
                each.terminate()
        _, errors = process.communicate(timeout=60)
    assert process.returncode == 130, errors
    assert errors.splitlines()[-1].startswith("midas: interrupted")
    assert "Traceback" not in errors and "***" not in errors
    assert len(started) > 5 and not survivors(started, seconds=0)
    assert not [*home.iterdir(), *long.iterdir()]
    gate.at = float("inf")
    assert findings(resume(tmp_path / "run")) == findings(undisturbed[0])


@pytest.fixture
def leaves_nothing(monkeypatch):
    """Checks that the test's Ray left no process, file or setting."""
    with TemporaryDirectory(prefix="", dir="/tmp") as folder:
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setenv("HOME", folder)
        monkeypatch.delenv("RAY_TMPDIR", raising=False)

        def traces():
            settings = {name for name in os.environ if name.startswith("RAY_")}
            files = list(Path(folder).iterdir())
            return set(psutil.Process().children()), files, settings, sys.getswitchinterval()

        before = traces()
        yield
        assert traces() == before and not ray.is_initialized()


@pytest.mark.usefixtures("leaves_nothing")
def test_the_private_ray_refuses_a_client_without_its_token():
    ask = "import ray, sys; ray._raylet.GcsClient(sys.argv[1]).get_all_node_info(timeout=5)"
    with private_ray.private_ray():
        address = ray.get_runtime_context().gcs_address
        with python(".", "-c", ask, address, RAY_AUTH_TOKEN="another") as stranger:
            assert "InvalidAuthToken" in stranger.communicate(timeout=60)[1]


@pytest.mark.usefixtures("leaves_nothing")
def test_a_program_that_a_worker_runs_can_be_stopped():
    class Runner:
        async def ask(self, _):
            with subprocess.Popen(["sleep", "20"]) as program:
                program.terminate()
            return program.returncode

    async def exit_status():
        async with on_ray(bare_job()) as spawn:
            return await spawn("scorer", Runner).ask(None)

    assert asyncio.run(exit_status()) == -signal.SIGTERM


@pytest.mark.usefixtures("leaves_nothing")
@pytest.mark.parametrize("stage", ["at once", "starting", "running"])
def test_an_early_start_that_is_not_needed_leaves_nothing(stage):
    reached = {
        "at once": lambda: True,
        "starting": lambda: "RAY_AUTH_TOKEN" in os.environ or ray.is_initialized(),
        "running": lambda: ray.is_initialized() and len(psutil.Process().children(True)) > 4,
    }[stage]

    async def read_a_bad_table():
        async with asyncio.timeout(60), starting_early(on_ray, RayConfig()):
            while not reached():
                await asyncio.sleep(0.01)
            raise InputError("a bad table")

    with pytest.raises(InputError, match="a bad table"):
        asyncio.run(read_a_bad_table())


@pytest.mark.usefixtures("leaves_nothing")
def test_a_ray_that_does_not_start_is_a_clear_error(configure, provider, monkeypatch):
    def timed_out(*_, **__):
        raise Exception("The current node timed out\nduring startup.")

    monkeypatch.setattr("ray._private.worker.connect", timed_out)
    with pytest.raises(RunError, match=r"did not start \(The current node timed out during"):
        Orchestrator(configure()).run()
    assert not provider.seen
