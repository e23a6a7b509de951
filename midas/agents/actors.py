"""The agents as Ray actors. Their classes differ so that Ray's tools name them."""

from midas.actors import Host


class GeneratorActor(Host):
    pass


class ScorerActor(Host):
    pass


class CriticActor(Host):
    pass


class DataPatternActor(Host):
    pass
