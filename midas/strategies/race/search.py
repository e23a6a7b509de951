"""The stages of `race`, and how its budget is shared among them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from midas.agents.edits import MOST_EDITS
from midas.agents.messages import Edit
from midas.config.models import Role
from midas.config.run import Config
from midas.prompt.template import Draft, Examples
from midas.prompt.wording import statements
from midas.result import Candidate
from midas.rows import Splits
from midas.strategies.evidence import Lead, lead
from midas.strategies.guards import Guard
from midas.strategies.needs import Needs, Workload, declares
from midas.strategies.race import reading, variants
from midas.strategies.race.editing import Editor
from midas.strategies.race.heats import Heats
from midas.strategies.race.pruning import without_idle_rules
from midas.strategies.race.trials import Proposed, propose_edited
from midas.strategies.search import BudgetSpent, Search, mean_on, together
from midas.style.grounding import contradicted

# Shares of the budget. A step is one request to a model, or one race.
_STEP = 0.1
_LAST_ROUND = 0.8
_MOST_TOKENS = 200_000
"""No step costs more than this many of the generator's tokens, however large the budget."""
_MOST_EMBEDDED_TOKENS = 1500
"""While the embedded model reads a request, it runs no rows."""
# In standard errors: what a change must lead by where it has no benefit of the doubt.
_DOUBT, _PROOF = 1.0, 2.0
_UNREADABLE = 3
_SMALL_GAIN = 0.25
"""Examples add little if they add less than this share of the score."""


def _needs(config: Config, _: Splits) -> Needs:
    used: dict[Role, bool] = {"critic": config.race.critics > 0, "patterns": config.race.rules}
    roles = tuple(role for role in used if used[role])
    settings, examples = config.race, 3 * config.race.examples
    opening = 40 + 80 * settings.examples + 40 * settings.rules
    rounds = settings.patience // 2 * used["critic"]
    requests: dict[Role, int] = {"critic": rounds, "patterns": settings.rules}
    return Needs(
        roles,
        least=Workload(rows=16, requests=dict.fromkeys(roles, 1), cases=3),
        usual=Workload(opening + 80 * rounds, examples, requests, cases=15),
        open_ended=True,
    )


@declares(_needs)
async def race(search: Search) -> str:
    run = _Race(search)
    await run.open()
    reason = await run.edit()
    with suppress(BudgetSpent):
        await run.finish()
    return reason


