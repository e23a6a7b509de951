"""The one engine under all strategies: it calls, scores, pays and records."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from midas.agents import messages
from midas.config.run import Config
from midas.engine.meter import Meter
from midas.errors import RunError
from midas.evaluators.messages import Evaluate, Outcome
from midas.evaluators.objective import Objective
from midas.llm.calls import Phase
from midas.mailbox import Failure, ReplyT, Request
from midas.prompt.template import Prompt
from midas.result import Candidate
from midas.rows import Row
from midas.runtime.workers import WorkerKind, Workers
from midas.store.state import RunState
from midas.strategies.search import BudgetSpent, together

_ADDRESSEES: dict[type, WorkerKind] = {
    messages.Judge: "scorer",
    messages.JudgeByPrinciples: "scorer",
    messages.InduceRules: "patterns",
    messages.Revise: "critic",
    messages.Criticise: "critic",
    messages.Optimise: "critic",
    messages.RewriteState: "critic",
}
FREE_METRICS = ("rouge1", "format")


class Engine:
    """The `Search` that strategies are given."""

    def __init__(self, config: Config, workers: Workers, state: RunState, meter: Meter) -> None:
        self._workers = workers
        self._state = state
        self._meter = meter
        self._too_long: set[tuple[str, int]] = set()
        splits = state.setup.splits
        self.config = config
        self.last_failure = ""
        self.holdout, self.train, self.dev = splits.holdout, splits.train, splits.dev
        self.example_rows = splits.examples
        self.policy = state.setup.policy
        self.slots = workers.slots
        self.seed = self.enter(state.setup.seed, "seed")

    @property
    def objective(self) -> Objective:
        assert self._state.status.objective is not None
        return self._state.status.objective

    @property
    def candidates(self) -> Mapping[str, Candidate]:
        return self._state.candidates

    @property
    def best(self) -> Candidate:
        return self.candidates[self._state.best.id]

    def spent_share(self) -> float:
        return self._meter.spent_share()

    def affords(self, prompt: Prompt) -> bool:
        return self._meter.can_test(prompt)

    def outcomes(self, candidate: Candidate) -> Mapping[int, Outcome]:
        return self._state.outcomes["search"][candidate.id]

    def overflowed(self, candidate: Candidate) -> set[int]:
        return {row for owner, row in self._too_long if owner == candidate.id}

    def enter(
        self, prompt: Prompt, origin: str, parent: Candidate | None = None, critique: str = ""
    ) -> Candidate:
        if prompt.id not in self.candidates:
            self._state.save_candidate(
                Candidate(
                    id=prompt.id,
                    prompt=prompt,
                    origin=origin,
                    parent=parent and parent.id,
                    critique=critique,
                )
            )
        return self.candidates[prompt.id]

    def drop(self, candidate: Candidate, reason: str) -> None:
        if not self.candidates[candidate.id].dropped:
            self._state.save_candidate(candidate.model_copy(update={"dropped": reason}))

    def select(
        self, candidate: Candidate, score: float | None, without_examples: Candidate | None = None
    ) -> None:
        chosen = {
            "best": candidate.id,
            "without_examples": without_examples and without_examples.id,
        }
        if any(getattr(self._state.status, name) != value for name, value in chosen.items()):
            self._state.update(**chosen)
        self._meter.record_best(candidate, score)

    def adopt_rules(self, rules: Sequence[str]) -> None:
        self._state.update(learned_rules=tuple(rules))

    async def evaluate(
        self,
        candidate: Candidate,
        rows: Iterable[Row],
        metrics: Iterable[str] | None = None,
        phase: Phase = "search",
    ) -> list[Outcome]:
        wanted = (*(self.objective.weights if metrics is None else metrics), *FREE_METRICS)
        outcomes = await together(self._outcome(candidate, row, wanted, phase) for row in rows)
        return [outcome for outcome in outcomes if outcome]

    async def ask(self, step: str, request: Request[ReplyT]) -> ReplyT | None:
        journal, kind = self._state.journal, type(request)
        if (stored := journal.get("reply", step)) is not None:
            earlier: ReplyT | None = _reply_reader(kind).validate_json(stored)
            return earlier
        # Asked in the same words after a crash, the calls that were answered cost nothing.
        if asked := journal.get("request", step):
            request = kind.model_validate_json(asked)
        else:
            journal.put("request", step, request.model_dump_json())
        reply = self._unless_failed(await self._workers.mailboxes[_ADDRESSEES[kind]].ask(request))
        journal.put("reply", step, json.dumps(_reply_reader(kind).dump_python(reply, mode="json")))
        return reply

    def requests(self, kind: type[Request[Any]], prefix: str) -> dict[str, Any]:
        asked = self._state.journal.items("request")
        return {
            step: kind.model_validate_json(text) for step, text in asked if step.startswith(prefix)
        }

    async def _outcome(
        self, candidate: Candidate, row: Row, wanted: tuple[str, ...], phase: Phase
    ) -> Outcome | None:
        known = self._state.outcomes[phase][candidate.id].get(row.id)
        if known and known.scores.keys() >= set(wanted):
            return known
        metrics = tuple(dict.fromkeys((*(known.scores if known else ()), *wanted)))
        request = Evaluate(prompt=candidate.prompt, row=row, metrics=metrics, phase=phase)
        reply = await self._workers.mailboxes["evaluator"].ask(request)
        if isinstance(reply, Failure) and reply.kind == "too_long":
            self._too_long.add((candidate.id, row.id))
        if outcome := self._unless_failed(reply):
            self._state.save_outcome(phase, candidate.id, outcome)
            # A first outcome shows what a prompt's test will cost: hold that back at once.
            if phase == "search" and len(self.outcomes(candidate)) == 1:
                await self._meter.tick()
        return outcome

    def _unless_failed(self, reply: ReplyT | Failure) -> ReplyT | None:
        if not isinstance(reply, Failure):
            return reply
        if reply.kind == "budget":
            raise BudgetSpent
        if reply.kind in ("fatal", "lost"):
            raise RunError(reply.message)
        self._state.count_failure(reply.kind)
        self.last_failure = reply.message
        return None


@cache
def _reply_reader(kind: type[Request[Any]]) -> TypeAdapter[Any]:
    (reply_type,) = kind.__base__.__pydantic_generic_metadata__["args"]  # type: ignore[union-attr]
    return TypeAdapter(reply_type | None)
