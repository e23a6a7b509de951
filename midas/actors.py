"""A mailbox in a Ray actor, and the link through which others reach it.

An actor call costs about as much CPU as the work that a message asks for, so messages travel in
batches. Each reply still returns as soon as it is ready: no request waits for its batch.
What the mailbox raises is raised again where it was asked, as if both were in one process.
"""

# Ray pickles methods with their annotations, and a class such as `Request[Any]` cannot be loaded.
from __future__ import annotations

import asyncio
import gc
import itertools
import pickle
import signal
import sys
import traceback
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

from ray import cloudpickle
from ray.actor import ActorClass
from ray.exceptions import RayError

from midas.garbage import collect_rarely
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


class ActorTraceback(Exception):
    """Where in an actor an error arose. It is shown as that error's cause."""


class _Raised:
    """An error on its way to the caller. It is packed apart, so that it cannot spoil its batch."""

    def __init__(self, error: Exception) -> None:
        # A plain traceback, as a rich one would hold local variables, keys among them.
        self._traceback = "".join(traceback.format_exception(error))
        self._message = str(error)
        self._forms: list[bytes] = []
        for form in (error, *type(error).__mro__):
            with suppress(Exception):
                self._forms.append(cloudpickle.dumps(form))

    def unpack(self) -> Exception:
        """The error itself, or else its message in the nearest class that this process knows."""
        for packed in self._forms:
            with suppress(Exception):
                error = pickle.loads(packed)
                if isinstance(error, type):
                    error = error.__new__(error, self._message)
                if str(error) == self._message:
                    break
        assert isinstance(error, Exception)
        error.__cause__ = ActorTraceback(self._traceback)
        return error


def _settle_sigterm() -> None:
    """Ray's own handler would wait for the actor's calls to end, and `collect` never does.

    A private Ray, which blocks the signal, is ended by its driver. Elsewhere the actor just dies.
    """
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform != "win32" and signal.SIGTERM in signal.pthread_sigmask(signal.SIG_BLOCK, ()):
        # Unlike a block, a handler is not inherited by the programs that a user's metric runs.
        signal.signal(signal.SIGTERM, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})


class Host:
    """The body of every actor: it builds a mailbox and passes requests to it."""

    def __new__(cls) -> Self:
        # Only this runs on an actor's main thread. Ray also calls it in the driver, for a handle.
        if not issubclass(cls, ActorClass):
            _settle_sigterm()
        return super().__new__(cls)

    def __init__(self) -> None:
        gc.disable()
        self._mailbox: asyncio.Future[Mailbox] | None = None
        self._outboxes: dict[str, _Outbox] = {}
        self._work: set[asyncio.Task[None]] = set()

    async def preload(self, load: Callable[[], object]) -> None:
        """Do slow imports before it is known what the mailbox will be."""
        load()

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
            collect_rarely()
            gc.enable()

    async def _answer(self, number: int, request: Request[Any], outbox: _Outbox) -> None:
        assert self._mailbox is not None
        try:
            reply = await (await self._mailbox).ask(request)
        except Exception as error:
            reply = _Raised(error)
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

    def __reduce__(self) -> tuple[type[Link], tuple[Any, Any]]:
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
            reply: ReplyT | Failure | _Raised = await self._waiting[number]
        finally:
            del self._waiting[number]
        if isinstance(reply, _Raised):
            raise reply.unpack()
        return reply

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
