"""Decide, after each attempt at a call, whether to take it, try again or stop the run."""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from tenacity import AsyncRetrying, RetryCallState, retry_if_result, wait_random_exponential

from midas.config.models import ModelConfig
from midas.llm.calls import Call, Completion
from midas.llm.route import Quirks
from midas.llm.wire import Send
from midas.mailbox import Failure

Reply = Completion | Failure

_BACK_OFF = wait_random_exponential(multiplier=0.5, min=0.2, max=20)
_LONGEST_RETRY_AFTER = 600
# An empty reply may be a server's hiccup. Three in a row are the model's answer.
_EMPTY_RETRIES = 2
_ADJUSTMENTS = 8
_FIRST_CONTACT_RETRIES = 2
_CALLS_LOST_IN_A_ROW = 8


@dataclass
class Health:
    """How a role's calls have fared lately."""

    ever_answered: bool = False
    lost_in_a_row: int = 0


class Attempts:
    """The bounded series of attempts at one call."""

    def __init__(self, model: ModelConfig, quirks: Quirks, health: Health) -> None:
        self.quirks = quirks
        self._model = model
        self._health = health
        self._failures: Counter[str] = Counter()

    async def run(self, attempt: Callable[[], Awaitable[Reply]]) -> Reply:
        retrying = AsyncRetrying(retry=retry_if_result(self._worth_retrying), wait=_wait)

        async def attempt_once() -> Reply:
            return await attempt()

        return self._conclude(await retrying(attempt_once))

    def review(self, answer: Reply, call: Call, send: Send) -> Reply:
        """The answer, or a failure if it only shows how the request must change."""
        room = send.output_limit - call.max_tokens
        if isinstance(answer, Failure):
            return self._review_failure(answer, send, room)
        if self._model.embedded:
            answer = answer.model_copy(update={"text": call.opening + answer.text})
        empty = not answer.text.strip()
        thinking = answer.cut_off and (answer.reasoned or empty)
        if thinking and self.quirks.make_room_to_reason(room):
            return Failure(kind="parameter", message="the reply was cut off while reasoning")
        if empty and not self._model.embedded and self._failures["empty"] < _EMPTY_RETRIES:
            return Failure(kind="empty", message=f"{self._model.model} sent an empty reply")
        return answer

    def _review_failure(self, failure: Failure, send: Send, room: int) -> Failure:
        if failure.kind == "parameter" and self.quirks.learn_refusal(failure, send):
            return failure
        rejected = failure.kind in ("parameter", "refused", "too_long")
        if rejected and self.quirks.give_up_room(failure, room):
            return Failure(kind="parameter", message=failure.message)
        if failure.kind == "parameter":
            return Failure(kind="refused", message=failure.message)
        if (failure.retry_after or 0) > _LONGEST_RETRY_AFTER:
            wait = f"; it asks for a wait of {failure.retry_after:.0f} s"
            return Failure(kind="fatal", message=failure.message + wait)
        return failure

    def _worth_retrying(self, reply: Reply) -> bool:
        if isinstance(reply, Completion):
            return False
        retries = self._model.retries
        allowed = {
            "transient": retries,
            "unreachable": retries if self._health.ever_answered else _FIRST_CONTACT_RETRIES,
            "rate_limit": 3 * retries,
            "lost": 12,
            "empty": _EMPTY_RETRIES,
            "parameter": _ADJUSTMENTS,
        }
        self._failures[reply.kind] += 1
        return self._failures[reply.kind] <= allowed.get(reply.kind, 0)

    def _conclude(self, reply: Reply) -> Reply:
        """A model that fails every call ends the run, instead of leaving it without scores."""
        health = self._health
        if isinstance(reply, Completion):
            health.ever_answered, health.lost_in_a_row = True, 0
        elif reply.kind not in ("too_long", "budget"):
            health.lost_in_a_row += 1
            if reply.kind == "unreachable" or health.lost_in_a_row >= _CALLS_LOST_IN_A_ROW:
                return Failure(kind="fatal", message=reply.message)
        return reply


def _wait(state: RetryCallState) -> float:
    assert state.outcome is not None
    failure: Failure = state.outcome.result()
    if failure.kind in ("parameter", "empty"):
        return 0
    return max(failure.retry_after or 0, _BACK_OFF(state))
