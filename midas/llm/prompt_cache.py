"""When to mark a call's fixed messages for a provider that caches only what is marked."""

import asyncio
import math
from typing import Any

from midas.llm.calls import Call, ChatMessage

# Providers keep an entry for five minutes after its last use.
_KEPT_SECONDS = 280


class PromptCache:
    """Writing costs extra, and an entry can be read only once its request has been answered.

    So one request writes a prefix, and those that leave meanwhile go unmarked.
    """

    def __init__(self) -> None:
        self._kept_until: dict[int, float] = {}
        self._being_written: set[int] = set()

    def claim(self, call: Call) -> bool:
        """Whether to mark this request. If so, `release` must follow."""
        prefix = _prefix(call)
        if self._kept_until.get(prefix, -math.inf) > asyncio.get_running_loop().time():
            return True
        first = prefix not in self._being_written
        self._being_written.add(prefix)
        return first

    def release(self, call: Call, left_at: float, *, answered: bool) -> None:
        prefix = _prefix(call)
        self._being_written.discard(prefix)
        if answered:
            self._kept_until[prefix] = left_at + _KEPT_SECONDS


def with_mark(messages: list[ChatMessage], count: int) -> list[Any]:
    """The messages, with a mark that ends the first `count` of them."""
    if not count:
        return messages
    last = messages[count - 1]
    block = {"type": "text", "text": last["content"], "cache_control": {"type": "ephemeral"}}
    return [*messages[: count - 1], {"role": last["role"], "content": [block]}, *messages[count:]]


def _prefix(call: Call) -> int:
    return hash(tuple(message["content"] for message in call.messages[: call.fixed_messages]))
