"""The actors on the way to a model. They stand apart so that starting one imports little."""

from collections.abc import Awaitable, Callable

from midas.actors import Host
from midas.llm.gateway import Gateway
from midas.mailbox import Mailbox


class GatewayActor(Host):
    async def _build(self, builder: Awaitable[Callable[[], Mailbox]]) -> Mailbox:
        gateway = await super()._build(builder)
        if isinstance(gateway, Gateway):
            gateway.take_over_process()
        return gateway


class DispatcherActor(Host):
    pass
