"""Wire the agents, evaluators, dispatcher and gateway of a job together."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

from midas.agents import templates
from midas.agents.critic import Critic
from midas.agents.generator import Generator
from midas.agents.patterns import DataPattern
from midas.agents.program import Program
from midas.agents.scorer import Scorer
from midas.config.metrics import FieldsConfig, JudgeConfig, NeuralConfig
from midas.config.models import ModelConfig, ModelsConfig, Role
from midas.config.run import ActorKind, BudgetConfig, RayConfig
from midas.errors import InputError, RunError
from midas.evaluators.evaluator import Evaluator, Measurer
from midas.evaluators.metrics.registry import NEURAL, MetricSpec
from midas.llm.calls import greeting
from midas.llm.credentials import read_credentials
from midas.llm.gateway import Gateway
from midas.llm.route import Route, find_routes
from midas.llm.wire import Load
from midas.mailbox import Failure, Mailbox, ReplyT
from midas.prompt.pool import ExamplePool
from midas.runtime.dispatcher import Close, Dispatcher, Open
from midas.style.policy import Policy

WorkerKind = ActorKind | Literal["dispatcher"]
Spawn = Callable[[WorkerKind, Callable[[], Mailbox]], Mailbox]
"""Builds a worker somewhere, and gives its mailbox."""

_DRAIN_SECONDS = 15
_LATE_AGENTS: dict[ActorKind, Callable[..., Mailbox]] = {"critic": Critic, "patterns": DataPattern}


@dataclass(frozen=True)
class JobSpec:
    """What the workers need to know. Only the `roles` named get an agent and a model."""

    models: ModelsConfig
    roles: tuple[Role, ...]
    max_tokens: int
    pools: Mapping[str, ExamplePool]
    journal: Path
    log: Path
    budget: BudgetConfig
    ray: RayConfig
    policy: Policy = field(default_factory=Policy)
    metrics: Mapping[str, MetricSpec] = field(default_factory=dict)
    judge: JudgeConfig = field(default_factory=JudgeConfig)
    neural: NeuralConfig = field(default_factory=NeuralConfig)
    fields: FieldsConfig = field(default_factory=FieldsConfig)
    instructions: Mapping[str, str] = field(default_factory=dict)
    """The user's own, for some of the agents."""
    program: Callable[..., Any] | None = None

    @property
    def models_in_use(self) -> dict[Role, ModelConfig]:
        return {role: self.models.of(role) for role in self.roles}

    @property
    def temperature(self) -> float:
        return self.models.of("generator").temperature or 0


Backend = Callable[[JobSpec], AbstractAsyncContextManager[Spawn]]
"""Where the workers run: on Ray, or in this process."""


@dataclass(frozen=True)
class Workers:
    mailboxes: dict[WorkerKind, Mailbox]
    routes: dict[Role, Route]

    @property
    def calls_per_row(self) -> int:
        generator = self.mailboxes["generator"]
        return generator.calls_per_row if isinstance(generator, Program) else 1

    @property
    def slots(self) -> int:
        return self.routes["generator"].model.max_concurrency


@asynccontextmanager
async def running_workers(spec: JobSpec, backend: Backend) -> AsyncIterator[Workers]:
    """Workers whose models are all known to have what they need."""
    async with backend(spec) as spawn:
        mailboxes = _assemble(spec, spawn)
        routes = await find_routes(spec.models_in_use, mailboxes["gateway"])
        require_prices(routes, spec.budget)
        dispatcher = mailboxes["dispatcher"]
        or_stop(await dispatcher.ask(Open(routes=routes)))
        patience = 0
        try:
            # No first call needs these, so they start once the gateway has had the cores to load.
            for role, agent in _LATE_AGENTS.items():
                if role in spec.roles:
                    mailboxes[role] = spawn(
                        role, partial(agent, dispatcher, spec.models, spec.instructions.get(role))
                    )
            yield Workers(mailboxes, routes)
            patience = _DRAIN_SECONDS
        except RunError:
            # Calls in flight are paid for already. Only the user's interrupt does not wait.
            patience = _DRAIN_SECONDS
            raise
        finally:
            await dispatcher.ask(Close(wait_seconds=patience))


