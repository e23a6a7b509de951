"""Many rows through a run's models: the part that `apply` and `evaluate` share."""

import asyncio
import math
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TypeVar

from midas.llm.calls import Usage
from midas.mailbox import Failure, ReplyT, Request
from midas.runtime.backends import in_process, on_ray
from midas.runtime.dispatcher import GetStatus
from midas.runtime.workers import (
    JobSpec,
    WorkerKind,
    Workers,
    check_models,
    or_stop,
    running_workers,
)

ItemT = TypeVar("ItemT")
DoneT = TypeVar("DoneT")

# Up to this many rows are done in this process before Ray would have started.
ROWS_WORTH_RAY = 200
# Finished rows wait in memory behind a slow one, up to this many.
_MOST_WAITING = 8192
_TICK_SECONDS = 0.25
NOT_DONE = "not done: the job stopped early"


@dataclass(frozen=True)
class BatchProgress:
    """`rows` of `total` are done, the `failed` ones among them."""

    total: int
    rows: int
    failed: int
    usage: Usage
    waiting: str
    """The outage or the pause that calls are waiting out, in words."""


Report = Callable[[BatchProgress], None]


class Batch:
    """Asks the workers about rows and counts them, until a cap or a fatal failure stops it."""

    def __init__(
        self, workers: Workers, total: int, minutes: float | None, after: "Batch | None" = None
    ) -> None:
        """A batch `after` another is part of the same job: the count and the clock run on."""
        self.slots = workers.slots
        self.stop: Failure | None = None
        self.worth_repeating: bool = after.worth_repeating if after else False
        """Whether a request failed that might succeed another time."""
        self._mailboxes = workers.mailboxes
        self._total = total
        self._rows: int = after._rows if after else 0
        self._failed: int = after._failed if after else 0
        self._clock = asyncio.get_running_loop().time
        allowed = 60 * (minutes or math.inf)
        self._deadline: float = after._deadline if after else self._clock() + allowed

    async def ask(self, kind: WorkerKind, request: Request[ReplyT]) -> ReplyT | Failure:
        if self._clock() > self._deadline:
            self.stop = self.stop or Failure(kind="budget", message="the time is up")
        if self.stop:
            self.worth_repeating = True
            return _unanswered(self.stop)
        reply = await self._mailboxes[kind].ask(request)
        if isinstance(reply, Failure):
            self.worth_repeating |= reply.kind not in ("too_long", "refused")
            if reply.kind in ("fatal", "budget"):
                self.stop = self.stop or reply
                return _unanswered(reply)
        return reply

    def count(self, *, failed: bool) -> None:
        self._rows += 1
        self._failed += failed

    async def progress(self) -> BatchProgress:
        status = or_stop(await self._mailboxes["dispatcher"].ask(GetStatus()))
        return BatchProgress(self._total, self._rows, self._failed, status.usage, status.waiting)

    @asynccontextmanager
    async def reporting(self, report: Report | None) -> AsyncIterator[None]:
        """Report a few times a second while the block runs, and once more at its end."""
        if report is None:
            yield
            return
        watching = asyncio.create_task(self._watch(report))
        try:
            yield
        finally:
            watching.cancel()
            await asyncio.gather(watching, return_exceptions=True)
        report(await self.progress())

    async def _watch(self, report: Report) -> None:
        while True:
            report(await self.progress())
            await asyncio.sleep(_TICK_SECONDS)


@asynccontextmanager
async def running_batch(spec: JobSpec, rows: int, after: Batch | None) -> AsyncIterator[Batch]:
    check_models(spec.models_in_use, spec.ray)
    worth_ray = rows > ROWS_WORTH_RAY or (rows > 1 and spec.ray.address)
    async with running_workers(spec, on_ray if worth_ray else in_process) as workers:
        yield Batch(workers, rows, spec.budget.minutes, after)


def _unanswered(stop: Failure) -> Failure:
    """What stopped the job may be one row's error, which is not put on the others."""
    message = f"not done: {stop.message}" if stop.kind == "budget" else NOT_DONE
    return Failure(kind=stop.kind, message=message)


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
