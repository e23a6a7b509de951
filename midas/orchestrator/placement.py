"""Put each member of a team in Ray actors."""

import sysconfig
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from typing import Any

import ray
from ray import cloudpickle
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from midas.actors import Host, Link
from midas.agents.actors import CriticActor, DataPatternActor, GeneratorActor, ScorerActor
from midas.config.run import ActorKind
from midas.errors import InputError
from midas.evaluators.metrics.registry import module_of
from midas.evaluators.pool import EvaluatorActor, NeuralMetricsActor, Pool
from midas.mailbox import Mailbox
from midas.orchestrator.actors import DispatcherActor, GatewayActor
from midas.orchestrator.cluster import running_ray
from midas.orchestrator.team import Brief, Member, Place

_ACTORS: dict[Member, type[Host]] = {
    "gateway": GatewayActor,
    "dispatcher": DispatcherActor,
    "generator": GeneratorActor,
    "scorer": ScorerActor,
    "critic": CriticActor,
    "patterns": DataPatternActor,
    "neural": NeuralMetricsActor,
    "evaluator": EvaluatorActor,
}


@asynccontextmanager
async def on_ray(brief: Brief) -> AsyncIterator[Place]:
    """A way to place members on Ray. Their actors end with the block."""
    async with running_ray(brief.ray.address):
        with ExitStack() as cleanup:
            _send_metric_modules_by_value(brief, cleanup)
            yield _Placement(brief, cleanup).place


class _Placement:
    def __init__(self, brief: Brief, cleanup: ExitStack) -> None:
        self._brief = brief
        self._cleanup = cleanup
        self._job = uuid.uuid4().hex[:8]
        self._nodes = sum(node["Alive"] for node in ray.nodes())

    def place(self, member: Member, build: Callable[[], Mailbox]) -> Mailbox:
        try:
            builder = ray.put(build)
        except TypeError as error:
            cause = str(error).splitlines()[0][:160]
            raise InputError(
                f"a metric cannot be sent to Ray's workers ({cause}): "
                "open files and connections inside the function"
            ) from None
        if member == "dispatcher":
            # It writes the journal, so it lives beside the run folder and is never replaced.
            here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), False)
            return self._start(member, 0, builder, scheduling_strategy=here)
        options = {"scheduling_strategy": "SPREAD", "max_restarts": -1, **self._resources(member)}
        links = [
            self._start(member, number, builder, **options)
            for number in range(self._replicas(member))
        ]
        # A call lost with its gateway may have been billed: only the dispatcher may repeat it.
        return Pool(links, resend=member != "gateway")

    def _start(self, member: Member, number: int, builder: Any, **options: Any) -> Link:
        name = f"midas-{self._job}-{member}-{number}"
        remote = ray.remote(_ACTORS[member]).options(**{"name": name, "num_cpus": 0} | options)
        link = Link(remote.remote(), builder)
        link.connect()
        self._cleanup.callback(ray.kill, link.actor)
        self._cleanup.callback(link.close)
        return link

    def _replicas(self, member: ActorKind) -> int:
        embedded = any(model.embedded for model in self._brief.models_in_use.values())
        usual = {
            "evaluator": max(2, self._nodes),
            "generator": self._nodes,
            "gateway": 1 if embedded else self._nodes,
        }
        return self._brief.ray.replicas.get(member, usual.get(member, 1))

    def _resources(self, member: ActorKind) -> dict[str, Any]:
        wanted = dict(self._brief.ray.resources.get(member, {}))
        offered = ray.cluster_resources()
        for name, amount in wanted.items():
            # Ray would let the actor wait for ever, in silence.
            if amount * self._replicas(member) > offered.get(name, 0):
                raise InputError(
                    f"the cluster has {offered.get(name, 0):g} {name}, too little for the "
                    f"{member} actors: lower ray.resources or ray.replicas"
                )
        options = {"num_cpus": wanted.pop("CPU", 0), "num_gpus": wanted.pop("GPU", 0)}
        return options | {"memory": wanted.pop("memory", None), "resources": wanted}


def _send_metric_modules_by_value(brief: Brief, cleanup: ExitStack) -> None:
    """A user's own module is not installed on the other nodes, so its code travels."""
    installed = (sysconfig.get_path("purelib"), sysconfig.get_path("stdlib"))
    for module in filter(None, map(module_of, brief.metrics.values())):
        package = __import__(module.__name__.partition(".")[0])
        own = not (getattr(module, "__file__", None) or "").startswith(installed)
        if own and package.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(package)
            cleanup.callback(cloudpickle.unregister_pickle_by_value, package)
