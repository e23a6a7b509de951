"""Evaluator actors, and the pool that spreads requests over the replicas of any actor."""

import asyncio
from collections.abc import Sequence

from midas.actors import Host, Link
from midas.mailbox import Failure, ReplyT, Request

# Ray may take half a minute to notice that a node is gone and restart its actors elsewhere.
_RESEND_DELAYS = (0.1, 0.5, 1, 2, 4, 8, 15, 15, 15, 30, 30)


class EvaluatorActor(Host):
    pass


class NeuralMetricsActor(Host):
    pass


class Pool:
    """Gives each request to the least busy replica, and again to another if that one dies.

    Sending again costs nothing: the dispatcher knows the calls that were made or are under way.
    """

    def __init__(self, links: Sequence[Link], *, resend: bool = True) -> None:
        self.links = links
        self._delays = _RESEND_DELAYS if resend else ()

    async def ask(self, request: Request[ReplyT]) -> ReplyT | Failure:
        reply = await self._choose().ask(request)
        for delay in self._delays:
            if not (isinstance(reply, Failure) and reply.kind == "lost"):
                return reply
            await asyncio.sleep(delay)
            reply = await self._choose().ask(request)
        if self._delays and isinstance(reply, Failure) and reply.kind == "lost":
            return Failure(kind="fatal", message=f"{reply.message} and did not come back")
        return reply

    def _choose(self) -> Link:
        for link in self.links:
            link.connect()
        return min(self.links, key=lambda link: (not link.connected, link.load))
