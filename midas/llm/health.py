"""Tell a request's failure from its endpoint's by asking the endpoint, and wait out an outage."""

import asyncio
import math
from collections.abc import Awaitable, Callable

from midas.config.models import ModelConfig
from midas.llm.calls import Completion, Phase
from midas.mailbox import Failure

Probe = Callable[[], Awaitable[Completion | Failure]]

PASSING = ("transient", "unreachable", "rate_limit", "lost")
"""The kinds of failure that time may mend."""
_FAILURES_BEFORE_ASKING = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30
_FIRST_CONTACT_PROBES = 3


class Health:
    """Whether one role's model answers. `reached` holds the endpoints that ever have."""

    def __init__(self, model: ModelConfig, reached: set[str]) -> None:
        self.outages = 0
        self._model = model
        self._reached = reached
        self._departures = 0
        self._last_answered = 0
        self._failures_in_a_row = 0
        self._probing: dict[Phase, asyncio.Task[Failure | None]] = {}
        self._outage: tuple[Failure, float] | None = None
        self._interrupted = asyncio.Event()

    @property
    def in_doubt(self) -> bool:
        """Whether calls should hold back until the endpoint has been asked."""
        return self._failures_in_a_row >= _FAILURES_BEFORE_ASKING or self._outage is not None

    @property
    def waiting(self) -> str:
        if not (self._outage and self._probing):
            return ""
        failure, deadline = self._outage
        minutes = math.ceil(max(1, deadline - _now()) / 60)
        return f"Waiting up to {minutes} min for an answer: {failure.message}"

    def departure(self) -> int:
        """The number of a request that leaves now."""
        self._departures += 1
        return self._departures

    def note(self, departure: int, answer: Completion | Failure) -> None:
        """Only the newest requests count, as older ones say nothing of the present."""
        if departure < self._last_answered:
            return
        if isinstance(answer, Completion):
            self._reached.add(self._model.endpoint)
            self._last_answered, self._failures_in_a_row, self._outage = departure, 0, None
        elif answer.kind in ("transient", "unreachable", "refused"):
            self._failures_in_a_row += 1

    async def check(self, probe: Probe, phase: Phase) -> Failure | None:
        """None once the model has answered a request that left after now, or else why not."""
        asked_at = self._departures
        while self._last_answered <= asked_at:
            if phase not in self._probing:
                self._probing[phase] = asyncio.create_task(self._insist(probe, phase))
            if failure := await asyncio.shield(self._probing[phase]):
                return failure
        return None

    def interrupt(self) -> None:
        """Cut short the pause between probes, since the run or its search has ended."""
        self._interrupted.set()

    def close(self) -> None:
        for task in self._probing.values():
            task.cancel()

    async def _insist(self, probe: Probe, phase: Phase) -> Failure | None:
        try:
            tries = 0
            while isinstance(reply := await probe(), Failure):
                tries += 1
                if reply.kind not in PASSING:
                    return reply if reply.kind == "budget" else _fatal(reply)
                if end := self._end_of_patience(reply, tries):
                    return end
                await self._pause(min(_FIRST_PAUSE * 2 ** min(tries - 1, 10), _LONGEST_PAUSE))
            return None
        finally:
            del self._probing[phase]

    def _end_of_patience(self, failure: Failure, tries: int) -> Failure | None:
        minutes = self._model.outage_minutes if self._model.retries else 0
        self.outages += self._outage is None
        deadline = self._outage[1] if self._outage else _now() + 60 * minutes
        self._outage = failure, deadline
        # An address that has never spoken HTTP to us is more likely wrong than down.
        silent = failure.kind == "unreachable" or failure.may_be_billed
        if silent and self._model.endpoint not in self._reached and tries >= _FIRST_CONTACT_PROBES:
            return _fatal(failure)
        if _now() >= deadline and tries > self._model.retries:
            return _fatal(failure, f"; it gave no answer for {minutes:g} min" * bool(minutes))
        return None

    async def _pause(self, seconds: float) -> None:
        self._interrupted.clear()
        interrupted = asyncio.create_task(self._interrupted.wait())
        try:
            await asyncio.wait([interrupted], timeout=seconds)
        finally:
            interrupted.cancel()


def _fatal(failure: Failure, remark: str = "") -> Failure:
    return Failure(kind="fatal", message=failure.message + remark)


def _now() -> float:
    return asyncio.get_running_loop().time()
