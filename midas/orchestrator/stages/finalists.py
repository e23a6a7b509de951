"""Choose on the dev rows: the best prompt overall, and the best that is the same for every row."""

from contextlib import suppress

from midas.orchestrator.stages.context import Context
from midas.prompt.template import Examples
from midas.result import Candidate
from midas.store.records import Finalists, Selection
from midas.strategies.evidence import lead, preferred
from midas.strategies.search import BudgetSpent, Search, together

# A lead of less than one standard error does not tell two prompts apart.
_TOLD_APART = 1.0


async def choose_finalists(run: Context, search: Search, selected: Selection) -> Finalists:
    nominated = [
        search.candidates[name] for name in dict.fromkeys((selected.best, *selected.rivals))
    ]
    retrieving = next((each for each in nominated if not each.prompt.is_static), None)
    variants = _static_variants(search, retrieving) if retrieving else []
    everyone = list({each.id: each for each in (*nominated, *variants)}.values())
    if len(everyone) == 1:
        own = None if everyone[0].draft.examples.k else selected.best
        return Finalists(best=selected.best, static=selected.best, without_examples=own)
    await run.meter.tick()
    rows = list(search.dev[: run.meter.dev_rows([each.prompt for each in everyone])])
    # Row by row, so that a budget that runs out leaves all of them on the same rows.
    with suppress(BudgetSpent):
        await together(search.evaluate(each, [row]) for row in rows for each in everyone)
    done = set.intersection(*(set(search.scores(each)) for each in everyone))
    rows = [row for row in search.dev if row.id in done]

    def choice(in_order: list[Candidate]) -> Candidate:
        return preferred(search, in_order, rows, _TOLD_APART)

    best = choice(nominated)
    static = best if best.prompt.is_static else choice([c for c in everyone if c.prompt.is_static])
    if len(rows) > 1:
        best = choice([static, best])
    plain = [each for each in (static, *everyone) if not each.draft.examples.k]
    for each in everyone:
        why = "" if each.id == best.id else f"not chosen on dev: {lead(search, each, best, rows)}"
        search.drop(each, why)
    return Finalists(
        best=best.id,
        static=static.id,
        without_examples=choice(plain).id if plain else None,
        dev_rows=len(rows),
    )


def _static_variants(search: Search, candidate: Candidate) -> list[Candidate]:
    """The same wording without examples, which is the cheaper, and with fixed ones."""
    fixed = candidate.draft.examples.but(mode="fixed", embedding=None)
    return [
        search.propose(candidate.draft.but(examples=examples), "static", candidate)
        for examples in (Examples(), fixed)
    ]
