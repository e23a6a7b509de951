"""The embedded model as an event loop sees it."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from midas.errors import InputError
from midas.llm.embedded.files import locate
from midas.llm.embedded.request import Completion, Request
from midas.llm.embedded.tuning import keep_few_kernels, keep_freed_memory, shorten_spinning

if TYPE_CHECKING:
    from midas.llm.embedded.engine import Engine


class EmbeddedModel:
    """A chat model on a thread of its own, which batches concurrent requests."""

    def __init__(self, name: str) -> None:
        """Load the model of a folder or Hugging Face id. This blocks for seconds."""
        folder = locate(name)
        # Loading happens there too, since each thread that uses PyTorch gets its own OpenMP team.
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="embedded-model")
        self._engine = self._thread.submit(_load_engine, folder).result()

    async def complete(
        self,
        messages: list[dict[str, str]],
        *,
        max_tokens: int,
        temperature: float,
        seed: int | None = None,
        stop: Sequence[str] = (),
    ) -> Completion:
        """Answer the messages, or continue the last one if it is the assistant's.

        The reply ends with the first of the `stop` strings that it holds.
        """
        if not (messages and max_tokens > 0 and temperature >= 0):
            raise InputError("a request needs a message, max_tokens ≥ 1 and temperature ≥ 0")
        request = Request(messages, max_tokens, temperature, seed, tuple(stop))
        self._engine.arrivals.append(request)
        self._thread.submit(self._engine.run_until_idle)
        return await asyncio.wrap_future(request.outcome)

    def close(self) -> None:
        """Fail the unfinished requests and end the thread."""
        self._engine.closed = True
        self._thread.shutdown()


def _load_engine(folder: Path) -> "Engine":
    shorten_spinning()
    keep_few_kernels()
    keep_freed_memory()
    from midas.llm.embedded.engine import Engine

    return Engine(folder)
