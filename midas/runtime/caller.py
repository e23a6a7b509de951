"""Get one role's calls answered, within its model's limits and the job's budget."""

from functools import partial
from uuid import uuid4

from midas.llm.billing import cost_of, learn_excess, thinking_margin, worst_cost
from midas.llm.calls import Call, Completion, Cost, greeting
from midas.llm.failures import cause_of, never_arrived
from midas.llm.health import PASSING, Health
from midas.llm.prompt_cache import PromptCache
from midas.llm.retries import Attempts, Reply
from midas.llm.route import Route, prepare
from midas.llm.sizes import likely_input_tokens
from midas.llm.throttle import Throttle, Ticket
from midas.llm.wire import Send
from midas.mailbox import Failure, Mailbox
from midas.runtime.budget import Receipt
from midas.runtime.ledger import Ledger

_OUT_OF_BUDGET = Failure(kind="budget", message="the budget is spent")
_GREETING = greeting("generator").messages
# A row that itself brings the server down must not do so for ever.
_OUTAGES_FOR_ONE_CALL = 3
_PAUSE_WORTH_TELLING = 5


class Caller:
    def __init__(
        self, route: Route, throttle: Throttle, health: Health, gateway: Mailbox, ledger: Ledger
    ) -> None:
        self.route = route
        self.health = health
        self.quirks = ledger.quirks[route.model.model]
        self._throttle = throttle
        self._gateway = gateway
        self._ledger = ledger
        self._prompt_cache = PromptCache()
        self._proven = False
        self._may_think: bool | None = False if route.model.embedded else None

    @property
    def waiting(self) -> str:
        """What holds this role's calls up, if it is something that a user should know."""
        if (seconds := self._throttle.pause) > _PAUSE_WORTH_TELLING:
            return f"Waiting {seconds:.0f} s, as {self.route.model.model} is over its rate limit"
        return self.health.waiting

    async def obtain(self, request: str, call: Call) -> Reply:
        """A call is given up only if its model answers others. Otherwise the failure is fatal."""
        refusal = f"{request} {self.route.model.endpoint}"
        if message := self._ledger.refusals.get(refusal):
            return Failure(kind="refused", message=message)
        for _ in range(_OUTAGES_FOR_ONE_CALL):
            outages, attempts = self.health.outages, Attempts(call, self.route, self.quirks)
            reply = await self._persist(request, attempts)
            if isinstance(reply, Completion):
                return reply
            if reply.kind in (*PASSING, "refused") and not attempts.declined:
                verdict = await self._check(call)
                if verdict:
                    reply = verdict if verdict.kind == "fatal" else reply
                    break
            if reply.kind == "refused":
                self._ledger.keep_refusal(refusal, reply.message)
            if reply.kind not in PASSING or outages == self.health.outages:
                break
        assert isinstance(reply, Failure)
        if reply.kind != "budget" and reply is not self._ledger.stop:
            self._log("call failed", request, attempts, reply)
        return reply

    async def _check(self, call: Call) -> Failure | None:
        return await self.health.check(partial(self._probe, call), call.phase)

    async def _probe(self, like: Call) -> Reply:
        """Harmless words under a call's own settings, since the settings may be what fails."""
        call = like.model_copy(update={"messages": _GREETING, "fixed_messages": 0, "sample": ""})
        request = f"probe {uuid4()}"
        attempts = Attempts(call, self.route, self.quirks, probe=True)
        reply = await self._persist(request, attempts)
        if isinstance(reply, Failure) and reply.kind in PASSING:
            self._log("outage", request, attempts, reply)
        return reply

    async def _persist(self, request: str, attempts: Attempts) -> Reply:
        def log_retry(failure: Failure, seconds: float) -> None:
            self._log("retry", request, attempts, failure, wait=round(seconds, 2))

        return await attempts.run(partial(self._attempt, request, attempts), log_retry)

    async def _attempt(self, request: str, attempts: Attempts) -> Reply:
        call = attempts.call
        expected = likely_input_tokens(call.messages) * 5 // 4 + attempts.output_limit
        while True:
            ticket = await self._throttle.acquire(expected)
            try:
                if attempts.probe or not self.health.in_doubt:
                    return await self._pay_and_send(request, attempts, ticket)
            finally:
                self._throttle.release(ticket)
            if failure := await self._check(call):
                return failure

    async def _pay_and_send(self, request: str, attempts: Attempts, ticket: Ticket) -> Reply:
        call, ledger, route = attempts.call, self._ledger, self.route
        cacheable = route.info.needs_cache_marks and call.fixed_messages > 0
        marked = cacheable and self._prompt_cache.claim(call)
        limit, slots = attempts.output_limit, self._throttle.gateway_slots
        send = prepare(call, route, self.quirks, limit, marked=marked, slots=slots)
        quote = partial(self._quote, send)
        receipt = await ledger.budget.reserve(quote, final=call.phase == "final")
        answer: Reply = _OUT_OF_BUDGET
        cost = Cost()
        try:
            if receipt is None:
                return _OUT_OF_BUDGET
            if closed := ledger.closed_to(call.phase):
                return closed
            number = await ledger.open_entry(request, call.role, receipt.worst)
            departure = self.health.departure()
            answer = await self._gateway.ask(send)
            self._throttle.answered(ticket, answer)
            self.health.note(departure, answer)
            if never_arrived(answer):
                ledger.journal.forget_call(number)
                return answer
            cost = cost_of(answer, receipt.worst, route)
            reply = self._learn(attempts, send, answer, cost)
            if isinstance(reply, Completion) and call.role != "generator" and _is_work(call):
                ledger.journal.keep_exchange(request, call, reply.text)
            await ledger.charge(number, call.role, cost, reply)
            return reply
        finally:
            if receipt is not None:
                ledger.budget.settle(receipt, cost)
            if marked:
                answered = isinstance(answer, Completion)
                self._prompt_cache.release(call, ticket.issued_at, answered=answered)

    def _quote(self, send: Send) -> Receipt:
        margin = None if self._may_think is False else thinking_margin(self.route, self.quirks)
        return Receipt(worst_cost(send, self.route, self.quirks), margin)

    def _learn(self, attempts: Attempts, send: Send, answer: Reply, cost: Cost) -> Reply:
        """Review an answer, and keep what it shows about the model."""
        quirks = self.quirks
        before = quirks.reasoning_room, quirks.tokens_past_limit, quirks.markup
        reply = attempts.review(answer, send, proven=self._proven)
        if isinstance(answer, Completion):
            learn_excess(cost, send, self.route, quirks)
            self._may_think = self._may_think or answer.reasoned
            self._proven |= reply is answer and not answer.cut_off and _is_work(attempts.call)
        adjusted = isinstance(reply, Failure) and reply.kind == "parameter"
        if adjusted or before != (quirks.reasoning_room, quirks.tokens_past_limit, quirks.markup):
            self._ledger.save_quirks()
        return reply

    def _log(
        self, event: str, request: str, attempts: Attempts, failure: Failure, **more: float
    ) -> None:
        self._ledger.log(
            event,
            role=attempts.call.role,
            step=attempts.call.sample,
            request=request,
            attempt=attempts.failures,
            kind=failure.kind,
            cause=cause_of(failure),
            **more,
        )


def _is_work(call: Call) -> bool:
    return call.messages != _GREETING
