"""One model's limits on concurrency, and on requests and tokens a minute."""

import asyncio
import math
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from midas.config.models import ModelConfig
from midas.llm.calls import Completion
from midas.llm.failures import never_arrived
from midas.mailbox import Failure

# A request reaches the server a little after it leaves, so our minute is longer than theirs.
_WINDOW_SECONDS = 61.0
_BACK_OFF = 0.7
# Requests that leave together return together, and each slot then waits while all are handled.
# So they leave this far apart, about what handling one takes, if the endpoint is slow enough.
_SPACING_SECONDS = 0.008
# A busy process wakes late. Turns that it missed this recently are still taken.
_CATCH_UP_SECONDS = 0.03
# After a failure, no request is sent ahead for this long.
_WARY_SECONDS = 30


@dataclass(eq=False)
class Ticket:
    """A request's place in the last minute."""

    issued_at: float
    tokens: int
    sent: bool = False


@dataclass(eq=False)
class Slots:
    """The requests that a server takes at once, whichever of its models they are for."""

    most: int
    ahead: int = 0
    """How many more may wait in the gateway, so that one is ready when a slot frees."""
    busy: int = 0
    released: asyncio.Event = field(default_factory=asyncio.Event)


class Throttle:
    """Admits requests in order of arrival. Concurrency shrinks on a 429 and then grows back."""

    def __init__(self, sharers: Sequence[ModelConfig], server: Slots | None = None) -> None:
        self._server = server or Slots(min(model.max_concurrency for model in sharers))
        self._most_slots = self._server.most
        self._requests = min(model.requests_per_minute or math.inf for model in sharers)
        self._tokens = min(model.tokens_per_minute or math.inf for model in sharers)
        self.slots = float(self._most_slots)
        self._busy = 0
        self._paused_until = 0.0
        self._shrunk_at = -math.inf
        self._quickest_reply = math.inf
        self._next_turn = 0.0
        self._wary_until = 0.0
        self._recent: deque[Ticket] = deque()
        self._recent_tokens = 0
        self._head_of_queue = asyncio.Lock()

    @property
    def gateway_slots(self) -> int | None:
        """The limit that the gateway must keep, where requests are sent ahead."""
        return self._server.most if self._server.ahead else None

    @property
    def pause(self) -> float:
        """The seconds that remain of a wait that the provider asked for."""
        return max(0.0, self._paused_until - _now())

    async def acquire(self, tokens: int) -> Ticket:
        """Wait until a request of about this many tokens may leave."""
        async with self._head_of_queue:
            while (delay := self._delay(tokens)) > 0:
                self._server.released.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(delay):
                        await self._server.released.wait()
            ticket = Ticket(_now(), tokens)
            self._busy += 1
            self._server.busy += 1
            turn = max(self._next_turn, ticket.issued_at - _CATCH_UP_SECONDS)
            self._next_turn = turn + self._spacing()
            self._recent.append(ticket)
            self._recent_tokens += tokens
            return ticket

    def answered(self, ticket: Ticket, answer: Completion | Failure) -> None:
        """Learn from a request that was sent: its true size, or that we were too fast."""
        ticket.sent = not never_arrived(answer)
        if isinstance(answer, Completion):
            self._recount(ticket, answer.input_tokens + answer.output_tokens)
            self._quickest_reply = min(self._quickest_reply, _now() - ticket.issued_at)
            self.slots = min(self._most_slots, self.slots + max(0.1, 1 / self.slots))
            return
        self._wary_until = _now() + _WARY_SECONDS
        if answer.kind == "rate_limit":
            self._paused_until = max(self._paused_until, _now() + (answer.retry_after or 0))
            # The requests that were already under way say nothing about the new limit.
            if ticket.issued_at > self._shrunk_at:
                self.slots = max(1.0, min(self.slots, self._busy) * _BACK_OFF)
                self._shrunk_at = _now()

    def release(self, ticket: Ticket) -> None:
        """Free the slot. A request that never left gives back its place in the minute too."""
        self._busy -= 1
        self._server.busy -= 1
        if not ticket.sent and ticket in self._recent:
            self._recount(ticket, 0)
            self._recent.remove(ticket)
        self._server.released.set()

    def _recount(self, ticket: Ticket, tokens: int) -> None:
        if self._recent and ticket.issued_at >= self._recent[0].issued_at:
            self._recent_tokens += tokens - ticket.tokens
            ticket.tokens = tokens

    def _delay(self, tokens: int) -> float:
        now = _now()
        while self._recent and self._recent[0].issued_at + _WINDOW_SECONDS <= now:
            self._recent_tokens -= self._recent.popleft().tokens
        ahead = self._ahead(now)
        if self._busy >= int(self.slots) + ahead or self._server.busy >= self._server.most + ahead:
            return _WINDOW_SECONDS
        full = len(self._recent) >= self._requests or self._recent_tokens + tokens > self._tokens
        if full and self._recent:
            return self._recent[0].issued_at + _WINDOW_SECONDS - now
        return max(self._paused_until, self._next_turn) - now

    def _ahead(self, now: float) -> int:
        """A waiting request leaves at a time that we do not choose, so only while all is well."""
        unlimited = self._requests == self._tokens == math.inf and self.slots == self._most_slots
        calm = self._quickest_reply < math.inf and now >= self._wary_until
        return self._server.ahead if unlimited and calm else 0

    def _spacing(self) -> float:
        if self._quickest_reply == math.inf:
            return 0
        return min(_SPACING_SECONDS, 0.8 * self._quickest_reply / self._most_slots)


def _now() -> float:
    return asyncio.get_running_loop().time()
