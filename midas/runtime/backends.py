"""The two places where a job's workers can run."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from midas.runtime.workers import JobSpec, Spawn


@asynccontextmanager
async def in_process(_: JobSpec) -> AsyncIterator[Spawn]:
    """The backend for a job too small to be worth starting Ray."""
    yield lambda _, build: build()


def on_ray(spec: JobSpec) -> AbstractAsyncContextManager[Spawn]:
    # Importing Ray takes a while, and many commands never need it.
    from midas.runtime import placement

    return placement.on_ray(spec)
