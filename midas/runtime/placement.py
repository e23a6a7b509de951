"""Put the workers of a job in Ray actors."""

import itertools
import sysconfig
import uuid
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from typing import Any

import ray
from ray import cloudpickle
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from midas.actors import Host, Link
from midas.agents.actors import CriticActor, DataPatternActor, GeneratorActor, ScorerActor
from midas.config.run import ActorKind, RayConfig
from midas.errors import InputError
from midas.evaluators.metrics.registry import module_of
from midas.evaluators.pool import EvaluatorActor, NeuralMetricsActor, Pool
from midas.llm.gateway import Gateway
from midas.mailbox import Mailbox
from midas.runtime.actors import DispatcherActor, GatewayActor
from midas.runtime.cluster import running_ray
from midas.runtime.workers import Backend, JobSpec, Spawn, WorkerKind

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
async def on_ray(spec: JobSpec, first_gateway: Any = None) -> AsyncIterator[Spawn]:
    """A way to place workers on Ray. Their actors end with the block."""
    async with running_ray(spec.ray.address):
        with ExitStack() as cleanup:
            _send_metric_modules_by_value(spec, cleanup)
            yield _Placement(spec, cleanup, first_gateway).spawn


@asynccontextmanager
async def with_first_gateway(config: RayConfig) -> AsyncIterator[Backend]:
    """`on_ray` for one job, with Ray running and a gateway that is already importing litellm."""
    async with running_ray(config.address):
        with ExitStack() as cleanup:
            gateway = None
            # What a gateway reserves is checked against the number of them, which is not known yet.
            if "gateway" not in config.resources:
                gateway = _start("gateway", _node_ids({})[0], cleanup)
                gateway.preload.remote(Gateway)
            yield partial(on_ray, first_gateway=gateway)


class _Placement:
    def __init__(self, spec: JobSpec, cleanup: ExitStack, first_gateway: Any) -> None:
        self._spec = spec
        self._cleanup = cleanup
        self._first_gateway = first_gateway
        self._nodes = len(_node_ids({}))
        self._turns = itertools.count(1)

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
            return self._link(_start(kind, _node_ids({})[0], self._cleanup), builder)
        links = [self._link(actor, builder) for actor in self._start_replicas(kind)]
        # A call lost with its gateway may have been billed: only the dispatcher may repeat it.
        return Pool(links, resend=kind != "gateway")

    def _start_replicas(self, kind: ActorKind) -> list[Any]:
        """Nodes take turns: Ray's own spreading goes by what is reserved, often nothing."""
        options = self._resources(kind)
        nodes = _node_ids(self._spec.ray.resources.get(kind, {}))
        if not nodes:
            raise InputError(f"no node has what one {kind} actor asks for: lower ray.resources")
        actors = [self._first_gateway] if kind == "gateway" and self._first_gateway else []
        first = 0 if kind == "gateway" else next(self._turns)
        for number in range(len(actors), self._replicas(kind)):
            node = nodes[(first + number) % len(nodes)]
            actors.append(_start(kind, node, self._cleanup, **options))
        return actors

    def _link(self, actor: Any, builder: Any) -> Link:
        link = Link(actor, builder)
        link.connect()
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


def _node_ids(wanted: Mapping[str, float]) -> list[str]:
    """The living nodes that have these resources, this process's own first."""
    here = ray.get_runtime_context().get_node_id()
    able = [
        node["NodeID"]
        for node in ray.nodes()
        if node["Alive"] and all(node["Resources"].get(name, 0) >= wanted[name] for name in wanted)
    ]
    return sorted(able, key=lambda node: node != here)


def _start(kind: WorkerKind, node: str, cleanup: ExitStack, **resources: Any) -> Any:
    # The dispatcher writes the journal, so it stays beside the run folder and is never replaced.
    movable = kind != "dispatcher"
    # Ray puts a movable actor that reserves nothing on a random node, so each reserves a byte.
    memory = resources.pop("memory", None) or int(movable)
    remote = ray.remote(_ACTORS[kind]).options(
        name=f"midas-{kind}-{uuid.uuid4().hex[:8]}",
        scheduling_strategy=NodeAffinitySchedulingStrategy(
            node, soft=movable, _spill_on_unavailable=movable
        ),
        max_restarts=-1 if movable else 0,
        memory=memory,
        **{"num_cpus": 0} | resources,
    )
    actor = remote.remote()
    cleanup.callback(ray.kill, actor)
    return actor


def _send_metric_modules_by_value(spec: JobSpec, cleanup: ExitStack) -> None:
    """A user's own module is not installed on the other nodes, so its code travels."""
    installed = (sysconfig.get_path("purelib"), sysconfig.get_path("stdlib"))
    for module in filter(None, map(module_of, spec.metrics.values())):
        package = __import__(module.__name__.partition(".")[0])
        own = not (getattr(module, "__file__", None) or "").startswith(installed)
        if own and package.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(package)
            cleanup.callback(cloudpickle.unregister_pickle_by_value, package)
