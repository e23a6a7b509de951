"""Ask the critic and the DataPattern agent for candidates, and admit those that are sound."""

from collections.abc import Coroutine, Iterator
from random import Random
from typing import Any

from midas.agents.messages import InduceRules, Rated, Revise, WorkedCase
from midas.evaluators.messages import Outcome
from midas.prompt.template import Prompt
from midas.result import Candidate
from midas.rows import Row
from midas.strategies.guards import Guard, is_duplicate, overlong, repaired
from midas.strategies.race.field import Field
from midas.strategies.race.variants import seed_with, stated_policy
from midas.strategies.race.wording import statements
from midas.strategies.search import Search
from midas.text import clip

Job = tuple[str, Coroutine[Any, Any, None]]

_STEP = "race/"
_CASES = 3
_CASE_INPUT_TOKENS = 300
_FAILED_SHOWN, _FAILED_TOKENS = 20, 40
_ROWS_READ_FOR_RULES = 8
_PARENTS = 3
_PROGRESS = 1.0
# A critic that has improved a prompt gets this many times the patience and the parallel calls.
_TRUST = 3
# A sound critic can be unlucky a dozen times, so patience doubles until this share is spent.
_EARLY = 0.4
# A critic is given up after this many unreadable replies, if they are most of its replies.
_UNREADABLE = 3


class Proposer:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._settings = search.config.race
        self._guard = Guard(search.example_rows)
        self._policy = stated_policy(search)
        self._start = seed_with(search, self._policy).template
        self._asked: dict[str, Revise] = search.requests(Revise, _STEP)
        self._mark: str | None = None
        """The last prompt that counted as progress, and below, the steps asked by then."""
        self._asked_at_mark = len(self._asked)
        self._trusted = False
        self._readable: list[bool] = []

    def first_jobs(self) -> Iterator[Job]:
        """The rules, and after a resume the steps asked before, of which the answered are free."""
        if self._settings.rules and self._search.holdout:
            yield "rules", self._learn_rules()
        for step in self._asked:
            yield step, self._propose(step)

    def next_jobs(self, field: Field, busy: int) -> Iterator[Job]:
        """New steps for the critics that are free, unless progress has stopped."""
        self._note_progress(field)
        if self._cannot_keep_the_form():
            return
        trust = _TRUST if self._trusted else 1
        lenience = max(trust, 2 if self._search.spent_share() < _EARLY else 1)
        fruitless = len(self._asked) - self._asked_at_mark
        patience_left = lenience * self._settings.patience - fruitless
        for _ in range(min(trust * self._settings.critics - busy, patience_left)):
            random = Random(f"{self._search.config.seed} {len(self._asked)}")
            parent = self._choose_parent(field, random)
            step = f"{_STEP}{len(self._asked)}/{parent.id}"
            self._asked[step] = self._request(step, parent, field, random)
            yield step, self._propose(step)

    def fits(self, prompt: Prompt) -> bool:
        return not self._overlong(prompt)

    def _overlong(self, prompt: Prompt) -> str | None:
        return overlong(prompt.template, self._settings.max_prompt_tokens, self._start)

    def _cannot_keep_the_form(self) -> bool:
        unreadable = self._readable.count(False)
        mostly = unreadable >= _UNREADABLE and 2 * unreadable > len(self._readable)
        return mostly and not self._trusted

    def _note_progress(self, field: Field) -> None:
        work, standings = field.base, field.standings
        mark = self._search.candidates[self._mark] if self._mark else None
        if mark is None or not field.has_model_wording(work.id):
            self._mark = work.id
        elif standings.strength[work.id] - standings.strength[mark.id] >= _PROGRESS:
            self._mark, self._asked_at_mark, self._trusted = work.id, len(self._asked), True

    def _choose_parent(self, field: Field, random: Random) -> Candidate:
        """Each of the strongest is the parent about as often as it may be the best."""
        standings, work = field.standings, field.base.id
        strong = [work, *(n for n, rival in field.rivals().items() if rival == work != n)]
        draws = {
            name: random.gauss(standings.strength[name], standings.doubt(name, work) / 2)
            for name in strong[:_PARENTS]
        }
        return self._search.candidates[max(draws, key=draws.__getitem__)]

    def _request(self, step: str, parent: Candidate, field: Field, random: Random) -> Revise:
        """Shows some of the parent's worst rows, and the sentences that have already failed."""
        search = self._search
        outcomes = search.outcomes(parent)
        done = [row for row in search.train if row.id in outcomes]
        scored = [row for row in done if search.objective.covers(outcomes[row.id])]
        worst = sorted(scored, key=lambda row: search.objective.of(outcomes[row.id]))
        worst = worst[: max(_CASES + 1, len(worst) // 2)]
        # Critics that work at once must not all answer the same failures.
        shown = random.sample(worst, min(_CASES, len(worst)))
        effects = field.standings.effects
        tried = {s for each in search.candidates.values() for s in statements(each.prompt.template)}
        tried -= {*statements(parent.prompt.template), *statements(self._start)}
        failed = sorted((effects[s], s) for s in tried if effects.get(s, 0) < 0)[:_FAILED_SHOWN]
        return Revise(
            current=Rated(
                template=parent.prompt.template, score=field.standings.strength[parent.id]
            ),
            cases=tuple(self._case(row, outcomes[row.id]) for row in shown),
            failed=(" ".join(clip(s, _FAILED_TOKENS) for _, s in failed),) if failed else (),
            policy="" if self._policy.block() in parent.prompt.template else self._policy.block(),
            input_tokens=_CASE_INPUT_TOKENS,
            sample=step,
        )

    def _case(self, row: Row, outcome: Outcome) -> WorkedCase:
        faults = self._policy.violations(outcome.output, row.input)
        if outcome.cut_off:
            faults.append("it ran on until it was cut off")
        if outcome.carried_over:
            faults.append(f"it took {', '.join(outcome.carried_over)} from an example")
        feedback = "; ".join(filter(None, [*faults, outcome.explanation]))
        return WorkedCase(row=row, output=outcome.output or "(nothing)", feedback=feedback)

    async def _propose(self, step: str) -> None:
        search, request = self._search, self._asked[step]
        parent = search.candidates[step.rpartition("/")[2]]
        proposal = await search.ask(step, request)
        self._readable.append(proposal is not None)
        if not proposal:
            return
        prompt = repaired(search, proposal.template, parent.prompt)
        if is_duplicate(search, prompt):
            return
        allowed = f"{parent.prompt.template}\n{self._policy.block()}"
        shown = [case.row for case in request.cases]
        fault = self._overlong(prompt) or self._guard.fault(prompt.template, allowed, shown)
        candidate = search.enter(prompt, "critic", parent, proposal.critique)
        if fault:
            search.drop(candidate, f"rejected, as {fault}")

    async def _learn_rules(self) -> None:
        """Enter the seed with the rules that a model adds to the counted ones."""
        search, known = self._search, self._policy
        request = InduceRules(
            rows=search.holdout, known=known, read=_ROWS_READ_FOR_RULES, input_tokens=200
        )
        if not (learned := await search.ask("rules", request)):
            return
        read = search.holdout[:_ROWS_READ_FOR_RULES]
        sound = tuple(r for r in learned.kept if not self._guard.fault(r, known.block(), read))
        search.adopt_rules(sound)
        self._policy = known.model_copy(update={"learned": known.learned + sound})
        prompt = seed_with(search, self._policy)
        if sound and self.fits(prompt):
            search.enter(prompt, "learned rules", search.seed)
