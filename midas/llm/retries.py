"""Decide, after each attempt at a call, whether to take it, change it or try again."""

import re
from collections import Counter
from collections.abc import Awaitable, Callable

from tenacity import AsyncRetrying, RetryCallState, retry_if_result, wait_random_exponential

from midas.llm.calls import Call, Completion
from midas.llm.quirks import ROOMS, Quirks
from midas.llm.route import Route, output_limit
from midas.llm.wire import Send
from midas.mailbox import Failure

Reply = Completion | Failure

_BACK_OFF = wait_random_exponential(multiplier=0.5, min=0.2, max=20)
_LONGEST_RETRY_AFTER = 600
# An empty reply may be a server's hiccup. Three in a row are the model's answer.
_EMPTY_RETRIES = 2
_ADJUSTMENTS = 12
_SMALLEST_ROOM = 256
_OUTPUT_LIMIT_NAMED = re.compile(
    r"max_?(completion|output)?_?tokens|(completion|maximum) tokens", re.I
)


class Attempts:
    """The bounded series of attempts at one call. A probe's first answer or failure stands."""

    def __init__(self, call: Call, route: Route, quirks: Quirks, *, probe: bool = False) -> None:
        self.call = call
        self.probe = probe
        self.declined = False
        """Whether the model itself answered with a refusal."""
        self._route = route
        self._quirks = quirks
        self._failures: Counter[str] = Counter()
        self._room = 0
        self._most_room = ROOMS[-1]

    @property
    def failures(self) -> int:
        return self._failures.total()

    @property
    def output_limit(self) -> int:
        """The limit for the next attempt."""
        quirks = self._quirks
        room = min(max(self._room, quirks.reasoning_room), self._most_room, quirks.most_room)
        return output_limit(self.call, self._route, quirks, room)

    async def run(
        self, attempt: Callable[[], Awaitable[Reply]], on_retry: Callable[[Failure, float], None]
    ) -> Reply:
        """`on_retry` is told each failure that is tried again, and the seconds until then."""
        replies = [await attempt()]
        # Most calls end here, and setting tenacity up would be a tenth of all that they cost.
        if isinstance(replies[0], Completion):
            return replies[0]

        async def next_reply() -> Reply:
            return replies.pop() if replies else await attempt()

        retrying = AsyncRetrying(
            retry=retry_if_result(self._worth_retrying),
            wait=_wait,
            before_sleep=lambda state: on_retry(_failure_in(state), state.upcoming_sleep),
        )
        reply: Reply = await retrying(next_reply)
        return reply

    def review(self, answer: Reply, send: Send, *, proven: bool) -> Reply:
        """The answer, or a failure if it only shows how the request must change.

        `proven` says that the model has finished other replies in this role.
        """
        if isinstance(answer, Failure):
            return self._review_failure(answer, send)
        model = self._route.model
        if self.probe:
            return answer
        if answer.refusal:
            self.declined = True
            return Failure(
                kind="refused", message=f"{model.model} declined ({answer.refusal[:300]})"
            )
        if model.embedded:
            answer = answer.model_copy(update={"text": self.call.opening + answer.text})
        empty = not answer.text.strip()
        if answer.cut_off:
            if (answer.reasoned or empty) and self._make_room(answer, send, proven=proven):
                return Failure(kind="parameter", message="the reply was cut off while reasoning")
        elif empty and not model.embedded and self._failures["empty"] < _EMPTY_RETRIES:
            return Failure(kind="empty", message=f"{model.model} sent an empty reply")
        elif self._room:
            self._share_room()
        return answer

    def _make_room(self, answer: Completion, send: Send, *, proven: bool) -> bool:
        """Allow more than a reply that was cut off had. False if no more is worth paying for."""
        if self.output_limit > send.output_limit:
            return True
        shared = self._quirks.reasoning_room
        if not answer.reasoned:
            most = ROOMS[0]
        else:
            # Where others finish, one endless thought gets little more than they needed.
            most = max(ROOMS[1], 4 * shared) if proven else ROOMS[-1]
        larger = [room for room in ROOMS if max(self._room, shared) < room <= most]
        if larger:
            self._room = larger[0]
            if not proven and answer.reasoned:
                self._share_room()
        return self.output_limit > send.output_limit

    def _share_room(self) -> None:
        quirks = self._quirks
        quirks.reasoning_room = min(max(quirks.reasoning_room, self._room), quirks.most_room)

    def _give_up_room(self, failure: Failure, send: Send) -> bool:
        """Ask for less, if the room to reason may be why a request was rejected."""
        tried = send.output_limit - self.call.max_tokens - self._route.info.thinking_budget
        half = tried // 2 if tried >= 2 * _SMALLEST_ROOM else 0
        if failure.kind == "too_long":
            self._quirks.learn_window(failure)
            if self.output_limit >= send.output_limit:
                self._most_room = half
        elif tried > 0 and _OUTPUT_LIMIT_NAMED.search(failure.message):
            self._quirks.most_room = min(self._quirks.most_room, half)
            self._quirks.reasoning_room = min(self._quirks.reasoning_room, half)
        else:
            return False
        return self.output_limit < send.output_limit

    def _review_failure(self, failure: Failure, send: Send) -> Failure:
        if failure.kind == "parameter" and self._quirks.learn_refusal(failure, send):
            return failure
        rejected = failure.kind in ("parameter", "refused", "too_long")
        if rejected and self._give_up_room(failure, send):
            return Failure(kind="parameter", message=failure.message)
        if failure.kind == "parameter":
            return Failure(kind="refused", message=failure.message)
        longest = max(_LONGEST_RETRY_AFTER, 60 * self._route.model.outage_minutes)
        if (failure.retry_after or 0) > longest:
            wait = f"; it asks for a wait of {failure.retry_after:.0f} s"
            return Failure(kind="fatal", message=failure.message + wait)
        return failure

    def _worth_retrying(self, reply: Reply) -> bool:
        if isinstance(reply, Completion) or (self.probe and reply.kind != "parameter"):
            return False
        retries = self._route.model.retries
        allowed = {
            "transient": retries,
            "unreachable": retries,
            "rate_limit": 3 * retries,
            "lost": 12,
            "empty": _EMPTY_RETRIES,
            "parameter": _ADJUSTMENTS,
        }
        self._failures[reply.kind] += 1
        return self._failures[reply.kind] <= allowed.get(reply.kind, 0)


def _failure_in(state: RetryCallState) -> Failure:
    assert state.outcome is not None
    failure: Failure = state.outcome.result()
    return failure


def _wait(state: RetryCallState) -> float:
    failure = _failure_in(state)
    if failure.kind in ("parameter", "empty"):
        return 0
    return max(failure.retry_after or 0, _BACK_OFF(state))
