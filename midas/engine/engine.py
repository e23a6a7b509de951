"""The one engine under all strategies: it calls, scores, pays and records."""

import json
from collections.abc import Iterable
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from midas.agents import messages
from midas.engine.meter import Meter
from midas.evaluators.messages import Evaluate, Outcome
from midas.llm.calls import Phase
from midas.mailbox import Failure, ReplyT, Request
from midas.prompt.template import Prompt
from midas.result import Candidate
from midas.rows import Row
from midas.runtime.workers import WorkerKind, Workers, or_stop
from midas.store.state import RunState
from midas.strategies.search import BudgetSpent

_ADDRESSEES: dict[type, WorkerKind] = {
    messages.Judge: "scorer",
    messages.JudgeByPrinciples: "scorer",
    messages.InduceRules: "patterns",
    messages.GeneraliseFeedback: "patterns",
    messages.ProposeEdits: "critic",
    messages.Revise: "critic",
    messages.Criticise: "critic",
    messages.Optimise: "critic",
    messages.RewriteState: "critic",
    messages.Write: "critic",
}


class Engine:
    def __init__(self, workers: Workers, state: RunState, meter: Meter, log: Any) -> None:
        self._workers = workers
        self._state = state
        self._meter = meter
        self._log = log
        self._failed_now: set[tuple[Phase, str, int]] = set()
        """A row that failed before a resume gets another chance; one that failed since does not."""
        self.last_failure = ""

    def enter(self, prompt: Prompt, origin: str, **lineage: Any) -> Candidate:
        """The candidate for a prompt, new unless it was entered before."""
        if prompt.id not in self._state.candidates:
            candidate = Candidate(id=prompt.id, prompt=prompt, origin=origin, **lineage)
            self._state.save_candidate(candidate)
            self._log.info("proposal", candidate=prompt.id, origin=origin, parent=candidate.parent)
        return self._state.candidates[prompt.id]

    def drop(self, candidate: Candidate, reason: str) -> None:
        """An empty reason brings a candidate back."""
        known = self._state.candidates[candidate.id]
        if bool(known.dropped) != bool(reason):
            self._state.save_candidate(known.model_copy(update={"dropped": reason}))
            if reason:
                # The reason may quote a row, so it stays in the journal.
                rows = len(self._state.outcomes["search"][candidate.id])
                self._log.info("drop", candidate=candidate.id, rows=rows)

    async def outcome(
        self, candidate: Candidate, row: Row, metrics: Iterable[str], *, tested: bool, phase: Phase
    ) -> Outcome | None:
        """A `tested` outcome is kept from the search. Only the final `phase` spends the reserve."""
        kept: Phase = "final" if tested else "search"
        known, metrics = self._state.outcomes[kept][candidate.id].get(row.id), tuple(metrics)
        if known and known.scores.keys() >= set(metrics):
            return known
        if (kept, candidate.id, row.id) in self._failed_now:
            return None
        # A metric's parts, such as fields.NAME, come with it.
        earlier = (
            name for name in (known.scores if known else ()) if not name.startswith("fields.")
        )
        wanted = tuple(dict.fromkeys((*earlier, *metrics)))
        request = Evaluate(prompt=candidate.prompt, row=row, metrics=wanted, phase=phase)
        reply = await self._workers.mailboxes["evaluator"].ask(request)
        if isinstance(reply, Failure):
            self._give_up(reply)
            self._failed_now.add((kept, candidate.id, row.id))
            why = reply.message if reply.kind == "raised" else reply.kind
            self._state.save_failure(kept, candidate.id, row.id, why)
            return None
        self._state.save_outcome(kept, candidate.id, reply)
        # A first outcome shows what a prompt's test will cost: hold that back at once.
        if not tested and len(self._state.outcomes[kept][candidate.id]) == 1:
            await self._meter.tick()
        return reply

    async def ask(self, step: str, request: Request[ReplyT]) -> ReplyT | None:
        """An agent's reply, or None if it gave none. Each named step is asked once in a run."""
        journal, kind = self._state.journal, type(request)
        if (stored := journal.get("reply", step)) is not None:
            earlier: ReplyT | None = _reply_reader(kind).validate_json(stored)
            return earlier
        # Asked in the same words after a crash, the calls that were answered cost nothing.
        if asked := journal.get("request", step):
            request = kind.model_validate_json(asked)
        else:
            journal.put("request", step, request.model_dump_json())
        answer = await self._workers.mailboxes[_ADDRESSEES[kind]].ask(request)
        if isinstance(answer, Failure):
            self._give_up(answer)
        reply = None if isinstance(answer, Failure) else answer
        journal.put("reply", step, json.dumps(_reply_reader(kind).dump_python(reply, mode="json")))
        return reply

    def _give_up(self, failure: Failure) -> None:
        if failure.kind == "budget":
            raise BudgetSpent
        if failure.kind in ("fatal", "lost"):
            or_stop(failure)
        self._state.count_failure(failure.kind)
        self.last_failure = failure.message


@cache
def _reply_reader(kind: Any) -> TypeAdapter[Any]:
    (reply_type,) = kind.__base__.__pydantic_generic_metadata__["args"]
    return TypeAdapter(reply_type | None)
