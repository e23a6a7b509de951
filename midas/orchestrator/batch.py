"""Run a finished prompt over many rows: the part that `apply` and `evaluate` share."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from midas.models.calls import Usage
from midas.orchestrator.dispatcher import GetStatus
from midas.orchestrator.team import Team, or_stop

ItemT = TypeVar("ItemT")
DoneT = TypeVar("DoneT")

# Finished rows wait in memory behind a slow one, up to this many.
_MOST_WAITING = 8192
_TICK_SECONDS = 0.25


@dataclass(frozen=True)
class BatchProgress:
    rows: int
    failed: int
    usage: Usage


async def in_order(
    items: Iterable[ItemT], work: Callable[[ItemT], Awaitable[DoneT]], slots: int
) -> AsyncGenerator[tuple[ItemT, DoneT], None]:
    """Each item with its result, in the items' order, in memory that does not grow with them."""
    # More than the endpoint takes, so that a freed slot finds its next request already there.
    running = asyncio.Semaphore(slots * 3 // 2 + 128)
    waiting: deque[tuple[ItemT, asyncio.Future[DoneT]]] = deque()
    try:
        for item in items:
            while waiting and (waiting[0][1].done() or len(waiting) >= _MOST_WAITING):
                yield waiting[0][0], await waiting[0][1]
                waiting.popleft()
            await running.acquire()
            job = asyncio.ensure_future(work(item))
            job.add_done_callback(lambda _: running.release())
            waiting.append((item, job))
        while waiting:
            yield waiting[0][0], await waiting[0][1]
            waiting.popleft()
    finally:
        for _, unfinished in waiting:
            unfinished.cancel()
        await asyncio.gather(*(job for _, job in waiting), return_exceptions=True)


class Tally:
    """Counts rows, and reports them with the cost so far a few times a second."""

    def __init__(self, team: Team, report: Callable[[BatchProgress], None] | None) -> None:
        self._dispatcher = team.members["dispatcher"]
        self._report = report or (lambda _: None)
        self._rows = self._failed = 0
        self._watching: asyncio.Task[None] | None = None

    def count(self, *, failed: bool) -> None:
        self._rows += 1
        self._failed += failed

    async def now(self) -> BatchProgress:
        status = or_stop(await self._dispatcher.ask(GetStatus()))
        return BatchProgress(self._rows, self._failed, status.usage)

    async def __aenter__(self) -> "Tally":
        self._watching = asyncio.create_task(self._watch())
        return self

    async def __aexit__(self, *_: object) -> None:
        assert self._watching is not None
        self._watching.cancel()
        await asyncio.gather(self._watching, return_exceptions=True)

    async def _watch(self) -> None:
        while True:
            self._report(await self.now())
            await asyncio.sleep(_TICK_SECONDS)
