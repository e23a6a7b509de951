"""What the fault tests share: runs that can be repeated exactly, and the real command."""

import asyncio
import csv
import json
import os
import subprocess
import sys
import threading
import time
import zlib
from contextlib import contextmanager, suppress
from dataclasses import replace
from types import SimpleNamespace

import psutil

from midas import Orchestrator
from midas.config.run import RayConfig
from midas.runtime.backends import in_process
from tests.provider import simulated_reply, tickets

STEADY = {
    "strategy": "midas",
    "midas": {"iterations": 2, "subset": 6},
    "splits": {"dev": 10, "test": 20},
}
"""With `steady_reply`, this search makes the same calls whatever order its answers come in."""
SLOTS = 4
KEY = "sk-simulated-7f3a9c1e5b"


def steady_reply(seen):
    return simulated_reply(replace(seen, number=zlib.crc32(seen.text.encode())))


def run(config):
    """The real engine and real litellm, without Ray."""
    return Orchestrator(config, backend=in_process).run()


def resume(folder, **options):
    return Orchestrator.resume(folder, backend=in_process, **options).run()


def bare_job(**ray):
    """As much of a job as placing its workers takes."""
    return SimpleNamespace(ray=RayConfig(**ray), metrics={}, models_in_use={})


def findings(result):
    """All that a fault must leave unchanged."""
    candidates = {each.id: (each.rows, each.score) for each in result.candidates}
    return result.test.rows, result.test.seed, result.test.best, candidates


def failing_from(number, response):
    async def intercept(seen, _):
        return response() if seen.number >= number else None

    return intercept


class Gate:
    """Leaves requests hanging from the `at`-th on, so that a fault strikes calls in flight."""

    def __init__(self, provider, at):
        self.at = at
        self._reached = threading.Event()
        provider.intercept = self._hold

    def wait(self):
        assert self._reached.wait(120), "the run never reached the gate"
        self._reached.clear()

    async def _hold(self, seen, _):
        if seen.number == self.at:
            self._reached.set()
        while seen.number >= self.at:
            await asyncio.sleep(0.02)


def write_project(folder, model, **settings):
    """A table and a config for the command."""
    with (folder / "tickets.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["input", "reference"])
        writer.writeheader()
        writer.writerows(tickets())
    usual = {"data": {"path": "tickets.csv"}, "models": {"default": model}, "objective": "rouge1"}
    (folder / "midas.yaml").write_text(json.dumps(usual | STEADY | {"out": "run"} | settings))


@contextmanager
def python(folder, *arguments, **environment):
    """A Python process in its own group, as a terminal would start it."""
    process = psutil.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.communicate()


def command(folder, *arguments, **environment):
    return python(folder, "-m", "midas", *arguments, **environment)


def succeeds(process):
    output, errors = process.communicate(timeout=180)
    assert process.returncode == 0, errors
    return output + errors


def survivors(processes, seconds=30):
    """Those of the processes that are still running after at most this long."""

    def running(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + seconds
    while (left := list(filter(running, processes))) and time.monotonic() < deadline:
        time.sleep(0.1)
    return left


def files_holding(text, folder):
    return [
        path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()
    ]
