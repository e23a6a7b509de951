"""Put the workers of a job in Ray actors."""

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
from midas.runtime.actors import DispatcherActor, GatewayActor
from midas.runtime.cluster import running_ray
from midas.runtime.workers import JobSpec, Spawn, WorkerKind

_ACTORS: dict[WorkerKind, type[Host]] = {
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
async def on_ray(spec: JobSpec) -> AsyncIterator[Spawn]:
    """A way to place workers on Ray. Their actors end with the block."""
    async with running_ray(spec.ray.address):
        with ExitStack() as cleanup:
            _send_metric_modules_by_value(spec, cleanup)
            yield _Placement(spec, cleanup).spawn


class _Placement:
    def __init__(self, spec: JobSpec, cleanup: ExitStack) -> None:
        self._spec = spec
        self._cleanup = cleanup
        self._job = uuid.uuid4().hex[:8]
        self._nodes = sum(node["Alive"] for node in ray.nodes())

    def spawn(self, kind: WorkerKind, build: Callable[[], Mailbox]) -> Mailbox:
        try:
            builder = ray.put(build)
        except TypeError as error:
            cause = str(error).splitlines()[0][:160]
            raise InputError(
                f"a metric cannot be sent to Ray's workers ({cause}): "
                "open files and connections inside the function"
            ) from None
        if kind == "dispatcher":
            # It writes the journal, so it lives beside the run folder and is never replaced.
            here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), False)
            return self._start(kind, 0, builder, scheduling_strategy=here)
        options = {"scheduling_strategy": "SPREAD", "max_restarts": -1, **self._resources(kind)}
        links = [
            self._start(kind, number, builder, **options) for number in range(self._replicas(kind))
        ]
        # A call lost with its gateway may have been billed: only the dispatcher may repeat it.
        return Pool(links, resend=kind != "gateway")

    def _start(self, kind: WorkerKind, number: int, builder: Any, **options: Any) -> Link:
        name = f"midas-{self._job}-{kind}-{number}"
        remote = ray.remote(_ACTORS[kind]).options(**{"name": name, "num_cpus": 0} | options)
        link = Link(remote.remote(), builder)
        link.connect()
        self._cleanup.callback(ray.kill, link.actor)
        self._cleanup.callback(link.close)
        return link

    def _replicas(self, kind: ActorKind) -> int:
        embedded = any(model.embedded for model in self._spec.models_in_use.values())
        usual = {
            "evaluator": max(2, self._nodes),
            "generator": self._nodes,
            "gateway": 1 if embedded else self._nodes,
        }
        return self._spec.ray.replicas.get(kind, usual.get(kind, 1))

    def _resources(self, kind: ActorKind) -> dict[str, Any]:
        wanted = dict(self._spec.ray.resources.get(kind, {}))
        offered = ray.cluster_resources()
        for name, amount in wanted.items():
            # Ray would let the actor wait for ever, in silence.
            if amount * self._replicas(kind) > offered.get(name, 0):
                raise InputError(
                    f"the cluster has {offered.get(name, 0):g} {name}, too little for the "
                    f"{kind} actors: lower ray.resources or ray.replicas"
                )
        options = {"num_cpus": wanted.pop("CPU", 0), "num_gpus": wanted.pop("GPU", 0)}
        return options | {"memory": wanted.pop("memory", None), "resources": wanted}


def _send_metric_modules_by_value(spec: JobSpec, cleanup: ExitStack) -> None:
    """A user's own module is not installed on the other nodes, so its code travels."""
    installed = (sysconfig.get_path("purelib"), sysconfig.get_path("stdlib"))
    for module in filter(None, map(module_of, spec.metrics.values())):
        package = __import__(module.__name__.partition(".")[0])
        own = not (getattr(module, "__file__", None) or "").startswith(installed)
        if own and package.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(package)
            cleanup.callback(cloudpickle.unregister_pickle_by_value, package)