class _Race:
    def __init__(self, search: Search) -> None:
        self._search, self._settings = search, search.config.race
        self._heats, self._guard = Heats(search), Guard(search.example_rows)
        self._leader = search.start
        self._set_aside: Examples | None = None
        """The leader's examples, while its rules are edited without them."""
        self._trusted = search.price("critic") > 1
        """A critic that is no dearer than the generator is no stronger, until it shows it."""

    async def open(self) -> None:
        """Race what code can make while a model reads the data, then race what it wrote."""
        search = self._search
        openers = [self._propose(draft, origin) for draft, origin in variants.openers(search)]
        tokens = self._request_tokens("patterns", 2) / search.price("patterns")
        first = self._race(openers, _DOUBT / 2, 0.5 if self._trusted else 3)
        _, read = await together([first, reading.read_data(search, self._guard, tokens)])
        if isinstance(read, Draft):
            drafts = (read, read.but(examples=self._leader.draft.examples))
            await self._challenge(
                [self._propose(d, "learned rules", [reading.STEP]) for d in drafts], _DOUBT
            )
        await self._remove(
            s for s in statements(search.start.draft.wording) if contradicted(s, search.train)
        )

    async def edit(self) -> str:
        """Rounds of edits, while they are likely to gain. Says why they ended."""
        search, settings = self._search, self._settings
        if not settings.critics:
            return "every variant had been tried"
        self._set_examples_aside()
        moved = variants.as_system_message(search, self._leader.draft)
        if moved != self._leader.draft:
            await self._race([self._leader, self._propose(moved, "system message")], 0, 0.75)
        editor, fruitless, number = Editor(search, self._heats, self._guard), 0, 0
        while search.remember(f"race/round/{number}", self._spent() < _LAST_ROUND):
            leader, number = self._leader, number + 1
            digests = await editor.gather_errors(leader, self._request_tokens("critic", 1.5))
            if not digests:
                return "the best prompt made no error that the critic had not seen"
            try:
                proposed = await editor.ask(leader, digests)
            except BudgetSpent:
                return "the budget could not pay for another round of edits"
            if proposed:
                await self._adopt(await editor.measure(leader, proposed, self._tokens(0.75)))
                kept = "were kept" if self._leader.id != leader.id else "did not hold on new rows"
                editor.history.append(f"Those above that gained {kept}.")
            fruitless = 0 if self._leader.id != leader.id else fruitless + MOST_EDITS
            if editor.unreadable >= _UNREADABLE and not self._trusted:
                return "the critic's replies could not be read"
            if fruitless >= settings.patience:
                return "progress had stopped"
        return "the budget was nearly spent"

    async def finish(self) -> None:
        """With what is left: a shorter prompt, then other examples."""
        search = self._search
        tokens = self._tokens(min(4, max(0, 1 - 2 * _STEP - self._spent()) / _STEP))
        shorter = await without_idle_rules(search, self._heats, self._leader, tokens)
        await self._race([*shorter, self._leader], 0)
        self._leader, self._set_aside = self._with_examples(self._leader), None
        draft = self._leader.draft
        if search.remember("race/examples", self._spent() < 1 - _STEP):
            others = variants.other_examples(search, draft.examples)
            entrants = [self._propose(draft.but(examples=each), "examples") for each in others]
            await self._race([self._leader, *entrants], 1.5 * _DOUBT, 1 if self._trusted else 2)
            plain = self._propose(self._leader.draft.but(examples=Examples()), "pruned")
            await self._race([plain, self._leader], _DOUBT / 2, 0.5)

    def _set_examples_aside(self) -> None:
        """Rows cost a fraction without examples, and where those add little, edits carry over."""
        search, leader, rows = self._search, self._leader, self._heats.rows
        plain = [
            c for c in search.candidates.values() if search.scores(c) and not c.draft.examples.k
        ]
        gaps = [lead(search, leader, each, rows) for each in plain]
        level = mean_on(search, leader, rows)
        if self._settled("race/plain", any(g.rows and g.gain < _SMALL_GAIN * level for g in gaps)):
            self._set_aside = leader.draft.examples
            self._leader = search.propose(leader.draft.but(examples=Examples()), "pruned", leader)

    async def _adopt(self, measured: Sequence[tuple[Proposed, Lead]]) -> None:
        """Race the edits that helped, together, against the leader."""
        leader, merged = self._leader, list[Proposed]()
        helpful = [
            each for each, gain in measured if gain.exceeds(0 if self._trusted else _DOUBT / 2)
        ]
        for each in helpful:
            draft = variants.edited(leader.draft, [other.edit for other in (*merged, each)])
            fits = not merged or variants.added_tokens(draft) <= self._settings.max_prompt_tokens
            clashes = any(set(each.edit.drop) & set(other.edit.drop) for other in merged)
            if fits and not clashes and not self._users_sentences(each.edit):
                merged.append(each)
        if merged:
            await self._challenge([propose_edited(self._search, leader, merged, "critic")], 0)
        await self._remove(s for each in helpful for s in self._users_sentences(each.edit))

    async def _challenge(self, written: Sequence[Candidate | None], margin: float) -> None:
        """A trusted model's prompt has the benefit of the doubt. Another's must clearly lead."""
        if self._trusted:
            await self._race([*written, self._leader], margin, 0.75)
        else:
            self._trusted = await self._race([self._leader, *written], _DOUBT + margin / 2, 0.75)

    async def _remove(self, sentences: Iterable[str]) -> None:
        """A sentence of the user's goes only where the rows show that this helps."""
        for sentence in sentences:
            if not any(
                sentence in kept or kept in sentence for kept in self._search.start.prompt.keep
            ):
                draft = variants.edited(self._leader.draft, [Edit(drop=(sentence,))])
                entrants = [self._leader, self._propose(draft, "removal")]
                is_users = sentence in self._search.users_words
                await self._race(entrants if is_users else entrants[::-1], _PROOF * is_users)

    async def _race(
        self, entrants: Sequence[Candidate | None], margin: float, steps: float = 1
    ) -> bool:
        """Whether the leader changed."""
        search, earlier = self._search, self._leader
        running = list({each.id: each for each in entrants if each}.values())
        if len(running) < 2 and search.outcomes(earlier):
            return False
        self._leader, rows = await self._heats.race(running, margin, self._tokens(steps))
        # Dev rows are no place to drop a user's sentence on less than proof.
        others = [c for c in running if c.id != self._leader.id and c.origin != "removal"]
        closest = sorted(others, key=lambda each: lead(search, self._leader, each, rows).gain)[:1]
        best, *rivals = map(self._with_examples, (self._leader, *closest))
        search.select(best, mean_on(search, self._leader, self._heats.rows), rivals)
        stated = variants.stated_policy(search).guidance()
        if learned := [rule for rule in self._leader.draft.guidance if rule not in stated]:
            search.adopt_rules(learned)
        if self._heats.out_of_budget:
            raise BudgetSpent
        return self._leader.id != earlier.id

    def _with_examples(self, candidate: Candidate) -> Candidate:
        draft = candidate.draft.but(examples=self._set_aside or candidate.draft.examples)
        return self._search.propose(draft, "examples", candidate)

    def _propose(self, draft: Draft, origin: str, steps: Sequence[str] = ()) -> Candidate | None:
        search = self._search
        is_new_kind = draft.examples.k > self._leader.draft.examples.k
        if is_new_kind and not self._settled(
            f"race/affords/{draft.examples}", search.affords(draft)
        ):
            return None
        return search.propose(draft, origin, self._leader, steps=steps)

    def _users_sentences(self, edit: Edit) -> list[str]:
        return [sentence for sentence in edit.drop if sentence in self._search.users_words]

    def _settled(self, name: str, answer: bool) -> bool:
        """A replay gets the first answer, even a no: more budget must not change the past."""
        return self._search.remember(name, 1 + answer) > 1

    def _spent(self) -> float:
        return self._search.spent_share() / self._settings.spend

    def _request_tokens(self, role: Role, steps: float) -> float:
        """`steps` are for a trusted model. Another's request may be wasted, so it stays small."""
        if self._trusted:
            return self._tokens(steps)
        is_embedded = self._search.config.models.of(role).embedded
        return min(self._tokens(0.5), _MOST_EMBEDDED_TOKENS if is_embedded else _MOST_TOKENS)

    def _tokens(self, steps: float) -> float:
        return steps * min(_MOST_TOKENS, self._search.allowance(_STEP * self._settings.spend))
