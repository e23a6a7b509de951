"""How requests to one model must differ from the usual ones, as its replies have shown."""

import re
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from midas.llm.failures import NO_SYSTEM_ROLE
from midas.llm.wire import Send
from midas.mailbox import Failure

ROOMS = (2048, 8192, 24576)
"""The steps by which a reply's limit grows for a model that reasons."""
_SIGNS = {
    "temperature": "temperature",
    "max_tokens": "max_completion_tokens",
    "system": NO_SYSTEM_ROLE,
}
_STATED_WINDOW = re.compile(r"context (?:length|size|window)(?: is| of)?(?: only)? \(?(\d+)")


@dataclass
class Quirks:
    refused: set[str] = field(default_factory=set)
    reasoning_room: int = 0
    most_room: int = ROOMS[-1]
    tokens_past_limit: int = 0
    """The most that a reply has gone past its limit, where that does not bind thinking."""
    markup: float = 1
    """The most that a bill has been, as a multiple of the dearest listed price."""
    window: Annotated[int | None, Field(exclude=True)] = None
    """The context that the server has named. It is not stored, as a restart may change it."""

    def learn_refusal(self, failure: Failure, send: Send) -> bool:
        """Stop sending what a failure names. False if we did not send it."""
        sent = send.arguments.keys() | {message["role"] for message in send.messages}
        blamed = {name for name, sign in _SIGNS.items() if sign in failure.message} & sent
        self.refused |= blamed
        return bool(blamed)

    def learn_window(self, failure: Failure) -> None:
        if stated := _STATED_WINDOW.search(failure.message):
            self.window = int(stated[1])
