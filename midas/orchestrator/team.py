"""Wire the agents, evaluators, dispatcher and gateway of a job together."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

from midas.agents.critic import Critic
from midas.agents.generator import Generator
from midas.agents.patterns import DataPattern
from midas.agents.scorer import Scorer
from midas.config.metrics import JudgeConfig, NeuralConfig
from midas.config.models import ModelConfig, ModelsConfig, Role
from midas.config.run import ActorKind, BudgetConfig, RayConfig
from midas.errors import InputError, RunError
from midas.evaluators.evaluator import Evaluator, Measurer
from midas.evaluators.metrics.registry import NEURAL, MetricSpec
from midas.mailbox import Failure, Mailbox, ReplyT
from midas.models.calls import greeting
from midas.models.gateway import Gateway
from midas.models.route import Route, configured_key, find_routes
from midas.orchestrator.dispatcher import Close, Dispatcher, Open
from midas.rows import Row
from midas.style.policy import Policy

Member = ActorKind | Literal["dispatcher"]
Place = Callable[[Member, Callable[[], Mailbox]], Mailbox]
"""Builds a member somewhere, and gives its mailbox."""

_DRAIN_SECONDS = 15
_ADVISERS: dict[ActorKind, Callable[..., Mailbox]] = {"critic": Critic, "patterns": DataPattern}


@dataclass(frozen=True)
class Brief:
    """What a team needs to know. Only the `roles` named get an agent and a model."""

    models: ModelsConfig
    roles: tuple[Role, ...]
    max_tokens: int
    examples: tuple[Row, ...]
    journal: Path
    log: Path
    budget: BudgetConfig
    ray: RayConfig
    policy: Policy = field(default_factory=Policy)
    metrics: Mapping[str, MetricSpec] = field(default_factory=dict)
    judge: JudgeConfig = field(default_factory=JudgeConfig)
    neural: NeuralConfig = field(default_factory=NeuralConfig)

    @property
    def models_in_use(self) -> dict[Role, ModelConfig]:
        return {role: self.models.of(role) for role in self.roles}

    @property
    def temperature(self) -> float:
        return self.models.of("generator").temperature or 0


Venue = Callable[[Brief], AbstractAsyncContextManager[Place]]
"""Where a team works: on Ray, or in this process."""


@dataclass(frozen=True)
class Team:
    members: dict[Member, Mailbox]
    routes: dict[Role, Route]

    @property
    def slots(self) -> int:
        return self.routes["generator"].model.max_concurrency


@asynccontextmanager
async def in_process(_: Brief) -> AsyncIterator[Place]:
    """The venue for a job too small to be worth starting Ray."""
    yield lambda _, build: build()


def on_ray(brief: Brief) -> AbstractAsyncContextManager[Place]:
    # Importing Ray takes a while, and many commands never need it.
    from midas.orchestrator import placement

    return placement.on_ray(brief)


@asynccontextmanager
async def working_team(brief: Brief, venue: Venue) -> AsyncIterator[Team]:
    """A team whose models are all known to have what they need."""
    async with venue(brief) as place:
        members = _assemble(brief, place)
        routes = await find_routes(brief.models_in_use, members["gateway"])
        require_prices(routes, brief.budget)
        dispatcher = members["dispatcher"]
        or_stop(await dispatcher.ask(Open(routes=routes)))
        patience = 0
        try:
            # No first call needs these, so they start once the gateway has had the cores to load.
            for role, agent in _ADVISERS.items():
                if role in brief.roles:
                    members[role] = place(role, partial(agent, dispatcher, brief.models))
            yield Team(members, routes)
            patience = _DRAIN_SECONDS
        finally:
            await dispatcher.ask(Close(wait_seconds=patience))


def check_models(models: Mapping[Role, ModelConfig], ray: RayConfig) -> None:
    """Refuse a missing key or embedded model at once. A download shows its progress here."""
    for model in models.values():
        configured_key(model)
        if model.embedded and not ray.address:
            from midas.models.embedded.files import locate

            locate(model.model.partition("/")[2])


def require_prices(routes: Mapping[Role, Route], budget: BudgetConfig) -> None:
    for role, route in routes.items():
        if budget.usd and route.facts.price is None:
            raise InputError(
                f"budget.usd is set, but the price of {route.model.model} is unknown: "
                f"give models.{role}.price, or cap tokens instead"
            )


async def greet_models(team: Team) -> None:
    """With several models, find one that is missing before the others are paid."""
    hosted = {
        (route.model.endpoint, route.model.model, route.key): role
        for role, route in team.routes.items()
        if not route.model.embedded
    }
    if len({route.model.model for route in team.routes.values()}) < 2 or not hosted:
        return
    dispatcher = team.members["dispatcher"]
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


def _assemble(brief: Brief, place: Place) -> dict[Member, Mailbox]:
    members: dict[Member, Mailbox] = {}

    def hire(member: Member, build: Callable[..., Mailbox], *arguments: object) -> Mailbox:
        members[member] = place(member, partial(build, *arguments))
        return members[member]

    gateway = hire("gateway", Gateway)
    calls = hire("dispatcher", Dispatcher, gateway, brief.journal, brief.log, brief.budget)
    hire("generator", Generator, calls, brief.examples, brief.max_tokens, brief.temperature)
    if neural := {name: spec for name, spec in brief.metrics.items() if spec in NEURAL}:
        hire("neural", partial(Measurer, batched=True), neural, brief.neural)
    if "scorer" in brief.roles:
        hire("scorer", Scorer, calls, brief.models, brief.judge)
    if brief.metrics:
        helpers = members["generator"], members.get("scorer"), members.get("neural")
        hire("evaluator", _evaluator, *helpers, brief.metrics, brief.neural, brief.policy)
    return members


def _evaluator(
    generator: Mailbox,
    scorer: Mailbox | None,
    neural_metrics: Mailbox | None,
    metrics: Mapping[str, MetricSpec],
    neural: NeuralConfig,
    policy: Policy,
) -> Evaluator:
    """Each evaluator loads the light metrics; the neural ones are loaded once for all."""
    light = {
        name: spec for name, spec in metrics.items() if spec not in (*NEURAL, "judge", "format")
    }
    measurers: dict[str, Mailbox] = dict.fromkeys(light, Measurer(light, neural))
    if neural_metrics:
        measurers |= dict.fromkeys(NEURAL & metrics.keys(), neural_metrics)
    return Evaluator(generator, scorer, measurers, policy)
