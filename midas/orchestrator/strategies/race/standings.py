"""How strong each candidate is, from scores on different numbers of the same rows."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

Scores = Mapping[str, Mapping[int, float]]

FIRST_HEAT = 4
_FIT_ROUNDS = 12
_USUAL_NOISE, _USUAL_NOISE_WEIGHT = 12.0, 4
# In standard errors: how far a leader must be ahead, and how far a runner may be behind.
_CAUTION = 1.0
_HOPE = 0.8


class Standings:
    """Fits score = candidate's strength + row's ease + noise.

    Rows differ more than prompts do, so plain means over different rows would mislead.
    """

    def __init__(self, scores: Scores) -> None:
        self.rows = {name: len(own) for name, own in scores.items() if own}
        self.strength: dict[str, float] = {}
        self.noise = _USUAL_NOISE
        if self.rows:
            self._fit([scores[name] for name in self.rows])

    def error(self, name: str) -> float:
        return self.noise / math.sqrt(self.rows[name])

    def assured(self, name: str) -> float:
        """The strength that a candidate very likely has, which a lucky start does not give."""
        return self.strength[name] - _CAUTION * self.error(name)

    def ranked(self, among: Sequence[str]) -> list[str]:
        return sorted((name for name in among if name in self.rows), key=self.assured, reverse=True)

    def lead(self, name: str, over: str) -> float:
        """By how many standard errors one candidate is ahead of another."""
        error = math.hypot(self.error(name), self.error(over))
        return (self.strength[name] - self.strength[over]) / error

    def can_win(self, name: str, leader: str) -> bool:
        return self.lead(name, leader) > -_HOPE

    def in_top_half(self, name: str) -> bool:
        """Among those that have done at least as many rows."""
        field = [
            self.strength[other] for other, rows in self.rows.items() if rows >= self.rows[name]
        ]
        return sum(strength > self.strength[name] for strength in field) < max(2, len(field) // 2)

    def _fit(self, scores: Sequence[Mapping[int, float]]) -> None:
        columns = {row: at for at, row in enumerate({row for own in scores for row in own})}
        table = np.full((len(scores), len(columns)), np.nan)
        for line, own in zip(table, scores, strict=True):
            line[[columns[row] for row in own]] = list(own.values())
        seen = ~np.isnan(table)
        ease = np.zeros(len(columns))
        for _ in range(_FIT_ROUNDS):
            strength = np.nanmean(table - ease, axis=1)
            # Pulled towards zero, since a row that one candidate alone has seen may be its luck.
            ease = np.nansum(table - strength[:, None], axis=0) / (seen.sum(axis=0) + 0.5)
        squares = np.nansum((table - ease - strength[:, None]) ** 2)
        freedom = max(0, seen.sum() - sum(table.shape) + 1)
        prior = _USUAL_NOISE_WEIGHT * _USUAL_NOISE**2
        self.noise = math.sqrt((squares + prior) / (freedom + _USUAL_NOISE_WEIGHT))
        self.strength = dict(zip(self.rows, strength.tolist(), strict=True))


def next_heat(done: int, available: int) -> int:
    """The rows that a candidate will have done after its next heat."""
    return min(available, max(FIRST_HEAT, 2 * done))


def earns_heat(standings: Standings, name: str, alive: Sequence[str]) -> bool:
    """Whether more rows for this candidate could change who wins."""
    leader, *others = standings.ranked(alive)
    if name != leader:
        return standings.can_win(name, leader) and standings.in_top_half(name)
    rivals = [other for other in others if standings.can_win(other, leader)]
    return any(2 * standings.rows[rival] >= standings.rows[leader] for rival in rivals)
