"""A mailbox in a Ray actor, and the link through which others reach it.

An actor call costs about as much CPU as the work that a message asks for, so messages travel in
batches. Each reply still returns as soon as it is ready: no request waits for its batch.
"""

import asyncio
import gc
import itertools
import traceback
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from ray.exceptions import RayError

from midas.errors import MidasError
from midas.mailbox import Failure, Mailbox, ReplyT, Request

# A batch leaves at once, and the next one no sooner than this.
_PAUSE_SECONDS = 0.01

Numbered = list[tuple[int, Any]]


@dataclass
class _Outbox:
    """Messages that wait to leave together."""

    messages: Numbered = field(default_factory=list)
    filled: asyncio.Event = field(default_factory=asyncio.Event)

    def put(self, number: int, message: Any) -> None:
        self.messages.append((number, message))
        self.filled.set()

    async def take(self) -> Numbered:
        await self.filled.wait()
        self.filled.clear()
        batch, self.messages = self.messages, []
        return batch


class Host:
    """The body of every actor: it builds a mailbox and passes requests to it."""

    def __init__(self) -> None:
        gc.disable()
        self._mailbox: asyncio.Future[Mailbox] | None = None
        self._outboxes: dict[str, _Outbox] = {}
        self._work: set[asyncio.Task[None]] = set()

    async def open(self, builders: list[Awaitable[Callable[[], Mailbox]]]) -> str:
        """Start a conversation. A restarted actor does not know it, which tells the caller.

        Every caller brings the mailbox's builder, in a list so that Ray fetches it only if asked.
        """
        self._mailbox = self._mailbox or asyncio.ensure_future(self._build(builders[0]))
        conversation = uuid.uuid4().hex
        self._outboxes[conversation] = _Outbox()
        return conversation

    async def post(self, conversation: str, requests: Numbered) -> None:
        outbox = self._outboxes[conversation]
        for number, request in requests:
            task = asyncio.create_task(self._answer(number, request, outbox))
            self._work.add(task)
            task.add_done_callback(self._work.discard)

    async def collect(self, conversation: str) -> Numbered:
        return await self._outboxes[conversation].take()

    async def _build(self, builder: Awaitable[Callable[[], Mailbox]]) -> Mailbox:
        try:
            return (await builder)()
        finally:
            # What imports made is here to stay. Searching it for garbage doubles litellm's cost.
            gc.freeze()
            gc.enable()

    async def _answer(self, number: int, request: Request[Any], outbox: _Outbox) -> None:
        assert self._mailbox is not None
        try:
            reply = await (await self._mailbox).ask(request)
        except MidasError as error:
            reply = Failure(kind="fatal", message=str(error))
        except Exception as error:
            # A plain traceback, as a rich one would print local variables, keys among them.
            traceback.print_exc()
            reply = Failure(kind="fatal", message=f"{type(self).__name__} failed: {error!r}")
        outbox.put(number, reply)


class Link:
    """A mailbox for an actor. When the actor dies, what it held fails as `lost`."""

    def __init__(self, actor: Any, builder: Any) -> None:
        self.actor = actor
        self._builder = builder
        self.connected = False
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._outbox = _Outbox()
        self._conversation: asyncio.Task[None] | None = None

    def __reduce__(self) -> tuple[type["Link"], tuple[Any, Any]]:
        return Link, (self.actor, self._builder)

    @property
    def load(self) -> int:
        return len(self._waiting)

    def connect(self) -> None:
        """Start talking to the actor, unless that is under way."""
        if self._conversation is None or self._conversation.done():
            self._conversation = asyncio.create_task(self._converse())

    def close(self) -> None:
        if self._conversation:
            self._conversation.cancel()

    async def ask(self, request: Request[ReplyT]) -> ReplyT | Failure:
        self.connect()
        number = next(self._numbers)
        self._waiting[number] = asyncio.get_running_loop().create_future()
        self._outbox.put(number, request)
        try:
            reply: ReplyT | Failure = await self._waiting[number]
            return reply
        finally:
            del self._waiting[number]

    async def _converse(self) -> None:
        try:
            conversation = await self.actor.open.remote([self._builder])
            self.connected = True
            async with asyncio.TaskGroup() as group:
                group.create_task(self._send(conversation))
                group.create_task(self._receive(conversation))
        except* RayError as errors:
            cause = type(errors.exceptions[0]).__name__
            message = f"a Ray actor was lost ({cause})"
            self._fail_all(Failure(kind="lost", message=message, may_be_billed=self.connected))
        except* Exception as errors:
            cause = repr(errors.exceptions[0])
            self._fail_all(Failure(kind="fatal", message=f"a message could not be sent: {cause}"))

    async def _send(self, conversation: str) -> None:
        while True:
            await self.actor.post.remote(conversation, await self._outbox.take())
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _receive(self, conversation: str) -> None:
        while True:
            for number, reply in await self.actor.collect.remote(conversation):
                self._resolve(number, reply)
            await asyncio.sleep(_PAUSE_SECONDS)

    def _fail_all(self, failure: Failure) -> None:
        self.connected = False
        self._outbox = _Outbox()
        for number in self._waiting:
            self._resolve(number, failure)

    def _resolve(self, number: int, reply: Any) -> None:
        if (future := self._waiting.get(number)) and not future.done():
            future.set_result(reply)
