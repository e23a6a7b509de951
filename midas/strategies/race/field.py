"""The candidates as the race sees them at one moment."""

from collections.abc import Iterable
from functools import cached_property
from statistics import fmean

from midas.evaluators.messages import Outcome
from midas.prompt.template import Prompt
from midas.result import Candidate
from midas.strategies.race.standings import Standings, Traits
from midas.strategies.race.wording import has_rules, statements
from midas.strategies.search import Search

_CARRY_OVER_SHARE = 0.5
# With examples worth less than this, what helps a prompt without them still helps one with them.
_SMALL_EXAMPLE_GAIN = 8
# In standard errors. Where examples do the work, even nonsense scores as well as sound wording.
_BURDEN_OF_PROOF = 1.5
_WRITTEN_BY_A_MODEL = ("critic", "recombined", "learned rules")
# A small budget buys too few rows to tell the kinds of examples apart, and these usually win.
_HEAD_STARTS = {"\0fitting": 2.0}


def traits_of(prompt: Prompt) -> Traits:
    """What a prompt shares with its relatives, and what is its own."""
    examples = prompt.examples
    traits = dict.fromkeys(statements(prompt.template), 2.2) | {f"\0{prompt.id}": 1.0}
    if has_rules(prompt):
        traits[f"\0rules, with examples: {bool(examples.k)}"] = 3 if examples.k else 6
    if examples.k:
        traits |= {"\0examples": 10, f"\0{examples.mode}": 3, f"\0{examples}": 2}
    return traits


def merits(search: Search, candidate: Candidate) -> dict[int, float]:
    """A candidate's score on each row. An output that borrows from an example keeps half."""

    def merit(outcome: Outcome) -> float:
        return search.objective.of(outcome) * (_CARRY_OVER_SHARE if outcome.carried_over else 1)

    scored = filter(search.objective.covers, search.outcomes(candidate).values())
    return {outcome.row: merit(outcome) for outcome in scored}


def tokens_per_row(search: Search, candidate: Candidate) -> float:
    return fmean(outcome.tokens for outcome in search.outcomes(candidate).values())


class Field:
    def __init__(self, search: Search) -> None:
        self._search = search
        everyone = search.candidates
        self.alive = [name for name, each in everyone.items() if not each.dropped]
        scores = {name: merits(search, each) for name, each in everyone.items()}
        scores = {name: own for name, own in scores.items() if own or name == search.seed.id}
        traits = {name: traits_of(everyone[name].prompt) for name in scores}
        self.standings = Standings(scores, traits, _HEAD_STARTS)
        self.ranked = self.ranking(self.alive)
        self._plain = self.standings.ranked(n for n in scores if not everyone[n].prompt.examples.k)

    def ranking(self, among: Iterable[str]) -> list[str]:
        """Strongest first, but a model's wording leads only once it is clearly the better."""
        standings = self.standings
        ranked = standings.ranked(among)
        if sound := next((name for name in ranked if not self.has_model_wording(name)), None):
            gap = standings.strength[ranked[0]] - standings.strength[sound]
            if gap < _BURDEN_OF_PROOF * standings.doubt(ranked[0], sound):
                ranked.sort(key=lambda name: name != sound)
        return ranked

    def has_model_wording(self, name: str | None) -> bool:
        while name and self._search.candidates[name].origin not in _WRITTEN_BY_A_MODEL:
            name = self._search.candidates[name].parent
        return name is not None

    @property
    def leader(self) -> Candidate:
        return self._search.candidates[self.ranked[0]]

    @cached_property
    def base(self) -> Candidate:
        """The prompt whose wording is worked on: where it can be, one that is cheap to try."""
        leader, strength = self.leader, self.standings.strength
        plain = next((self._search.candidates[n] for n in self._plain if n in self.ranked), leader)
        by_wording = self.wording(leader.prompt) - self.wording(plain.prompt)
        by_examples = strength[leader.id] - strength[plain.id] - max(0, by_wording)
        return plain if by_examples < _SMALL_EXAMPLE_GAIN else leader

    def wording(self, prompt: Prompt) -> float:
        """What a prompt's sentences are estimated to be worth."""
        return sum(self.standings.effects.get(each, 0) for each in statements(prompt.template))

    def costs(self, premium: float) -> dict[str, float]:
        """Each candidate's tokens per row, as a multiple of the workpiece's, times `premium`."""
        candidates = self._search.candidates
        unit = tokens_per_row(self._search, self.base)
        return {
            name: premium * max(1, tokens_per_row(self._search, candidates[name]) / unit)
            for name in self.ranked
        }

    def rivals(self) -> dict[str, str]:
        """Whom each candidate has to beat: the workpiece if it has the same examples."""
        work, candidates = self.base, self._search.candidates
        return {
            name: work.id
            if candidates[name].prompt.examples == work.prompt.examples and name != work.id
            else self.leader.id
            for name in self.ranked
        }

    def select(self, winner: Candidate) -> None:
        """Crown a candidate, beside the best one that needs no examples."""
        plain = [self._search.candidates[name] for name in self._plain]
        beside = winner if not winner.prompt.examples.k else next(iter(plain), None)
        score = min(100.0, max(0.0, float(self.standings.strength[winner.id])))
        self._search.select(winner, score, beside)
