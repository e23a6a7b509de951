"""Run a strategy until it ends, or its budget or its time does."""

import asyncio
import inspect
import traceback

from midas.errors import InputError, MidasError, RunError
from midas.orchestrator.stages.context import Context
from midas.store.records import SearchEnd, Selection
from midas.store.state import RunState
from midas.strategies.evidence import lead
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
            reason = await _reason_of(strategy, search)
    except BudgetSpent:
        reason = "the budget was spent"
    except TimeoutError:
        reason = "the time was up"
    selected = state.tally.selected or Selection(best=search.start.id)
    cut_short, rivals = timer.expired() or "budget" in reason, selected.rivals
    if cut_short:
        # It may have been about to select another, or not yet be back where it was before a resume.
        rivals += (*_most_promising(search, selected.best), *([earlier.best] if earlier else []))
    enough = min(_ROWS_TO_TELL, len(search.train))
    compared = sum(len(search.outcomes(each)) >= enough for each in search.candidates.values())
    return SearchEnd(
        best=selected.best,
        rivals=rivals,
        stopped_because=reason,
        too_short=cut_short and compared < 2,
    )


async def _reason_of(strategy: Strategy, search: Search) -> str:
    """Run a strategy, which may be the user's own, and so may have their mistakes."""
    try:
        running = strategy(search)
        if not inspect.isawaitable(running):
            raise InputError("the strategy is not an async function: write `async def`")
        reason = await running
    except (BudgetSpent, MidasError):
        raise
    except Exception as error:
        own = traceback.extract_tb(error.__traceback__)[:2][-1]
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise RunError(
            f"the strategy raised {cause} ({own.filename}, line {own.lineno})"
        ) from error
    if not isinstance(reason, str | None):
        raise InputError(
            "a strategy returns why it stopped, or nothing: name a winner with `select`"
        )
    return reason or "the strategy was done"


def _most_promising(search: Search, selected: str) -> list[str]:
    """The candidate still in the search that is furthest ahead of the selected one, if any is."""
    best = search.candidates[selected]
    alive = (each for each in search.candidates.values() if not each.dropped)
    leads = {each.id: lead(search, each, best, search.example_rows + search.dev) for each in alive}
    ahead = [name for name in leads if leads[name].exceeds(1)]
    return sorted(ahead, key=lambda name: -leads[name].gain)[:1]
