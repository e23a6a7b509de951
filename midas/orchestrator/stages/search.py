"""Run a strategy until it ends, or its budget or its time does."""

import asyncio

from midas.orchestrator.stages.context import Context
from midas.store.records import SearchEnd, Selection
from midas.store.state import RunState
from midas.strategies.search import BudgetSpent, Search, Strategy

_ROWS_TO_TELL = 8


async def run_strategy(
    run: Context, strategy: Strategy, search: Search, state: RunState
) -> SearchEnd:
    await run.meter.tick()
    earlier, seconds_left = state.tally.selected, None
    if run.limits.minutes:
        allowed = 60 * run.limits.minutes * (1 - run.meter.kept_for_later)
        seconds_left = allowed - state.tally.search_seconds
    timer = asyncio.timeout(seconds_left)
    try:
        async with timer:
            reason = await strategy(search) or "the strategy was done"
    except BudgetSpent:
        reason = "the budget was spent"
    except TimeoutError:
        if not timer.expired():
            raise
        reason = "the time was up"
    selected = state.tally.selected or Selection(best=search.start.id)
    # A resumed search that is cut short may not get back to where it was.
    cut_short = timer.expired() or "budget" in reason
    rivals = (*selected.rivals, earlier.best) if earlier and cut_short else selected.rivals
    enough = min(_ROWS_TO_TELL, len(search.train))
    compared = sum(len(search.outcomes(each)) >= enough for each in search.candidates.values())
    return SearchEnd(
        best=selected.best,
        rivals=rivals,
        stopped_because=reason,
        too_short=cut_short and compared < 2,
    )
