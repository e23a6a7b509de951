"""Ray for the length of a job: the program's own, a cluster to join, or a private one."""

import asyncio
import signal
import sys
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, contextmanager

import ray

from midas.errors import InputError
from midas.runtime.private_ray import init, one_line, private_ray


class _SharedRay:
    """Ray is one for the process, so jobs that overlap share it and the last one stops it."""

    def __init__(self) -> None:
        # Ray's processes die with the thread that started them, so it has to be a lasting one.
        self.thread = ThreadPoolExecutor(
            max_workers=1, thread_name_prefix="midas-ray", initializer=_block_sigterm
        )
        self._jobs = 0
        self._teardown = ExitStack()

    def enter(self, address: str | None) -> None:
        self._jobs += 1
        if not ray.is_initialized():
            self._teardown.enter_context(_joined(address) if address else private_ray())

    def leave(self) -> None:
        self._jobs -= 1
        if not self._jobs:
            self._teardown.close()


def _block_sigterm() -> None:
    """Ray's processes inherit this, so a signal to the whole job leaves their end to the driver.

    A driver whose node has gone before it aborts.
    """
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})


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
        init(address=address)
    except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        cause = one_line(error)
        raise InputError(f"cannot join Ray at '{address}' ({cause}): check ray.address") from None
    try:
        yield
    finally:
        ray.shutdown()