def check_models(models: Mapping[Role, ModelConfig], ray: RayConfig) -> None:
    """Refuse a missing key or embedded model at once. A download shows its progress here."""
    for model in models.values():
        read_credentials(model)
        if model.embedded and not ray.address:
            from midas.llm.embedded.files import locate

            locate(model.model.partition("/")[2])


def require_prices(routes: Mapping[Role, Route], budget: BudgetConfig) -> None:
    for role, route in routes.items():
        if budget.usd and route.info.price is None:
            raise InputError(
                f"budget.usd is set, but the price of {route.model.model} is unknown: "
                f"give models.{role}.price, or cap tokens instead"
            )


async def load_embedded_models(workers: Workers) -> None:
    """Loading can take a minute, which must not come out of the search's time."""
    for route in workers.routes.values():
        if route.model.embedded:
            await workers.mailboxes["gateway"].ask(Load(model=route.model))


async def greet_models(workers: Workers) -> None:
    """With several models, find one that is missing before the others are paid."""
    hosted = {
        (route.model.endpoint, route.model.model, route.key): role
        for role, route in workers.routes.items()
        if not route.model.embedded
    }
    if len({route.model.model for route in workers.routes.values()}) < 2 or not hosted:
        return
    dispatcher = workers.mailboxes["dispatcher"]
    greetings = [asyncio.create_task(dispatcher.ask(greeting(role))) for role in hosted.values()]
    # A refusal comes sooner than an answer, so a slow model need not hold up the start.
    await asyncio.wait(greetings, return_when=asyncio.FIRST_COMPLETED)
    done, pending = await asyncio.wait(greetings, timeout=1)
    for task in pending:
        task.cancel()
    for reply in (task.result() for task in done):
        if isinstance(reply, Failure) and reply.kind == "fatal":
            raise RunError(reply.message)


def or_stop(reply: ReplyT | Failure) -> ReplyT:
    """The reply to a request that the job cannot do without."""
    if isinstance(reply, Failure):
        raise RunError(reply.message)
    return reply


def _assemble(spec: JobSpec, spawn: Spawn) -> dict[WorkerKind, Mailbox]:
    mailboxes: dict[WorkerKind, Mailbox] = {}

    def start(kind: WorkerKind, build: Callable[..., Mailbox], *arguments: object) -> Mailbox:
        # No actor can reach a program in this process, so its evaluator stays here too.
        is_local = spec.program is not None and kind == "evaluator"
        mailboxes[kind] = build(*arguments) if is_local else spawn(kind, partial(build, *arguments))
        return mailboxes[kind]

    gateway = start("gateway", Gateway)
    calls = start("dispatcher", Dispatcher, gateway, spec.journal, spec.log, spec.budget)
    generator = start("generator", Generator, calls, spec.pools, spec.max_tokens, spec.temperature)
    if spec.program:
        slots = spec.models.of("generator").max_concurrency
        mailboxes["generator"] = Program(spec.program, generator, slots)
    if neural := {name: metric for name, metric in spec.metrics.items() if metric in NEURAL}:
        start("neural", partial(Measurer, batched=True), neural, spec.neural)
    if "scorer" in spec.roles:
        own = spec.instructions.get("scorer")
        template = own if not own or "{cases}" in own else f"{own}\n\n{templates.JUDGE_MATERIAL}"
        start("scorer", Scorer, calls, spec.models, spec.judge, template)
    if spec.metrics:
        helpers = mailboxes["generator"], mailboxes.get("scorer"), mailboxes.get("neural")
        start(
            "evaluator", _evaluator, *helpers, spec.metrics, spec.neural, spec.fields, spec.policy
        )
    return mailboxes


def _evaluator(
    generator: Mailbox,
    scorer: Mailbox | None,
    neural_metrics: Mailbox | None,
    metrics: Mapping[str, MetricSpec],
    neural: NeuralConfig,
    fields: FieldsConfig,
    policy: Policy,
) -> Evaluator:
    """Each evaluator loads the light metrics; the neural ones are loaded once for all."""
    light = {
        name: metric
        for name, metric in metrics.items()
        if metric not in (*NEURAL, "judge", "format")
    }
    measurers: dict[str, Mailbox] = dict.fromkeys(light, Measurer(light, neural, fields))
    if neural_metrics:
        measurers |= dict.fromkeys(NEURAL & metrics.keys(), neural_metrics)
    return Evaluator(generator, scorer, measurers, policy)
