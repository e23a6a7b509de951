"""Ray for the length of a job: the program's own, a cluster to join, or a private one."""

import asyncio
import logging
import os
import sys
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

import ray
from ray._private import node, ray_constants, services

from midas.errors import InputError, RunError

_PRIVATE_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # listen on loopback alone
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_worker_niceness": "0",  # at Ray's usual 15, any other busy program starves the actors
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",  # leave the GPUs visible to the embedded model
}
# The first queries cloud metadata addresses whatever the settings. The others only cost memory.
_UNWANTED_PROCESSES = ("start_api_server", "start_monitor", "start_log_monitor")
_AGENTS = (ray_constants.PROCESS_TYPE_DASHBOARD_AGENT, ray_constants.PROCESS_TYPE_RUNTIME_ENV_AGENT)
_OBJECT_STORE_BYTES = 300 * 2**20
# Ray starts a worker for each CPU it is told of, and ours ask for no CPUs.
_WORKERS_STARTED_EARLY = 6


class _SharedRay:
    """Ray is one for the process, so jobs that overlap share it and the last one stops it."""

    def __init__(self) -> None:
        # Ray's processes die with the thread that started them, so it has to be a lasting one.
        self.thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="midas-ray")
        self._jobs = 0
        self._teardown = ExitStack()

    def enter(self, address: str | None) -> None:
        self._jobs += 1
        if not ray.is_initialized():
            self._teardown.enter_context(_joined(address) if address else _private())

    def leave(self) -> None:
        self._jobs -= 1
        if not self._jobs:
            self._teardown.close()


_shared = _SharedRay()


@asynccontextmanager
async def running_ray(address: str | None) -> AsyncIterator[None]:
    """A Ray that the program started itself is used as it is, and left running."""
    try:
        await asyncio.shield(asyncio.wrap_future(_shared.thread.submit(_shared.enter, address)))
        yield
    finally:
        await asyncio.shield(asyncio.wrap_future(_shared.thread.submit(_shared.leave)))


@contextmanager
def _joined(address: str) -> Iterator[None]:
    try:
        _init(address=address)
    except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        cause = _one_line(error)
        raise InputError(f"cannot join Ray at '{address}' ({cause}): check ray.address") from None
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _private() -> Iterator[None]:
    with _replaced(ray_constants, "ENABLE_RAY_CLUSTER", False):
        try:
            with private_ray_settings():
                _init(
                    address="local",
                    include_dashboard=False,
                    num_cpus=_WORKERS_STARTED_EARLY,
                    object_store_memory=_OBJECT_STORE_BYTES,
                )
        except Exception as error:  # Ray gives a start that timed out no class of its own.
            raise RunError(
                f"Ray did not start ({_one_line(error)}): free some CPU and memory, and try again"
            ) from error
        try:
            yield
        finally:
            ray.shutdown()


@contextmanager
def private_ray_settings() -> Iterator[None]:
    """Ray nodes that are started inside this block contact no other host."""
    with ExitStack() as stack:
        stack.enter_context(_replaced(ray_constants, "ENABLE_RAY_CLUSTER", False))
        for name in _UNWANTED_PROCESSES:
            stack.enter_context(_replaced(node.Node, name, lambda *_, **__: None))
        stack.enter_context(_agents_ending_with_their_node())
        for name, value in _PRIVATE_ENVIRONMENT.items():
            if name in os.environ:
                stack.callback(os.environ.__setitem__, name, os.environ[name])
            else:
                stack.callback(os.environ.pop, name)
            os.environ[name] = value
        yield


def _agents_ending_with_their_node() -> AbstractContextManager[None]:
    name = "_build_python_executable_command_memory_profileable"
    usual = getattr(services, name)
    launcher = [sys.executable, "-P", str(Path(__file__).with_name("ray_agent.py"))]
    return _replaced(
        services, name, lambda kind, *more: launcher if kind in _AGENTS else usual(kind, *more)
    )


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:160]


def _init(**options: Any) -> None:
    # Under `uv run`, Ray would upload the working folder, .env and all.
    with _replaced(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False):
        ray.init(log_to_driver=False, logging_level=logging.ERROR, **options)


@contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)
