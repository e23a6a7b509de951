"""The actors on the way to a model. They stand apart so that starting one imports little."""

from midas.actors import Host


class GatewayActor(Host):
    pass


class DispatcherActor(Host):
    pass
