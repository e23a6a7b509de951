"""The race itself. Heats and critics run side by side, and nothing waits for a round to end."""

import asyncio
from collections.abc import Coroutine
from random import Random
from typing import Any

from midas.agents.messages import Revise
from midas.orchestrator.strategies.race import finals, variants
from midas.orchestrator.strategies.race.proposals import STEP, Proposer
from midas.orchestrator.strategies.race.screening import fails_screening
from midas.orchestrator.strategies.race.standings import (
    FIRST_HEAT,
    Standings,
    earns_heat,
    next_heat,
)
from midas.orchestrator.strategies.search import BudgetSpent, Search
from midas.prompt.template import Prompt
from midas.result import Candidate

# Shares of the search's budget after which no prompt is proposed, and no heat begins.
_LAST_PROPOSAL, _LAST_HEAT = 0.7, 0.85
_ESTABLISHED_ROWS = 2 * FIRST_HEAT
_PARENTS = 3


async def race(search: Search) -> str:
    reason = await _Race(search).run()
    await finals.run_finals(search)
    return reason


class _Race:
    """All its decisions follow from the recorded scores, so a resumed race needs no more."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self._settings = search.config.race
        self._proposer = Proposer(search)
        self._asked: dict[str, Revise] = search.requests(Revise, STEP)
        self._jobs: dict[str, asyncio.Task[None]] = {}
        self._heats: dict[str, int] = {}
        """The rows that each candidate now in a heat has still to do."""
        self._rows_tried = {
            name: len(finals.merits(search, c)) for name, c in search.candidates.items()
        }
        self._standings = Standings({})
        self._out_of_budget = False

    async def run(self) -> str:
        search = self._search
        for prompt, origin in variants.openers(search):
            self._offer(prompt, origin, search.seed)
        if self._settings.rules and search.holdout:
            self._start("rules", self._proposer.learn_rules())
        for step, request in self._asked.items():
            self._start(step, self._proposer.propose(step, request))
        try:
            while self._decide():
                await self._next_finished_job()
        finally:
            for job in self._jobs.values():
                job.cancel()
        short_of_budget = self._out_of_budget or search.spent_share() >= _LAST_PROPOSAL
        return "the budget was nearly spent" if short_of_budget else "progress had stopped"

    def _decide(self) -> bool:
        """Act on the scores so far. False when there is nothing left to wait for."""
        search = self._search
        self._standings = standings = finals.standings_of(search)
        spent = 1 if self._out_of_budget else search.spent_share()
        if ranked := standings.ranked(finals.alive(search)):
            leader = search.candidates[ranked[0]]
            finals.crown(search, standings, leader.id)
            self._drop_the_beaten(ranked)
            if spent < _LAST_PROPOSAL and standings.rows[leader.id] >= self._established:
                self._vary(leader, ranked)
            if spent < _LAST_PROPOSAL:
                self._call_critics(standings.ranked(finals.alive(search)))
        if spent < _LAST_HEAT:
            self._start_heats()
        return bool(self._jobs)

    @property
    def _established(self) -> int:
        return min(_ESTABLISHED_ROWS, len(self._search.train))

    async def _next_finished_job(self) -> None:
        await asyncio.wait(self._jobs.values(), return_when=asyncio.FIRST_COMPLETED)
        for name in [name for name, job in self._jobs.items() if job.done()]:
            was_heat = self._heats.pop(name, None) is not None
            try:
                self._jobs.pop(name).result()
            except BudgetSpent:
                # A critic's request may be too big for a budget that still buys many rows.
                self._out_of_budget |= was_heat

    def _start(self, name: str, job: Coroutine[Any, Any, None]) -> None:
        self._jobs[name] = asyncio.create_task(job)

    def _offer(self, prompt: Prompt, origin: str, parent: Candidate) -> None:
        if prompt.id not in self._search.candidates and self._search.affords(prompt):
            self._search.enter(prompt, origin, parent)

    def _drop_the_beaten(self, ranked: list[str]) -> None:
        leader, standings = ranked[0], self._standings
        if not self._settings.racing or standings.rows[leader] < self._established:
            return
        for name in ranked[1:]:
            if name not in self._heats and standings.lead(name, leader) < -1.5:
                gap = standings.strength[leader] - standings.strength[name]
                reason = f"behind the leader by {gap:.1f} after {standings.rows[name]} rows"
                self._search.drop(self._search.candidates[name], reason)

    def _start_heats(self) -> None:
        search, standings, alive = self._search, self._standings, finals.alive(self._search)
        available = len(search.train)

        def wants_heat(name: str) -> bool:
            if name in self._heats or self._rows_tried.get(name, 0) >= available:
                return False
            unproven = standings.rows.get(name, 0) < min(FIRST_HEAT, available)
            if unproven or not self._settings.racing:
                return True
            is_leader = name == standings.ranked(alive)[0]
            return earns_heat(standings, name, alive) or (
                is_leader and standings.rows[name] < self._established
            )

        def promise(name: str) -> float:
            known = name in standings.rows
            return standings.strength[name] + standings.error(name) if known else float("inf")

        for name in sorted(filter(wants_heat, alive), key=promise, reverse=True):
            # Rows that would only queue are better given out later, when more is known.
            if sum(self._heats.values()) >= 1.5 * search.slots:
                break
            done = self._rows_tried.get(name, 0)
            until = next_heat(done, available) if self._settings.racing else available
            self._heats[name], self._rows_tried[name] = until - done, until
            self._start(name, self._heat(search.candidates[name], done, until))

    async def _heat(self, candidate: Candidate, done: int, until: int) -> None:
        search = self._search
        if not done and (ranked := self._standings.ranked(finals.alive(search))):
            leader = search.candidates[ranked[0]]
            if metric := await fails_screening(search, candidate, leader):
                search.drop(candidate, f"behind the leader on {metric}, so it was not judged")
                return
        outcomes = await search.evaluate(candidate, search.train[:until])
        overflowed = search.overflowed(candidate) - search.overflowed(search.seed)
        if candidate.id == search.seed.id:
            return
        if overflowed and (candidate.prompt.examples.k or len(overflowed) > len(outcomes)):
            search.drop(candidate, "it does not fit the model's context")
        elif 2 * len(outcomes) < until:
            search.drop(candidate, "most of its calls failed")

    def _vary(self, leader: Candidate, ranked: list[str]) -> None:
        """Try the leader with other examples, and with what has helped other prompts."""
        search, prompt = self._search, leader.prompt
        if leader.origin != "critic":
            for examples in variants.neighbours(search, prompt.examples):
                self._offer(prompt.but(examples=examples), "examples", leader)

    def _call_critics(self, ranked: list[str]) -> None:
        search, standings = self._search, self._standings
        waiting = sum(name not in self._rows_tried for name in finals.alive(search))
        writing = sum(name in self._asked for name in self._jobs)
        strong = [name for name in ranked if standings.can_win(name, ranked[0])][:_PARENTS]
        for _ in range(self._settings.critics - writing - waiting):
            if self._patience_is_gone(search.candidates[ranked[0]]):
                return
            number = len(self._asked)
            random = Random(f"{search.config.seed} {number}")
            # Each strong candidate is the parent about as often as it may be the best.
            parent = max(
                strong, key=lambda n: random.gauss(standings.strength[n], standings.error(n))
            )
            step = f"{STEP}{number}/{parent}"
            score = standings.strength[parent]
            self._asked[step] = self._proposer.request(step, search.candidates[parent], score)
            self._start(step, self._proposer.propose(step, self._asked[step]))

    def _patience_is_gone(self, leader: Candidate) -> bool:
        search = self._search
        names = list(search.candidates)
        before = [search.candidates[name] for name in names[: names.index(leader.id) + 1]]
        since_leader = len(self._asked) - sum(each.origin == "critic" for each in before)
        patience = self._settings.patience * (1 + search.extensions)
        return since_leader >= patience
