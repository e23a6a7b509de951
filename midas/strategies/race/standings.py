"""How strong each candidate is, from scores on different numbers of the same rows."""

import math
from collections.abc import Iterable, Mapping
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Scores = Mapping[str, Mapping[int, float]]
Traits = Mapping[str, float]
"""What a candidate is made of, each with how many points such a thing usually matters."""

FIRST_HEAT = 4
_USUAL_NOISE, _USUAL_NOISE_ROWS = 12.0, 8
_ROW_SPREAD = 15.0
_FIT_ROUNDS = 4
# Student's t with this many degrees of freedom: most traits matter little, and a few a lot.
_TAILS = 4
WORTH_A_HEAT = 0.1
"""The points that more rows must be expected to gain."""

_NORMAL = NormalDist()
_THREAD_POOLS = ThreadpoolController()
_Array = NDArray[np.float64]


class Standings:
    """Fits score = the effects of the candidate's traits + the row's ease + noise.

    Rows differ more than prompts do, so plain means over different rows would mislead. And since
    related prompts share traits, each row that one of them does also tells about the others.
    `head_starts` holds the points that some traits are expected to add before any row is seen.
    """

    def __init__(
        self, scores: Scores, traits: Mapping[str, Traits], head_starts: Traits | None = None
    ) -> None:
        self.rows = {name: len(own) for name, own in scores.items()}
        self._at = {name: at for at, name in enumerate(scores)}
        # The matrices are small, and threads that wait for a busy core would stall the whole run.
        with _THREAD_POOLS.limit(limits=1, user_api="blas"):
            self._fit(scores, traits, head_starts or {})

    def _fit(self, scores: Scores, traits: Mapping[str, Traits], head_starts: Traits) -> None:
        spreads = {trait: spread for name in scores for trait, spread in traits[name].items()}
        makeup = np.array([[trait in traits[name] for trait in spreads] for name in scores], float)
        expected = makeup @ np.array([head_starts.get(trait, 0) for trait in spreads])
        table = _table(scores) - expected[:, None]
        level = float(np.nanmean(table)) if table.size else 0.0
        precision, evidence = _without_rows(table - level)
        usual = np.array(list(spreads.values())) ** 2
        variances = usual
        for _ in range(_FIT_ROUNDS):
            prior = (makeup * variances) @ makeup.T + _ROW_SPREAD**2
            solver = np.linalg.inv(np.eye(len(prior)) + precision @ prior)
            pull, gain = solver @ evidence, solver @ precision
            effects = variances * (makeup.T @ pull)
            doubts = variances - variances**2 * ((gain @ makeup) * makeup).sum(axis=0)
            variances = (_TAILS * usual + effects**2 + doubts) / (_TAILS + 1)
        self._covariance: _Array = prior - prior @ gain @ prior
        strengths = level + expected + prior @ pull
        self.strength: dict[str, float] = dict(zip(scores, strengths, strict=True))
        self.effects: dict[str, float] = dict(zip(spreads, effects, strict=True))

    def ranked(self, among: Iterable[str]) -> list[str]:
        """Those that have scores, strongest first. A lucky start is already discounted."""
        return sorted((n for n in among if self.rows.get(n)), key=lambda n: -self.strength[n])

    def doubt(self, name: str, other: str) -> float:
        """The standard error of the gap between two candidates."""
        a, b, cov = self._at[name], self._at[other], self._covariance
        return math.sqrt(max(1e-9, cov[a, a] + cov[b, b] - 2 * cov[a, b]))

    def upside(self, name: str, leader: str) -> float:
        """The points that knowing which of the two is really better is expected to gain."""
        doubt = self.doubt(name, leader)
        gap = -abs(self.strength[name] - self.strength[leader]) / doubt
        return doubt * (_NORMAL.pdf(gap) + gap * _NORMAL.cdf(gap))


def next_heat(done: int, available: int) -> int:
    """The rows that a candidate will have done after its next heat."""
    return min(available, max(FIRST_HEAT, 2 * done))


def heats_earned(
    standings: Standings, rivals: Mapping[str, str], costs: Mapping[str, float], available: int
) -> list[str]:
    """Who should get more rows, most urgent first.

    `rivals` says whom each has to beat, and `costs` how many times the usual its rows cost.
    """
    urgency: dict[str, float] = {}
    for name, rival in rivals.items():
        # The gap is known only as well as the one with fewer rows is.
        behind = rival if standings.rows[rival] < standings.rows[name] else name
        upside = standings.upside(name, rival) / costs[behind]
        if upside >= WORTH_A_HEAT and standings.rows[behind] < available:
            urgency[behind] = max(urgency.get(behind, 0), upside / standings.rows[behind] ** 0.5)
    return sorted(urgency, key=urgency.__getitem__, reverse=True)


def _table(scores: Scores) -> _Array:
    """Candidates by rows, with NaN where a candidate has not done a row."""
    columns = {row: at for at, row in enumerate({row for own in scores.values() for row in own})}
    table = np.full((len(scores), len(columns)), np.nan)
    for line, own in zip(table, scores.values(), strict=True):
        line[[columns[row] for row in own]] = list(own.values())
    return table


def _without_rows(table: _Array) -> tuple[_Array, _Array]:
    """What the scores say of the strengths once each row's ease is allowed for.

    This is a Gaussian likelihood, as its precision matrix and that matrix times its mean.
    """
    seen, values = ~np.isnan(table), np.nan_to_num(table)
    noise = _noise(seen, values)
    share = seen / (seen.sum(axis=0) + (noise / _ROW_SPREAD) ** 2)
    precision = np.diag(seen.sum(axis=1)) - share @ seen.T
    evidence = values.sum(axis=1) - share @ values.sum(axis=0)
    return precision / noise**2, evidence / noise**2


def _noise(seen: NDArray[np.bool_], values: _Array) -> float:
    """The spread of what neither candidates nor rows explain."""
    ease = np.zeros(seen.shape[1])
    for _ in range(_FIT_ROUNDS):
        own = ((values - ease) * seen).sum(axis=1, keepdims=True)
        strength = own / np.maximum(1, seen.sum(axis=1, keepdims=True))
        ease = ((values - strength) * seen).sum(axis=0) / seen.sum(axis=0)
    squares = (((values - ease - strength) * seen) ** 2).sum()
    freedom = max(0, seen.sum() - seen.any(axis=1).sum() - seen.shape[1] + 1)
    prior = _USUAL_NOISE_ROWS * _USUAL_NOISE**2
    return math.sqrt((squares + prior) / (freedom + _USUAL_NOISE_ROWS))
