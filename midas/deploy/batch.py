"""Many rows through a run's models: the part that `apply` and `evaluate` share."""

import asyncio
import math
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from midas.config.models import ModelsConfig, Role
from midas.config.run import BudgetConfig, MetricSpec, RayConfig
from midas.llm.calls import Usage
from midas.mailbox import Failure, ReplyT, Request
from midas.prompt.template import Prompt, with_placeholders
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
from midas.store.folder import JOURNAL, LOG, StoredRun

ItemT = TypeVar("ItemT")
DoneT = TypeVar("DoneT")

# Up to this many rows are done in this process before Ray would have started.
ROWS_WORTH_RAY = 200
# Finished rows wait in memory behind a slow one, up to this many.
_MOST_WAITING = 8192
_TICK_SECONDS = 0.25


@dataclass(frozen=True)
class BatchProgress:
    """`rows` of `total` are done, the `failed` ones among them."""

    total: int
    rows: int
    failed: int
    usage: Usage


Report = Callable[[BatchProgress], None]


class Batch:
    """Asks the workers about rows and counts them, until a cap or a fatal failure stops it."""

    def __init__(self, workers: Workers, total: int, minutes: float | None) -> None:
        self.slots = workers.slots
        self.stop: Failure | None = None
        self.worth_repeating = False
        """Whether a request failed that might succeed another time."""
        self._mailboxes = workers.mailboxes
        self._total = total
        self._rows = self._failed = 0
        self._clock = asyncio.get_running_loop().time
        self._deadline = self._clock() + 60 * (minutes or math.inf)

    async def ask(self, kind: WorkerKind, request: Request[ReplyT]) -> ReplyT | Failure:
        if self._clock() > self._deadline:
            self.stop = self.stop or Failure(kind="budget", message="the time is up")
        if self.stop:
            self.worth_repeating = True
            return self.stop
        reply = await self._mailboxes[kind].ask(request)
        if isinstance(reply, Failure):
            self.worth_repeating |= reply.kind != "too_long"
            if reply.kind in ("fatal", "budget"):
                self.stop = self.stop or reply
        return reply

    def count(self, *, failed: bool) -> None:
        self._rows += 1
        self._failed += failed

    async def progress(self) -> BatchProgress:
        status = or_stop(await self._mailboxes["dispatcher"].ask(GetStatus()))
        return BatchProgress(self._total, self._rows, self._failed, status.usage)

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


@dataclass(frozen=True)
class Deployment:
    """A run, with the models, the caps and the cluster that it is used with now."""

    run: StoredRun
    models: ModelsConfig
    budget: BudgetConfig
    ray: RayConfig

    @property
    def winner(self) -> Prompt:
        return _without_pool(self.run.result.prompt)

    def given(self, text: str) -> Prompt:
        """A prompt that the user gives in the winner's place."""
        template = with_placeholders(text, context=bool(self.run.config.data.context))
        return Prompt(template=template, answer_tag=self.winner.answer_tag)

    @asynccontextmanager
    async def batch(
        self,
        rows: int,
        *,
        journal: Path | None = None,
        metrics: Mapping[str, MetricSpec] | None = None,
    ) -> AsyncIterator[Batch]:
        """Without a `journal`, the answers are forgotten when the block ends."""
        worth_ray = rows > ROWS_WORTH_RAY or (rows > 1 and self.ray.address)
        with TemporaryDirectory(prefix="midas-") as scratch:
            spec = self._spec(journal or Path(scratch, JOURNAL), Path(scratch, LOG), metrics or {})
            check_models(spec.models_in_use, spec.ray)
            async with running_workers(spec, on_ray if worth_ray else in_process) as workers:
                yield Batch(workers, rows, self.budget.minutes)

    def _spec(self, journal: Path, log: Path, metrics: Mapping[str, MetricSpec]) -> JobSpec:
        setup = self.run.setup
        roles: tuple[Role, ...] = ("generator", "scorer") if "judge" in metrics else ("generator",)
        return JobSpec(
            models=self.models,
            roles=roles,
            max_tokens=self.models.of("generator").max_tokens or setup.max_tokens,
            examples=setup.splits.examples,
            journal=journal.resolve(),
            log=log,
            budget=self.budget,
            ray=self.ray,
            policy=self.run.state.policy,
            metrics=metrics,
            judge=self.run.config.judge,
            neural=setup.neural,
        )


def _without_pool(prompt: Prompt) -> Prompt:
    """The pool would travel with every request."""
    return Prompt(**prompt.model_dump())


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
