"""The actors on the way to a model. They stand apart so that starting one imports little."""

from collections.abc import Awaitable, Callable

from midas.actors import Host
from midas.llm.gateway import switch_off_litellm_pricing
from midas.mailbox import Mailbox


class GatewayActor(Host):
    async def _build(self, builder: Awaitable[Callable[[], Mailbox]]) -> Mailbox:
        switch_off_litellm_pricing()
        return await super()._build(builder)


class DispatcherActor(Host):
    pass
