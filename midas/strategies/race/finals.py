"""Choose among the race's survivors, on the whole dev set."""

from contextlib import suppress
from statistics import fmean, stdev

from midas.result import Candidate
from midas.strategies.race.field import Field, merits, tokens_per_row
from midas.strategies.race.standings import WORTH_A_HEAT
from midas.strategies.search import BudgetSpent, Search, together

_FINALISTS = 3
_CHEAPER = 0.8
# On fewer rows than this, any two prompts look alike.
_ROWS_TO_TELL = 20
# In points: a cheaper prompt that seems further behind than this is not worth the risk.
_AFFORDABLE_LOSS = 1.5


async def run_finals(search: Search) -> None:
    field = Field(search)
    if not field.ranked:
        return
    leader, *others = (search.candidates[name] for name in field.ranked)
    standings = field.standings
    close = [each for each in others if standings.upside(each.id, leader.id) > WORTH_A_HEAT]
    finalists = [leader, *close][:_FINALISTS]
    # Row by row, so that a budget that runs out leaves all of them on the same rows.
    with suppress(BudgetSpent):
        await together(search.evaluate(each, [row]) for row in search.dev for each in finalists)
    _choose(search, finalists)


def _choose(search: Search, finalists: list[Candidate]) -> None:
    field = Field(search)
    strongest = search.candidates[field.ranking(each.id for each in finalists)[0]]
    as_good = [each for each in finalists if _will_do(search, field, each, strongest)]
    winner = min([strongest, *as_good], key=lambda each: tokens_per_row(search, each))
    field.select(winner)
    for name in set(field.alive) - {winner.id}:
        reason = "it did not earn a place in the final"
        if name == strongest.id:
            reason = "a cheaper prompt could not be told apart from it"
        elif any(name == each.id for each in finalists):
            reason = "beaten on the dev rows"
        search.drop(search.candidates[name], reason)


def _will_do(search: Search, field: Field, cheap: Candidate, strongest: Candidate) -> bool:
    """Clearly cheaper, and within one standard error on the rows that both have done."""
    strength = field.standings.strength
    if tokens_per_row(search, cheap) > _CHEAPER * tokens_per_row(search, strongest):
        return False
    first, second = merits(search, strongest), merits(search, cheap)
    gaps = [first[row] - second[row] for row in first.keys() & second.keys()]
    if len(gaps) < max(2, min(_ROWS_TO_TELL, len(search.dev))):
        return False
    told_apart = fmean(gaps) > stdev(gaps) / len(gaps) ** 0.5
    return not told_apart and strength[strongest.id] - strength[cheap.id] < _AFFORDABLE_LOSS
