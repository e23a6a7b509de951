"""The two places where a job's workers can run."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from importlib import import_module

from midas.config.run import RayConfig
from midas.runtime.workers import Backend, JobSpec, Spawn

# A thread waits this long for a busy one after each system call, and Ray's start makes thousands.
_SWITCH_SECONDS = 0.0001


@asynccontextmanager
async def in_process(_: JobSpec) -> AsyncIterator[Spawn]:
    """The backend for a job too small to be worth starting Ray."""
    yield lambda _, build: build()


def on_ray(spec: JobSpec) -> AbstractAsyncContextManager[Spawn]:
    # Importing Ray takes a while, and many commands never need it.
    from midas.runtime import placement

    return placement.on_ray(spec)


@asynccontextmanager
async def starting_early(backend: Backend, config: RayConfig) -> AsyncIterator[Backend]:
    """The backend for one job. Ray and litellm load meanwhile, whenever the caller awaits.

    If they fail, the job's start says so. A job that never starts hears nothing of it.
    """
    if backend is not on_ray:
        yield backend
        return

    @asynccontextmanager
    async def once_started(spec: JobSpec) -> AsyncIterator[Spawn]:
        async with (await starting)(spec) as spawn:
            yield spawn

    async with AsyncExitStack() as stack:
        starting = asyncio.create_task(_start_ray(config, stack))
        try:
            yield once_started
        finally:
            starting.cancel()
            await asyncio.gather(starting, return_exceptions=True)


async def _start_ray(config: RayConfig, stack: AsyncExitStack) -> Backend:
    usual = sys.getswitchinterval()
    try:
        sys.setswitchinterval(min(usual, _SWITCH_SECONDS))
        await asyncio.to_thread(import_module, "ray")
        from midas.runtime import placement

        return await stack.enter_async_context(placement.with_first_gateway(config))
    finally:
        # A job that began during another's start has seen the short interval, not the usual one.
        if usual > 2 * _SWITCH_SECONDS:
            sys.setswitchinterval(usual)
