"""How the parts talk: a typed request goes to a mailbox, and a typed reply or failure returns."""

from typing import Any, Generic, Literal, Protocol, TypeVar

from midas.frozen import Frozen

ReplyT = TypeVar("ReplyT")

FailureKind = Literal[
    "transient",
    "unreachable",
    "rate_limit",
    "parameter",
    "lost",
    "empty",
    "too_long",
    "refused",
    "unparsable",
    "unjudged",
    "raised",
    "budget",
    "fatal",
]


class Failure(Frozen):
    """Why a request has no reply. `budget` ends a search and `fatal` ends a run."""

    kind: FailureKind
    message: str
    retry_after: float | None = None
    may_be_billed: bool = False


class Request(Frozen, Generic[ReplyT]):
    """A message whose reply is a `ReplyT`."""


class Mailbox(Protocol):
    """Whatever answers requests: an agent in this process, or a link to an actor that holds one."""

    async def ask(self, request: Request[ReplyT]) -> ReplyT | Failure: ...


class Responder:
    """A mailbox that answers each request with its method for that request's type."""

    def __init__(self, handlers: dict[type, Any]) -> None:
        self._handlers = handlers

    async def ask(self, request: Request[ReplyT]) -> ReplyT | Failure:
        reply: ReplyT | Failure = await self._handlers[type(request)](request)
        return reply
