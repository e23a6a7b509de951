"""What the simulated critic works out from a request. It is the same for every system."""

from collections.abc import Mapping, Set
from random import Random

from benchmarks.simulation.cases import Casebook
from benchmarks.simulation.generator import padding
from benchmarks.simulation.rules import TOPICS

_MOST_INSIGHT = 0.32
_GUESS, _DROP = 0.65, 0.15
_TRUST_IN_HINTS = 0.5
_KEEP_IN_MERGE = 0.75
_DRIFT_IN_REPHRASING = 0.4
_CASES_CLAIMED = 2


class Critic:
    """One call. An edit is a topic to switch: added if the prompt lacks it, otherwise dropped."""

    def __init__(self, book: Casebook, request: str, rng: Random) -> None:
        self._book = book
        self._request = request
        self._rng = rng

    def revise(
        self, topics: Set[str], failed: Set[str] = frozenset(), hinted: Set[str] = frozenset()
    ) -> set[str]:
        """The topics after one or two edits. Guesses avoid `failed` and favour `hinted`."""
        revised = set(topics)
        for _ in range(self._rng.randint(1, 2)):
            revised ^= self._edit(revised, failed, hinted)
        return revised

    def separate_edits(
        self, topics: Set[str], failed: Set[str], hinted: Set[str], most: int
    ) -> list[str | None]:
        """Topics to switch one at a time, each drawn as in `revise`; None changes only wording.

        Beyond the usual one or two, there is a draw only for each fault that the request shows.
        """
        faults = len(set(self._clues(topics)))
        revised, edits = set(topics), []
        for _ in range(min(most, max(faults, self._rng.randint(1, 2)))):
            edit = self._edit(revised, failed, hinted) - set(edits)
            revised ^= edit
            edits.append(min(edit, default=None))
        return edits

    def cases_for(self, topic: str | None, cases: Mapping[str, str]) -> list[str]:
        """The ids of the cases that an edit claims to fix. A guess claims as many as an insight."""
        shown = {id: found[0] for id, text in cases.items() if (found := self._book.shown_in(text))}
        ids = self._rng.sample(list(shown), len(shown))
        return sorted(ids, key=lambda id: topic not in shown[id].topics)[:_CASES_CLAIMED]

    def merge(self, first: Set[str], second: Set[str]) -> set[str]:
        """What both prompts ask for, and most of what only one does."""
        unshared = sorted(first ^ second)
        return set(first & second) | {t for t in unshared if self._rng.random() < _KEEP_IN_MERGE}

    def rephrase(self, topics: Set[str]) -> set[str]:
        """The same topics, unless the meaning drifts."""
        drifts = self._rng.random() < _DRIFT_IN_REPHRASING
        return set(topics) ^ (self._guess(topics, frozenset()) if drifts else set())

    def _edit(self, topics: Set[str], failed: Set[str], hinted: Set[str]) -> set[str]:
        clues = self._clues(topics)
        if self._rng.random() < _MOST_INSIGHT * (1 - 0.5 ** len(clues)):
            return {self._rng.choice(clues)}
        if (unused := sorted(hinted - topics)) and self._rng.random() < _TRUST_IN_HINTS:
            return {self._rng.choice(unused)}
        return self._guess(topics, failed)

    def _clues(self, topics: Set[str]) -> list[str]:
        """The helpful edits that the request gives away, once for each row that does."""
        shown = dict.fromkeys(self._book.shown_in(self._request))
        solved = [case for case in shown if case.reference in self._request]
        missing = [
            fact.topic
            for case in solved
            for fact in case.wanted
            if fact.topic not in topics and fact.sentence in self._request
        ]
        needless = [
            topic
            for topic in sorted(topics)
            for _ in range(min(len(solved), self._request.count(padding(topic))))
        ]
        return missing + needless

    def _guess(self, topics: Set[str], failed: Set[str]) -> set[str]:
        """An edit made without knowing whether it helps, or none."""
        untried = [topic for topic in TOPICS if topic not in topics and topic not in failed]
        draw = self._rng.random()
        if draw < _GUESS and untried:
            return {self._rng.choice(untried)}
        if draw < _GUESS + _DROP and topics:
            return {self._rng.choice(sorted(topics))}
        return set()
