"""The engine as a strategy sees it. It takes drafts, so no strategy can lose the user's parts."""

from collections.abc import Iterable, Mapping, Sequence

from midas.config.models import Role
from midas.config.run import Config
from midas.engine.engine import Engine
from midas.engine.meter import Meter
from midas.evaluators.messages import Outcome
from midas.evaluators.objective import Objective
from midas.llm.calls import Phase
from midas.mailbox import ReplyT, Request
from midas.prompt.template import Draft
from midas.result import Candidate, RuleWorth
from midas.rows import Row
from midas.store.records import Selection
from midas.store.state import RunState
from midas.strategies.evidence import kept_share
from midas.strategies.search import together
from midas.style.policy import Policy


class EngineSearch:
    """Implements `Search`."""

    def __init__(
        self,
        config: Config,
        engine: Engine,
        state: RunState,
        meter: Meter,
        objective: Objective,
        policy: Policy,
        phase: Phase = "search",
    ) -> None:
        self._engine, self._state, self._meter, self._phase = engine, state, meter, phase
        setup, splits = state.setup, state.setup.splits
        self.config, self.objective, self.policy = config, objective, policy
        self.holdout, self.train, self.dev = splits.holdout, splits.train, splits.dev
        self.example_rows = splits.examples
        self.users_words = setup.users_words
        seed = engine.enter(setup.seed, "seed")
        self.start = engine.enter(setup.start, "start", parent=seed.id)

    @property
    def candidates(self) -> Mapping[str, Candidate]:
        return self._state.candidates

    def propose(
        self,
        draft: Draft,
        origin: str = "strategy",
        parent: Candidate | None = None,
        critique: str = "",
        steps: Sequence[str] = (),
    ) -> Candidate:
        prompt, parent = self._state.setup.start.revised(draft), parent or self.start
        return self._engine.enter(
            prompt, origin, parent=parent.id, critique=critique, steps=tuple(steps)
        )

    async def evaluate(
        self, candidate: Candidate, rows: Iterable[Row], metrics: Iterable[str] | None = None
    ) -> list[Outcome]:
        wanted = tuple(self.objective.weights if metrics is None else metrics)
        outcomes = await together(
            self._engine.outcome(candidate, row, wanted, tested=False, phase=self._phase)
            for row in rows
        )
        return [outcome for outcome in outcomes if outcome]

    def outcomes(self, candidate: Candidate) -> Mapping[int, Outcome]:
        return self._state.outcomes["search"][candidate.id]

    def failures(self, candidate: Candidate) -> Mapping[int, str]:
        return self._state.failures["search"][candidate.id]

    def scores(self, candidate: Candidate) -> dict[int, float]:
        failures = self.failures(candidate)
        failed = {row: 0.0 for row, kind in failures.items() if kind != "unjudged"}
        scored = filter(self.objective.covers, self.outcomes(candidate).values())
        return failed | {each.row: self.objective.of(each) * kept_share(each) for each in scored}

    def select(
        self, candidate: Candidate, score: float | None = None, rivals: Sequence[Candidate] = ()
    ) -> None:
        selected = Selection(best=candidate.id, rivals=tuple(each.id for each in rivals))
        if selected != self._state.tally.selected:
            self._state.count(selected=selected)
        self._engine.drop(candidate, "")
        self._meter.record_best(candidate, score)

    def drop(self, candidate: Candidate, reason: str) -> None:
        self._engine.drop(candidate, reason)

    def adopt_rules(self, rules: Sequence[str]) -> None:
        self._state.count(learned_rules=tuple(rules))

    def record_worth(self, worth: RuleWorth) -> None:
        self._state.count(rule_worth=self._state.tally.rule_worth | {worth.rule: worth})

    def remember(self, name: str, amount: int) -> int:
        if stored := self._state.journal.get("decision", name):
            return int(stored)
        if amount:
            self._state.journal.put("decision", name, str(int(amount)))
        return amount

    def spent_share(self) -> float:
        return self._meter.spent_share()

    def price(self, role: Role) -> float:
        return self._meter.price(role)

    def allowance(self, share: float) -> float:
        return share * self._meter.allowance()

    def affords(self, draft: Draft) -> bool:
        return self._meter.can_test(self._state.setup.start.revised(draft))

    async def ask(self, step: str, request: Request[ReplyT]) -> ReplyT | None:
        return await self._engine.ask(step, request)
