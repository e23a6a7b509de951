"""The door that every model call passes: cache, limits, budget, retries and the journal."""

import asyncio
import hashlib
import json
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from pydantic import TypeAdapter

from midas.config.models import Role
from midas.config.run import BudgetConfig
from midas.errors import RunError
from midas.frozen import Frozen
from midas.llm.calls import Call, Completion, Cost, GetModelInfo, ModelInfo, Usage, greeting
from midas.llm.retries import Attempts, Health
from midas.llm.route import Quirks, Route, likely_input_tokens, prepare, too_long, worst_cost
from midas.llm.throttle import Throttle, Ticket
from midas.logs import file_logger
from midas.mailbox import Failure, Mailbox, Request, Responder
from midas.runtime.budget import Budget
from midas.store.journal import Journal

_OUT_OF_BUDGET = Failure(kind="budget", message="the budget is spent")
_SEARCH_ENDED = Failure(kind="budget", message="the search has ended")
_QUIRKS_BY_MODEL = TypeAdapter(dict[str, Quirks])


class Status(Frozen):
    usage: Usage
    generator_quirks: Quirks
    stop: Failure | None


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
        self._journal = Journal(journal)
        self._log = file_logger(log)
        earlier = self._journal.usage()
        self._spent = defaultdict(Cost, earlier.by_role)
        self._failed = Counter(earlier.failed_calls)
        self._budget = Budget(limits, sum(self._spent.values(), Cost()))
        self._routes: dict[Role, Route] = {}
        self._throttles: dict[str, Throttle] = {}
        learned = _QUIRKS_BY_MODEL.validate_json(self._journal.get("quirks") or "{}")
        self._quirks = defaultdict(Quirks, learned)
        self._health: dict[Role, Health] = defaultdict(Health)
        self._under_way: dict[str, asyncio.Task[Completion | Failure]] = {}
        self._searching = True
        self._stop: Failure | None = None

    async def _open(self, request: Open) -> Status:
        self._routes = request.routes
        models = [route.model for route in request.routes.values()]
        for endpoint in {model.endpoint for model in models}:
            self._throttles[endpoint] = Throttle([m for m in models if m.endpoint == endpoint])
        return await self._status(GetStatus())

    async def _info(self, request: GetModelInfo) -> ModelInfo:
        return self._routes[request.role].info

    async def _status(self, request: GetStatus) -> Status:
        if request.held_back is not None:
            self._budget.held_back = request.held_back
        return Status(
            usage=Usage.total(dict(self._spent), dict(self._failed)),
            generator_quirks=self._quirks[self._routes["generator"].model.model],
            stop=self._stop,
        )

    async def _end_search(self, _: EndSearch) -> Status:
        self._searching = False
        return await self._status(GetStatus())

    async def _close(self, request: Close) -> Status:
        status = await self._status(GetStatus())
        self._stop = Failure(kind="fatal", message="the run has ended")
        if self._under_way:
            await asyncio.wait(self._under_way.values(), timeout=request.wait_seconds)
        for task in self._under_way.values():
            task.cancel()
        self._journal.close()
        return status

    async def _call(self, call: Call) -> Completion | Failure:
        if self._stop:
            return self._stop
        route = self._routes[call.role]
        request = _identity(call, route)
        if request not in self._under_way:
            if known := self._journal.completion(request) or too_long(call, route):
                return known
            self._under_way[request] = asyncio.create_task(self._obtain(request, call))
        # The caller may give up, but an answer that is paid for is still recorded.
        return await asyncio.shield(self._under_way[request])

    async def _obtain(self, request: str, call: Call) -> Completion | Failure:
        # A resumed job meets all its old refusals in a row, which says nothing of the model.
        health = Health() if self._journal.was_refused(request) else self._health[call.role]
        try:
            reply = await self._persist(request, call, health)
            if isinstance(reply, Failure) and await self._shows_an_outage(reply, call):
                reply = Failure(kind="fatal", message=reply.message)
        except RunError as error:
            reply = Failure(kind="fatal", message=str(error))
        finally:
            del self._under_way[request]
        if isinstance(reply, Failure) and reply.kind == "fatal":
            self._stop = self._stop or reply
        return reply

    async def _persist(self, request: str, call: Call, health: Health) -> Completion | Failure:
        model = self._routes[call.role].model
        attempts = Attempts(model, self._quirks[model.model], health)
        return await attempts.run(lambda: self._attempt(request, call, attempts))

    async def _shows_an_outage(self, failure: Failure, call: Call) -> bool:
        """A call is given up only if its model answers others. Otherwise the run stops, whole."""
        if failure.kind not in ("transient", "rate_limit", "lost"):
            return False
        reply = await self._persist(f"probe {uuid4()}", greeting(call.role, call.phase), Health())
        return isinstance(reply, Failure) and reply.kind != "budget"

    async def _attempt(self, request: str, call: Call, attempts: Attempts) -> Completion | Failure:
        route = self._routes[call.role]
        throttle = self._throttles[route.model.endpoint]
        expected = likely_input_tokens(call.messages) * 5 // 4 + attempts.quirks.output_limit(call)
        ticket = await throttle.acquire(expected)
        try:
            return await self._pay_and_send(request, call, attempts, throttle, ticket)
        finally:
            throttle.release(ticket)

    async def _pay_and_send(
        self, request: str, call: Call, attempts: Attempts, throttle: Throttle, ticket: Ticket
    ) -> Completion | Failure:
        route = self._routes[call.role]
        send = prepare(call, route, attempts.quirks)
        worst = worst_cost(send, route.info)
        receipt = await self._budget.reserve(worst, final=call.phase == "final")
        if receipt is None:
            return _OUT_OF_BUDGET
        cost = Cost()
        try:
            if self._stop or (call.phase == "search" and not self._searching):
                return self._stop or _SEARCH_ENDED
            number = self._journal.start_call(request, call.role, worst)
            answer = await self._gateway.ask(send)
            throttle.answered(ticket, answer)
            cost = _cost_of(answer, worst, route.info)
            self._spent[call.role] += cost
            reply = attempts.review(answer, call, send)
            self._journal.finish_call(number, cost, reply)
        finally:
            self._budget.settle(receipt, cost)
        if isinstance(reply, Failure):
            self._record_failure(call.role, reply)
        return reply

    def _record_failure(self, role: Role, failure: Failure) -> None:
        self._failed[failure.kind] += 1
        with suppress(OSError):
            self._log.warning("call failed", role=role, **failure.model_dump())
        if failure.kind == "parameter":
            self._journal.put("quirks", "", _QUIRKS_BY_MODEL.dump_json(self._quirks).decode())


def _identity(call: Call, route: Route) -> str:
    """What two calls share when one's answer will do for the other."""
    asked = [call.role, route.model.model, route.model.params, call.messages, call.opening]
    settings = [call.max_tokens, call.temperature, call.sample]
    return hashlib.sha256(json.dumps([asked, settings], default=str).encode()).hexdigest()[:32]


def _cost_of(answer: Completion | Failure, worst: Cost, info: ModelInfo) -> Cost:
    if isinstance(answer, Completion):
        return Cost.of_call(answer.input_tokens, answer.output_tokens, info.price)
    # A provider bills a request that it worked on, even if its answer never arrived.
    return worst if answer.may_be_billed else Cost.of_call(0, 0, info.price)
