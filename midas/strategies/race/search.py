"""The stages of `race`, and how its budget is shared among them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count

from midas.agents.edits import MOST_EDITS
from midas.agents.messages import Edit
from midas.config.models import Role
from midas.config.run import Config
from midas.prompt.template import Draft
from midas.prompt.wording import statements
from midas.result import Candidate
from midas.rows import Splits
from midas.strategies.evidence import lead
from midas.strategies.guards import Guard
from midas.strategies.needs import Needs, Workload, declares
from midas.strategies.race import reading, variants
from midas.strategies.race.editing import Editor
from midas.strategies.race.heats import Heats
from midas.strategies.race.pruning import without_idle_rules
from midas.strategies.search import BudgetSpent, Search, mean_on, together
from midas.style.grounding import contradicted

# Shares of the budget. A step is one request to a model, or one race.
_STEP = 0.1
_LAST_ROUND = 0.8
_MOST_TOKENS = 200_000
"""No step costs more than this many of the generator's tokens, however large the budget."""
# In standard errors: what a change must lead by where it has no benefit of the doubt.
_DOUBT, _PROOF = 1.0, 2.0
_UNREADABLE = 3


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
        self._trusted = search.price("critic") > 1
        """A critic that is no dearer than the generator is no stronger, until it shows it."""

    async def open(self) -> None:
        """Race what code can make while a model reads the data, then race what it wrote."""
        search = self._search
        openers = [self._propose(draft, origin) for draft, origin in variants.openers(search)]
        tokens = self._tokens(2 if self._trusted else 0.5) / search.price("patterns")
        _, read = await together(
            [
                self._race(openers, _DOUBT / 2, 1 if self._trusted else 4),
                reading.read_data(search, self._guard, tokens),
            ]
        )
        if isinstance(read, Draft):
            drafts = (read, read.but(examples=self._leader.draft.examples))
            written = [self._propose(each, "learned rules", [reading.STEP]) for each in drafts]
            await self._challenge(written, _DOUBT)
        await self._remove(
            s for s in statements(search.users_words) if contradicted(s, search.train)
        )

    async def edit(self) -> str:
        """Rounds of edits, while they are likely to gain. Says why they ended."""
        search, settings = self._search, self._settings
        editor, fruitless = Editor(search, self._heats, self._guard), 0
        if not settings.critics or not search.outcomes(self._leader):
            return "every variant had been tried"
        for number in count():
            if not search.remember(f"race/round/{number}", self._spent() < _LAST_ROUND):
                return "the budget was nearly spent"
            leader, tokens = self._leader, self._tokens(1)
            digests = await editor.gather_errors(leader, tokens / search.price("critic"))
            if not digests:
                return "the best prompt made no error that the critic had not seen"
            try:
                trials = await editor.try_edits(leader, digests, tokens / 2)
            except BudgetSpent:
                return "the budget could not pay for another round of edits"
            ranked = sorted(trials, key=lambda trial: -trial.lead.gain)
            helpful = [trial for trial in ranked if trial.lead.gain > 0]
            for trial in ranked[len(helpful) :]:
                search.drop(trial.candidate, f"its edit did not help: {trial.lead}")
            own = [trial.edit for trial in helpful if not self._users_sentences(trial.edit)]
            if await self._adopt(own):
                fruitless = 0
            else:
                fruitless += max(len(trials), MOST_EDITS if self._trusted else _UNREADABLE)
            for trial in helpful:
                if trial.candidate.id != self._leader.id:
                    search.drop(trial.candidate, f"its edit went on to a race: {trial.lead}")
            await self._remove(s for trial in helpful for s in self._users_sentences(trial.edit))
            result = (
                "kept" if self._leader.id != leader.id else "not kept, as new rows showed no gain"
            )
            editor.history += [f"The edits above that gained were {result}."] * bool(helpful)
            if editor.unreadable >= _UNREADABLE and not self._trusted:
                return "the critic's replies could not be read"
            if fruitless >= settings.patience * (2 if self._trusted else 1):
                return "progress had stopped"
        raise AssertionError

    async def finish(self) -> None:
        """With what is left: other examples, then a shorter prompt."""
        search, draft = self._search, self._leader.draft
        others = [
            draft.but(examples=each) for each in variants.other_examples(search, draft.examples)
        ]
        if search.remember("race/examples", self._spent() < 1 - _STEP):
            entrants = [self._propose(each, "examples") for each in others]
            await self._race([self._leader, *entrants], _DOUBT, 1 if self._trusted else 2)
        tokens = self._tokens(min(4, max(0, 1 - _STEP - self._spent()) / _STEP))
        if shorter := await without_idle_rules(search, self._heats, self._leader, tokens):
            await self._race([*shorter, self._leader], 0)

    async def _adopt(self, edits: Sequence[Edit]) -> bool:
        """Race the edits that helped, together, against the leader. Whether they gained."""
        leader, merged = self._leader, list[Edit]()
        for edit in edits:
            fits = variants.added_tokens(variants.edited(leader.draft, [*merged, edit]))
            rivals = any(set(edit.drop) & set(other.drop) for other in merged)
            if not merged or (fits <= self._settings.max_prompt_tokens and not rivals):
                merged.append(edit)
        if merged:
            await self._challenge(
                [self._propose(variants.edited(leader.draft, merged), "recombined")], 0
            )
        return self._leader.id != leader.id

    async def _challenge(self, written: Sequence[Candidate | None], margin: float) -> None:
        """A trusted model's prompt has the benefit of the doubt. Another's must clearly lead."""
        if self._trusted:
            await self._race([*written, self._leader], margin)
        else:
            self._trusted = await self._race([self._leader, *written], 1.5 * _DOUBT)

    async def _remove(self, sentences: Iterable[str]) -> None:
        """A sentence of the user's goes only where the rows show that this helps."""
        for sentence in sentences:
            if any(sentence in kept or kept in sentence for kept in self._leader.prompt.keep):
                continue
            draft = variants.edited(self._leader.draft, [Edit(drop=(sentence,))])
            await self._race([self._leader, self._propose(draft, "removal")], _PROOF)

    async def _race(
        self, entrants: Sequence[Candidate | None], margin: float, steps: float = 1
    ) -> bool:
        """Whether the leader changed."""
        search, earlier = self._search, self._leader
        running = list({each.id: each for each in entrants if each}.values())
        if len(running) < 2 and search.outcomes(earlier):
            return False
        self._leader, rows = await self._heats.race(running, margin, self._tokens(steps))
        others = [each for each in running if each.id != self._leader.id]
        closest = sorted(others, key=lambda each: lead(search, self._leader, each, rows).gain)
        # Dev rows are no place to drop a user's sentence on less than proof.
        rivals = [each for each in closest if each.origin != "removal"][:1]
        search.select(self._leader, mean_on(search, self._leader, self._heats.rows), rivals)
        stated = variants.stated_policy(search).guidance()
        if learned := [rule for rule in self._leader.draft.guidance if rule not in stated]:
            search.adopt_rules(learned)
        return self._leader.id != earlier.id

    def _propose(self, draft: Draft, origin: str, steps: Sequence[str] = ()) -> Candidate | None:
        search = self._search
        is_new_kind = draft.examples.k > self._leader.draft.examples.k
        if is_new_kind and not search.remember(
            f"race/affords/{draft.examples}", search.affords(draft)
        ):
            return None
        return search.propose(draft, origin, self._leader, steps=steps)

    def _users_sentences(self, edit: Edit) -> list[str]:
        return [sentence for sentence in edit.drop if sentence in self._search.users_words]

    def _spent(self) -> float:
        return self._search.spent_share() / self._settings.spend

    def _tokens(self, steps: float) -> float:
        return steps * min(_MOST_TOKENS, self._search.allowance(_STEP * self._settings.spend))
