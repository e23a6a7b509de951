"""The race itself. Heats and critics run side by side, and nothing waits for a round to end."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from midas.prompt.template import Prompt
from midas.result import Candidate
from midas.strategies.race import variants
from midas.strategies.race.field import Field, merits
from midas.strategies.race.finals import run_finals
from midas.strategies.race.proposals import Proposer
from midas.strategies.race.screening import fails_screening
from midas.strategies.race.standings import (
    FIRST_HEAT,
    WORTH_A_HEAT,
    heats_earned,
    next_heat,
)
from midas.strategies.search import BudgetSpent, Search

# Shares of the search's budget after which no prompt is proposed, and no heat begins.
_LAST_PROPOSAL, _LAST_HEAT = 0.82, 0.9
_ESTABLISHED_ROWS = 2 * FIRST_HEAT
_HOPELESS = WORTH_A_HEAT / 3
_QUEUE = 1.25
# While critics write, tokens can buy new prompts, so close calls between old ones wait.
_PREMIUM_WHILE_WRITING = 8


async def race(search: Search) -> str:
    reason = await _Race(search).run()
    await run_finals(search)
    return reason


class _Race:
    """Its decisions follow from the recorded scores, so a resumed race needs nothing more."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self._settings = search.config.race
        self._proposer = Proposer(search)
        self._jobs: dict[str, asyncio.Task[None]] = {}
        self._heats: dict[str, int] = {}
        """The size of each heat under way, by candidate."""
        self._tried = {name: len(merits(search, each)) for name, each in search.candidates.items()}
        self._established = min(_ESTABLISHED_ROWS, len(search.train))
        self._out_of_budget = False

    async def run(self) -> str:
        search = self._search
        for prompt, origin in variants.openers(search):
            self._offer(prompt, origin, search.seed)
        for name, job in self._proposer.first_jobs():
            self._start(name, job)
        try:
            while self._decide(Field(search)):
                await self._next_finished_job()
        finally:
            for task in self._jobs.values():
                task.cancel()
        short_of_budget = self._out_of_budget or search.spent_share() >= _LAST_PROPOSAL
        return "the budget was nearly spent" if short_of_budget else "progress had stopped"

    def _decide(self, field: Field) -> bool:
        """Act on the scores so far. False when there is nothing left to wait for."""
        spent = 1 if self._out_of_budget else self._search.spent_share()
        if field.ranked:
            field.select(field.leader)
            self._drop_the_hopeless(field)
            if spent < _LAST_PROPOSAL:
                self._call_critics(field)
            if spent < _LAST_HEAT:
                self._vary(field)
        if spent < _LAST_HEAT:
            self._start_heats(field)
        return bool(self._jobs)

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
        search = self._search
        is_new = prompt.id not in search.candidates
        if is_new and self._proposer.fits(prompt) and search.affords(prompt):
            search.enter(prompt, origin, parent)

    @property
    def _writing(self) -> int:
        return len(self._jobs) - len(self._heats)

    def _newcomers(self) -> list[Candidate]:
        everyone = self._search.candidates.values()
        return [each for each in everyone if not each.dropped and not self._tried.get(each.id)]

    def _drop_the_hopeless(self, field: Field) -> None:
        standings = field.standings
        for name, rival in field.rivals().items():
            gap = standings.strength[rival] - standings.strength[name]
            settled = name not in self._heats and standings.rows[rival] >= self._established
            spared = name == field.base.id or not self._settings.racing
            if settled and not spared and gap > 0 and standings.upside(name, rival) < _HOPELESS:
                reason = f"{gap:.1f} points behind after {standings.rows[name]} rows"
                self._search.drop(self._search.candidates[name], reason)

    def _call_critics(self, field: Field) -> None:
        busy = self._writing + len(self._newcomers())
        for step, job in self._proposer.next_jobs(field, busy):
            self._start(step, job)

    def _vary(self, field: Field) -> None:
        """Try what needs no critic: other examples, and the best sentences of all in one prompt."""
        search, leader, work = self._search, field.leader, field.base
        rows = field.standings.rows
        untested = {
            search.candidates[n].origin for n in self._heats if rows.get(n, 0) < self._established
        }
        untested |= {each.origin for each in self._newcomers()}
        # Examples are dear to try, so they wait while cheap changes of wording are paying off.
        wording_first = self._writing and not work.prompt.examples.k
        if rows[leader.id] >= self._established and not wording_first:
            tried = {each.prompt.examples for each in search.candidates.values()}
            for examples in variants.neighbours(search, leader.prompt.examples):
                if examples not in tried:
                    self._offer(leader.prompt.but(examples=examples), "examples", leader)
        if "recombined" not in untested and rows[work.id] >= self._established:
            known = [each.prompt for each in search.candidates.values() if each.id in rows]
            self._offer(variants.recombined(field, work.prompt, known), "recombined", work)
        if "examples" not in untested:
            self._offer(variants.with_best_examples(search, field), "examples", work)

    def _start_heats(self, field: Field) -> None:
        search, available = self._search, len(self._search.train)
        earned = field.ranked
        if self._settings.racing and field.ranked:
            fronts = [field.base.id]
            if not self._writing:
                fronts.append(field.leader.id)
            earned = [name for name in fronts if self._tried[name] < self._established]
            costs = field.costs(_PREMIUM_WHILE_WRITING if self._writing else 1)
            earned += heats_earned(field.standings, field.rivals(), costs, available)
        for name in dict.fromkeys([*(each.id for each in self._newcomers()), *earned]):
            done, candidate = self._tried.get(name, 0), search.candidates[name]
            if name in self._heats or done >= available or candidate.dropped:
                continue
            # Rows that would only queue are better given out later, when more is known.
            if sum(self._heats.values()) >= _QUEUE * search.slots:
                break
            until = next_heat(done, available) if self._settings.racing else available
            self._heats[name], self._tried[name] = until - done, until
            rival = field.leader if field.ranked and not done else None
            self._start(name, self._heat(candidate, until, rival))

    async def _heat(self, candidate: Candidate, until: int, rival: Candidate | None) -> None:
        """Do the first `until` train rows. Against a `rival`, a free metric is asked first."""
        search = self._search
        if rival and (metric := await fails_screening(search, candidate, rival)):
            search.drop(candidate, f"behind on {metric}, so it was not judged")
            return
        outcomes = await search.evaluate(candidate, search.train[:until])
        overflowed = search.overflowed(candidate) - search.overflowed(search.seed)
        if candidate.id == search.seed.id:
            return
        if overflowed and (candidate.prompt.examples.k or len(overflowed) > len(outcomes)):
            search.drop(candidate, "it does not fit the model's context")
        elif 2 * len(outcomes) < until:
            search.drop(candidate, "most of its calls failed")
