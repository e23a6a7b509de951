"""Run the real engine on simulated models, without Ray or HTTP, on a clock that skips waiting."""

import asyncio
import selectors
import zlib
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from benchmarks.simulation import SimulatedTask
from midas.llm.calls import Completion, ModelInfo
from midas.llm.sizes import likely_input_tokens
from midas.llm.wire import Describe, Send
from midas.mailbox import Mailbox, Responder
from midas.runtime.workers import Backend, JobSpec, Spawn, WorkerKind
from midas.text import estimate_tokens

T = TypeVar("T")


class SimulatedGateway(Responder):
    def __init__(self, task: SimulatedTask) -> None:
        super().__init__({Describe: self._describe, Send: self._send})
        self._task = task
        self._seen: Counter[str] = Counter()

    async def _describe(self, _: Describe) -> ModelInfo:
        return ModelInfo(context_window=8192)

    async def _send(self, request: Send) -> Completion:
        model, sample = request.arguments["model"].partition("/")[2], 0
        if request.arguments["temperature"]:
            self._seen[asked := str(request.messages)] += 1
            sample = zlib.crc32(bytes(self._seen[asked]))
        text = self._task.reply(model, request.messages, sample)
        await asyncio.sleep(self._task.latency(model))
        return Completion(
            text=text,
            input_tokens=likely_input_tokens(request.messages),
            output_tokens=estimate_tokens(text),
        )


def backend_with(gateway: Mailbox) -> Backend:
    """Everything in this process, with a stand-in for litellm."""

    def spawn(kind: WorkerKind, build: Callable[[], Mailbox]) -> Mailbox:
        return gateway if kind == "gateway" else build()

    @asynccontextmanager
    async def backend(_: JobSpec) -> AsyncIterator[Spawn]:
        yield spawn

    return backend


class _SkippingSelector(selectors.DefaultSelector):
    skipped = 0.0

    def select(self, timeout: float | None = None) -> Any:
        events = super().select(None if timeout is None else 0)
        self.skipped += 0 if events else timeout or 0
        return events


class _SkippingLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._clock = _SkippingSelector()
        super().__init__(self._clock)

    def time(self) -> float:
        return self._clock.skipped


def run_skipping_waits(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on a clock that jumps to the next timer whenever all tasks are waiting."""
    with asyncio.Runner(loop_factory=_SkippingLoop) as runner:
        return runner.run(work)
