"""Hold requests ready in the gateway, since asking the dispatcher would leave a slot idle."""

import asyncio
from collections.abc import Awaitable, Callable

from midas.llm.calls import Completion
from midas.mailbox import Failure

_HELD_BACK = Failure(kind="lost", message="the request was held back after another failed")


class SlotQueue:
    """One server's slots. A failure sends the waiting requests back, unsent, to the dispatcher."""

    def __init__(self, slots: int) -> None:
        self._free = asyncio.Semaphore(slots)
        self._failures = 0

    async def run(
        self, send: Callable[[], Awaitable[Completion | Failure]]
    ) -> Completion | Failure:
        failures = self._failures
        async with self._free:
            if failures != self._failures:
                return _HELD_BACK
            answer = await send()
            self._failures += isinstance(answer, Failure)
            return answer
