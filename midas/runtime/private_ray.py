"""A Ray of our own, which contacts no other host and leaves nothing behind."""

import logging
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil
import ray
from ray._common.utils import get_default_system_temp_dir
from ray._private import node, ray_constants, services

from midas.errors import InputError, RunError

_raylet: Any = ray._raylet  # its stubs lack what we use

_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # listen on loopback alone
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_worker_niceness": "0",  # at Ray's usual 15, any other busy program starves the actors
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",  # leave the GPUs visible to the embedded model
    "RAY_prestart_worker_first_driver": "0",  # or the driver waits for the first workers
    # A part of the node that is not up at the first try is otherwise left alone for a second.
    "RAY_raylet_client_connect_timeout_milliseconds": "20",
    "RAY_raylet_client_num_connect_attempts": "1500",
    "RAY_enable_pipe_based_agent_to_parent_health_check": "1",  # see _IDLE_AGENT
}
# The first queries cloud metadata addresses whatever the settings. The others only cost memory.
_UNWANTED_PROCESSES = ("start_api_server", "start_monitor", "start_log_monitor")
# A node's agents serve the dashboard and runtime environments. We use neither, and they are half
# of its start. It insists on processes, though: this one lasts until the node closes its input.
_IDLE_AGENT = (sys.executable, "-IS", "-c", "input()")
_AGENTS = (ray_constants.PROCESS_TYPE_DASHBOARD_AGENT, ray_constants.PROCESS_TYPE_RUNTIME_ENV_AGENT)
_AGENT_PORTS = ("METRICS_AGENT", "METRICS_EXPORT", "DASHBOARD_AGENT_LISTEN", "RUNTIME_ENV_AGENT")
_OBJECT_STORE_BYTES = 300 * 2**20
# Ray starts a worker for each CPU it is told of, and ours ask for no CPUs.
_WORKERS_STARTED_EARLY = 5
# A Unix socket's path has 103 bytes at most, and ours adds up to 79 to the temporary folder's.
_LONGEST_TEMPORARY_PATH = 24
_SHORT_TEMPORARY_PATHS = (Path("/tmp"), Path("/var/tmp"))


def init(**options: Any) -> None:
    """`ray.init` as every job needs it."""
    with (
        # Under `uv run`, Ray would upload the working folder, .env and all.
        patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        # Ray would answer the program's SIGTERM with a native stack dump.
        patch.object(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
    ):
        ray.init(log_to_driver=False, logging_level=logging.ERROR, **options)


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:160]


@contextmanager
def private_ray() -> Iterator[None]:
    with ExitStack() as stack:
        folder = stack.enter_context(_session_folder())
        stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        stack.callback(_forget_token)
        try:
            with private_ray_settings(), _ending_processes_with(stack):
                init(
                    address="local",
                    include_dashboard=False,
                    num_cpus=_WORKERS_STARTED_EARLY,
                    object_store_memory=_OBJECT_STORE_BYTES,
                    _temp_dir=folder,
                    _skip_env_hook=True,
                )
        except Exception as error:  # Ray gives a start that timed out no class of its own.
            remedy = (
                "" if isinstance(error, OSError) else ": free some CPU and memory, and try again"
            )
            raise RunError(f"Ray did not start ({one_line(error)}){remedy}") from error
        stack.callback(ray.shutdown)
        yield


@contextmanager
def private_ray_settings() -> Iterator[None]:
    """Ray nodes that are started inside this block contact no other host."""
    with ExitStack() as stack:
        stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        for name in _UNWANTED_PROCESSES:
            stack.enter_context(patch.object(node.Node, name, lambda *_, **__: None))
        stack.enter_context(_idle_agents())
        own = {
            # Left without a token, Ray writes one into the home folder.
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            # Under `ray job submit` this names a runtime environment on the other cluster.
            "RAY_JOB_CONFIG_JSON_ENV_VAR": "{}",
        }
        stack.enter_context(_environment(_ENVIRONMENT | own))
        _forget_token()
        yield


def _forget_token() -> None:
    _raylet.AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def _session_folder() -> Iterator[str]:
    """For Ray's sockets and logs. It is kept only where RAY_TMPDIR asks for it."""
    for parent in (Path(get_default_system_temp_dir()).absolute(), *_SHORT_TEMPORARY_PATHS):
        short = len(os.fsencode(parent)) <= _LONGEST_TEMPORARY_PATH or sys.platform == "win32"
        if short and os.access(parent, os.W_OK):
            break
    else:
        raise InputError(
            "Ray has no folder for its sockets: set TMPDIR to one that can be written, "
            f"with a path of at most {_LONGEST_TEMPORARY_PATH} characters"
        )
    folder = tempfile.mkdtemp(prefix="midas-", dir=parent)
    try:
        yield folder
    finally:
        if "RAY_TMPDIR" not in os.environ:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _idle_agents() -> Iterator[None]:
    launcher = "_build_python_executable_command_memory_profileable"
    usual_command, usual_start = getattr(services, launcher), node.Node.start_raylet

    def command(kind: str, *more: Any) -> Any:
        return _IDLE_AGENT if kind in _AGENTS else usual_command(kind, *more)

    def start_raylet(self: node.Node, *arguments: Any, **options: Any) -> None:
        # The node waits for its agents to name their ports. -1 stands for none.
        for service in _AGENT_PORTS:
            name = getattr(_raylet, f"{service}_PORT_NAME")
            _raylet.persist_port(self.get_session_dir_path(), self.node_id, name, -1)
        usual_start(self, *arguments, **options)

    with (
        patch.object(services, launcher, command),
        patch.object(node.Node, "start_raylet", start_raylet),
        # Finding out which agent could run would import its web server.
        patch("ray._private.utils.get_dashboard_dependency_error", ImportError),
    ):
        yield


@contextmanager
def _ending_processes_with(stack: ExitStack) -> Iterator[None]:
    """The processes that Ray starts in this block end with `stack`, even if its start fails."""

    class Process(services.ConsolePopen):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options)
            stack.callback(self.terminate)

        def terminate(self) -> None:
            # They are deaf to SIGTERM, and hold nothing that is worth a gentle end.
            _kill_with_children(self)

    with patch.object(services, "ConsolePopen", Process):
        yield


def _kill_with_children(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        parent = psutil.Process(process.pid)
        parent.suspend()  # or it would replace them
        for each in (*parent.children(recursive=True), parent):
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    with ExitStack() as stack:
        for name, value in variables.items():
            if name in os.environ:
                stack.callback(os.environ.__setitem__, name, os.environ[name])
            else:
                stack.callback(os.environ.pop, name)
            os.environ[name] = value
        yield
