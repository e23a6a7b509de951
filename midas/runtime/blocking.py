"""Call a coroutine from ordinary code, also where an event loop is running, as in a notebook."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Ctrl-C cancels the work, waits for it to tidy up, and is then raised."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_on_another_thread(work)
    return asyncio.run(work)


def _run_on_another_thread(work: Coroutine[Any, Any, T]) -> T:
    started: Future[asyncio.Task[T]] = Future()

    async def announced() -> T:
        task = asyncio.create_task(work)
        started.set_result(task)
        return await task

    with ThreadPoolExecutor(max_workers=1) as thread:
        outcome = thread.submit(asyncio.run, announced())
        try:
            return outcome.result()
        except KeyboardInterrupt:
            task = started.result()
            task.get_loop().call_soon_threadsafe(task.cancel)
            raise
