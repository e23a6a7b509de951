"""The door that every model call passes: cache, limits, budget, retries and the journal."""

import asyncio
import hashlib
import json
from pathlib import Path

from midas.config.models import Role
from midas.config.run import BudgetConfig
from midas.errors import RunError
from midas.frozen import Frozen
from midas.llm.calls import Call, Completion, Cost, GetModelInfo, ModelInfo, Sampling, Usage
from midas.llm.health import Health
from midas.llm.route import Route, sampling, too_long
from midas.llm.throttle import Slots, Throttle
from midas.mailbox import Failure, Mailbox, Request, Responder
from midas.runtime.caller import Caller
from midas.runtime.ledger import Ledger


class Status(Frozen):
    usage: Usage
    generator_sampling: Sampling
    stop: Failure | None
    waiting: str = ""
    """The outage or the pause that calls are waiting out, in words."""


class Open(Request[Status]):
    """Hands over the routes. As a message, their keys stay out of all that Ray stores."""

    routes: dict[Role, Route]


class GetStatus(Request[Status]):
    held_back: Cost | None = None
    """If given, what the search must leave unspent from now on."""


class EndSearch(Request[Status]):
    """Refuse the search's calls that have not left yet."""


class Close(Request[Status]):
    wait_seconds: float
    """How long the calls in flight get to return and be recorded."""


class Dispatcher(Responder):
    """There is one for a run, so its limits and its budget hold across roles and nodes."""

    def __init__(self, gateway: Mailbox, journal: Path, log: Path, limits: BudgetConfig) -> None:
        super().__init__(
            {
                Call: self._call,
                GetModelInfo: self._info,
                Open: self._open,
                GetStatus: self._status,
                EndSearch: self._end_search,
                Close: self._close,
            }
        )
        self._gateway = gateway
        self._ledger = Ledger(journal, log, limits)
        self._callers: dict[Role, Caller] = {}
        self._under_way: dict[str, asyncio.Task[Completion | Failure]] = {}

    async def _open(self, request: Open) -> Status:
        # A gateway in another process can count a server's slots only if it is the only one.
        sends_ahead = len(getattr(self._gateway, "links", ())) == 1
        throttles = _throttles(request.routes, sends_ahead=sends_ahead)
        reached: set[str] = set()
        for role, route in request.routes.items():
            health = Health(route.model, reached)
            self._callers[role] = Caller(
                route, throttles[role], health, self._gateway, self._ledger
            )
        return await self._status(GetStatus())

    async def _info(self, request: GetModelInfo) -> ModelInfo:
        return self._callers[request.role].route.info

    async def _status(self, request: GetStatus) -> Status:
        if request.held_back is not None:
            self._ledger.budget.held_back = request.held_back
        generator = self._callers["generator"]
        return Status(
            usage=self._ledger.usage(),
            generator_sampling=sampling(generator.route, generator.quirks),
            stop=self._ledger.stop,
            waiting=next(filter(None, (each.waiting for each in self._callers.values())), ""),
        )

    async def _end_search(self, _: EndSearch) -> Status:
        self._ledger.searching = False
        self._stop_waiting()
        return await self._status(GetStatus())

    async def _close(self, request: Close) -> Status:
        status = await self._status(GetStatus())
        self._ledger.stop = Failure(kind="fatal", message="the run has ended")
        self._stop_waiting()
        if self._under_way:
            await asyncio.wait(self._under_way.values(), timeout=request.wait_seconds)
        for task in self._under_way.values():
            task.cancel()
        for caller in self._callers.values():
            caller.health.close()
        self._ledger.journal.close()
        return status

    def _stop_waiting(self) -> None:
        for caller in self._callers.values():
            caller.health.interrupt()

    async def _call(self, call: Call) -> Completion | Failure:
        if self._ledger.stop:
            return self._ledger.stop
        route = self._callers[call.role].route
        request = _identity(call, route)
        if request not in self._under_way:
            if known := self._ledger.journal.completion(request) or too_long(call, route):
                return known
            self._under_way[request] = asyncio.create_task(self._obtain(request, call))
        # The caller may give up, but an answer that is paid for is still recorded.
        return await asyncio.shield(self._under_way[request])

    async def _obtain(self, request: str, call: Call) -> Completion | Failure:
        try:
            reply = await self._callers[call.role].obtain(request, call)
        except RunError as error:
            reply = Failure(kind="fatal", message=str(error))
        finally:
            del self._under_way[request]
        if isinstance(reply, Failure) and reply.kind == "fatal" and not self._ledger.stop:
            self._ledger.stop = reply
            self._stop_waiting()
        return reply


def _throttles(routes: dict[Role, Route], *, sends_ahead: bool) -> dict[Role, Throttle]:
    """A server's slots are shared by its models, each of which has its own limits a minute."""
    throttles: dict[Role, Throttle] = {}
    for server in {route.server for route in routes.values()}:
        models = {role: route.model for role, route in routes.items() if route.server == server}
        most = min(model.max_concurrency for model in models.values())
        slots = Slots(most, ahead=most // 4 if sends_ahead else 0)
        for name in {model.model for model in models.values()}:
            sharers = {role: model for role, model in models.items() if model.model == name}
            throttles |= dict.fromkeys(sharers, Throttle(list(sharers.values()), slots))
    return throttles


def _identity(call: Call, route: Route) -> str:
    """What two calls share when one's answer will do for the other."""
    asked = [call.role, route.model.model, route.model.params, call.messages, call.opening]
    settings = [call.max_tokens, call.temperature, call.sample]
    return hashlib.sha256(json.dumps([asked, settings], default=str).encode()).hexdigest()[:32]
