"""Choose among the race's survivors, on the whole dev set."""

from collections.abc import Mapping
from statistics import fmean, stdev

from midas.evaluators.messages import Outcome
from midas.orchestrator.strategies.race.standings import Standings
from midas.orchestrator.strategies.search import Search, together
from midas.result import Candidate

_FINALISTS = 3
_CHEAPER = 0.8
_CARRY_OVER_SHARE = 0.5


def merits(search: Search, candidate: Candidate) -> dict[int, float]:
    """A candidate's score on each row. An output that borrows from an example keeps half."""

    def merit(outcome: Outcome) -> float:
        return search.objective.of(outcome) * (_CARRY_OVER_SHARE if outcome.carried_over else 1)

    scored = filter(search.objective.covers, search.outcomes(candidate).values())
    return {outcome.row: merit(outcome) for outcome in scored}


def standings_of(search: Search) -> Standings:
    return Standings({name: merits(search, each) for name, each in search.candidates.items()})


def alive(search: Search) -> list[str]:
    return [name for name, each in search.candidates.items() if not each.dropped]


def crown(search: Search, standings: Standings, winner: str) -> None:
    """Crown a candidate, beside the best one that needs no examples."""
    plain = [name for name, each in search.candidates.items() if not each.prompt.examples.k]
    best_plain = winner if winner in plain else next(iter(standings.ranked(plain)), None)
    search.crown(
        search.candidates[winner],
        min(100, max(0, standings.strength[winner])),
        search.candidates[best_plain] if best_plain else None,
    )


async def run_finals(search: Search) -> None:
    standings = standings_of(search)
    ranked = standings.ranked(alive(search))
    if not ranked:
        return
    survivors = [name for name in ranked if standings.can_win(name, ranked[0])][:_FINALISTS]
    finalists = [search.candidates[name] for name in survivors]
    try:
        # Row by row, so that a budget that runs out leaves all of them on the same rows.
        await together(search.evaluate(each, [row]) for row in search.dev for each in finalists)
    finally:
        standings = standings_of(search)
        strongest = search.candidates[standings.ranked(survivors)[0]]
        winner = min(
            (each for each in finalists if each is strongest or _will_do(search, each, strongest)),
            key=lambda each: _tokens_per_row(search, each),
        )
        crown(search, standings, winner.id)
        for name in ranked:
            if name != winner.id:
                search.drop(search.candidates[name], _why_not(name, strongest.id, survivors))


def _will_do(search: Search, cheap: Candidate, strongest: Candidate) -> bool:
    """Clearly cheaper, and within one standard error on the rows that both have done."""
    if _tokens_per_row(search, cheap) > _CHEAPER * _tokens_per_row(search, strongest):
        return False
    gaps = _gaps(merits(search, strongest), merits(search, cheap))
    return len(gaps) >= len(search.dev) > 1 and fmean(gaps) <= stdev(gaps) / len(gaps) ** 0.5


def _gaps(first: Mapping[int, float], second: Mapping[int, float]) -> list[float]:
    return [first[row] - second[row] for row in first.keys() & second.keys()]


def _tokens_per_row(search: Search, candidate: Candidate) -> float:
    return fmean(outcome.tokens for outcome in search.outcomes(candidate).values())


def _why_not(name: str, strongest: str, survivors: list[str]) -> str:
    if name == strongest:
        return "a cheaper prompt could not be told apart from it"
    return "beaten on the dev rows" if name in survivors else "it did not earn a place in the final"
