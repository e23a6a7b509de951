"""Run the seed and the finalists on the test rows, and say what the run hands back."""

from collections import Counter
from contextlib import suppress

from midas.agents.program import RAISED
from midas.conclusion import sentences
from midas.conclusion.figures import corrections, final_test
from midas.conclusion.keeping import kept_prompt, kept_static
from midas.errors import RunError
from midas.evaluators.metrics.registry import metric_name
from midas.evaluators.objective import Objective
from midas.orchestrator.stages.context import Context
from midas.result import FinalTest, Generation
from midas.rows import Row
from midas.store.records import Conclusion, Finalists, SearchEnd, TunedSuffix
from midas.store.state import RunState
from midas.store.summary import removed_from
from midas.store.testing import answers_of, paired_rows
from midas.strategies.search import BudgetSpent, together

_RETESTED = (
    "The test rows gave an earlier verdict on this run. The search never saw them, but "
    "going on until the verdict pleases makes `better` likelier than it should be."
)


async def conclude(
    run: Context,
    state: RunState,
    objective: Objective,
    search: SearchEnd,
    finalists: Finalists,
    suffix: TunedSuffix | None,
) -> Conclusion:
    setup, last = run.setup, suffix or finalists
    tuned = suffix is not None and suffix.best != finalists.best
    test = await _test(run, state, objective, last, finalists.best if tuned else None)
    prompt, static, notes = last.best, last.static, sentences.failure_notes(state.tally.failures)
    notes += _raised(state)
    if test:
        added = map(metric_name, run.config.suffix.metrics) if run.config.suffix else ()
        kept = kept_prompt(test, objective.name, list(added))
        pasted = kept_static(test, objective.name, kept)
        prompt, static = kept.prompt.id, pasted.prompt.id if pasted else static
        said = [sentences.verdict_sentence(test, objective.name, kept)]
        said += ["The verdict rests on the judge alone, as there are no references."] * (
            objective.judged and not setup.has_references
        )
        notes += sentences.notes_on_test(test, len(setup.splits.test), setup.max_tokens)
        notes += [_RETESTED] * bool(state.tally.extensions)
    elif setup.splits.test:
        said = ["The search has finished, and its winner was not tested."]
    else:
        said = ["There is no verdict: too few rows to leave any unseen. The winner is untested."]
    if suffix and not tuned:
        notes.append(f"No suffix was tuned, because {suffix.stopped_because}.")
    if prompt == setup.seed.id != setup.start.id and setup.start.rules != setup.seed.rules:
        notes.append(
            "The prompt that is kept is your own, as it was: it does not state your `rules`."
        )
    corrected = [row for row in setup.splits.train if row.id in setup.corrected]
    await _answer(run, state, objective, [setup.seed.id, prompt], corrected)
    counted = corrections(paired_rows(state, prompt, corrected), objective) if corrected else None
    said += [sentences.corrections_sentence(counted)] if counted else []
    said.append(
        sentences.search_sentence(
            search.stopped_because, too_short=search.too_short, dev_rows=last.dev_rows
        )
    )
    if removed := removed_from(setup, state.candidates[prompt].prompt):
        said.append(sentences.removal_sentence(removed))
    await run.meter.tick()
    return Conclusion(
        prompt=prompt,
        static=static,
        test=test,
        corrections=counted,
        generation=_generation(run),
        summary=" ".join(said),
        notes=tuple(notes),
    )


async def _test(
    run: Context,
    state: RunState,
    objective: Objective,
    finalists: Finalists,
    before_suffix: str | None,
) -> FinalTest | None:
    setup = run.setup
    if not (rows := list(setup.splits.test[: run.meter.test_rows])):
        return None
    pair = {"seed": setup.seed.id, "best": finalists.best}
    beside = {
        "before_suffix": before_suffix,
        "static": finalists.static,
        "without_examples": finalists.without_examples,
    }
    # In order of need, should the budget run out.
    for candidates in (list(pair.values()), *([each] for each in beside.values() if each)):
        await _answer(run, state, objective, candidates, rows)
    answers = {name: answers_of(state, each) for name, each in (pair | beside).items() if each}
    price = run.workers.routes["generator"].info.price
    if test := final_test(setup.splits.test, answers, objective, setup.fields, price):
        return test
    raise RunError(
        f"no test row could be scored: {run.engine.last_failure or 'the budget is spent'}"
    )


async def _answer(
    run: Context, state: RunState, objective: Objective, candidates: list[str], rows: list[Row]
) -> None:
    metrics = (*objective.weights, *run.metrics)
    # Row by row, so that a budget that runs out leaves whole pairs.
    with suppress(BudgetSpent):
        await together(
            run.engine.outcome(state.candidates[name], row, metrics, tested=True, phase="final")
            for row in rows
            for name in dict.fromkeys(candidates)
        )


def _raised(state: RunState) -> list[str]:
    """The commonest exceptions of the user's program."""
    failures = (own for phase in state.failures.values() for own in phase.values())
    # A row counts once, under however many prompts it failed.
    rows = dict.fromkeys(failed for own in failures for failed in own.items())
    causes = Counter(why for _, why in rows if why.startswith(RAISED))
    return [f"On {count} rows {why}" for why, count in causes.most_common(3)]


def _generation(run: Context) -> Generation:
    assert run.meter.status is not None
    sent = run.meter.status.generator_sampling
    return Generation(
        model=run.workers.routes["generator"].model.model,
        max_tokens=sent.limit(run.setup.max_tokens),
        temperature=sent.temperature,
        limit_name=sent.limit_name,
    )
