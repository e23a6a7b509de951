"""Turn a run's records into its result."""

from pathlib import Path
from statistics import fmean
from typing import Any

from midas.config.run import Config
from midas.evaluators.messages import Outcome
from midas.evaluators.objective import Objective
from midas.llm.calls import Usage
from midas.prompt.pool import ExamplePool, ReadyPrompt
from midas.result import Candidate, FinalTest, Generation, Result, RunDetail, Tested, TestedRow
from midas.store.state import RunState, mean_scores
from midas.verdict.statistics import compare_paired

# A test that could miss a gain of this many points is too small to say that there is none.
_WORTHWHILE_GAIN = 5


def detail_of(state: RunState, config: Config, usage: Usage, folder: Path) -> RunDetail:
    status, setup = state.status, state.setup
    pool = ExamplePool(setup.splits.examples)
    rows = _tested_rows(state) if status.finished else ()
    test = _final_test(state, rows, pool) if rows else None
    handed_back = test is not None and test.verdict == "worse"
    generator = config.models.of("generator")
    result = Result(
        finished=status.finished,
        strategy=config.strategy,
        objective=status.objective.name if status.objective else "auto",
        prompt=ReadyPrompt.of(setup.seed if handed_back else state.best, pool),
        test=test,
        usage=usage,
        summary=_summary(state, test),
        notes=(*setup.notes, *status.notes, *_notes(state, test)),
        stopped_because=status.stopped_because,
        seconds=status.seconds,
        generation=status.generation
        or Generation(model=generator.model, max_tokens=setup.max_tokens, temperature=0),
        split_sizes={name: len(split) for name, split in setup.splits},
        judge_check=status.judge_check,
        failures=status.failures,
        candidates=tuple(_with_figures(each, state) for each in state.candidates.values()),
        milestones=tuple(state.milestones),
        folder=folder,
    )
    return RunDetail(result=result, policy=state.policy, rows=rows)


def _tested_rows(state: RunState) -> tuple[TestedRow, ...]:
    """The test rows on which both the seed and the winner have a score."""
    objective, outcomes = state.status.objective, state.outcomes["final"]
    before, after = outcomes[state.setup.seed.id], outcomes[state.best.id]
    return tuple(
        TestedRow(
            row=row,
            before=before[row.id],
            after=after[row.id],
            score_before=objective.of(before[row.id]),
            score_after=objective.of(after[row.id]),
        )
        for row in state.setup.splits.test[: state.status.test_rows]
        if objective and row.id in before and row.id in after
    )


def _final_test(state: RunState, rows: tuple[TestedRow, ...], pool: ExamplePool) -> FinalTest:
    status = state.status
    compared = {
        "seed": state.setup.seed.id,
        "best": state.best.id,
        "without_examples": status.without_examples,
        "before_suffix": status.before_suffix,
    }
    prompts: dict[Any, Tested] = {}
    for name, candidate in compared.items():
        known = state.outcomes["final"].get(candidate or "", {})
        outcomes = [known[each.row.id] for each in rows if each.row.id in known]
        # Figures from far fewer rows than the others' would not compare with them.
        if candidate and len(outcomes) >= 0.9 * len(rows):
            prompt = ReadyPrompt.of(state.candidates[candidate].prompt, pool)
            prompts[name] = _tested(prompt, outcomes, state)
    comparison = compare_paired(
        [row.score_before for row in rows], [row.score_after for row in rows]
    )
    if state.best.id == state.setup.seed.id:
        comparison = comparison.model_copy(update={"interval": (0.0, 0.0), "detectable": 0.0})
    return FinalTest(
        **dict(comparison),
        seed=prompts["seed"].scores,
        best=prompts["best"].scores,
        failed_rows=status.test_rows - len(rows),
        prompts=prompts,
    )


def _tested(prompt: ReadyPrompt, outcomes: list[Outcome], state: RunState) -> Tested:
    objective, price = state.status.objective, state.status.generator_price
    assert objective is not None
    read = fmean(outcome.input_tokens for outcome in outcomes)
    written = fmean(outcome.output_tokens for outcome in outcomes)
    return Tested(
        prompt=prompt,
        scores={objective.name: fmean(map(objective.of, outcomes))} | mean_scores(outcomes),
        tokens_per_row=read + written,
        usd_per_row=price.of(read, written) if price else None,
        cut_off=sum(outcome.cut_off for outcome in outcomes),
        carried_over=sum(bool(outcome.carried_over) for outcome in outcomes),
    )


def _with_figures(candidate: Candidate, state: RunState) -> Candidate:
    objective = state.status.objective or Objective(weights={})
    outcomes = list(state.outcomes["search"][candidate.id].values())
    scores = [objective.of(each) for each in outcomes if objective.covers(each)]
    figures = {
        "rows": len(outcomes),
        "score": fmean(scores) if scores else None,
        "tokens_per_row": fmean(each.tokens for each in outcomes) if outcomes else None,
    }
    return candidate.model_copy(update=figures)


def _summary(state: RunState, test: FinalTest | None) -> str:
    if not state.status.finished:
        return "This run has not finished: its best prompt so far is untested."
    if test is None or state.status.objective is None:
        return "The search has finished, and its winner was not tested."
    name = state.status.objective.name
    if state.best.id == state.setup.seed.id:
        tried = len(state.candidates) > 1
        opening = (
            "The search found nothing better than the seed prompt, which"
            if tried
            else "The seed prompt was the only one tried. It"
        )
        return f"{opening} scores {test.seed[name]:.1f} on {name} over {test.rows} unseen rows."
    low, high = test.interval
    figures = (
        f"{name} went from {test.seed[name]:.1f} to {test.best[name]:.1f} on {test.rows} unseen "
        f"rows ({test.gain:+.1f}, 95% interval {low:+.1f} to {high:+.1f})"
    )
    if test.verdict == "better":
        return f"The new prompt is better: {figures}."
    if test.verdict == "worse":
        return f"The search's winner proved worse, so the seed prompt is kept: {figures}."
    small = test.detectable > _WORTHWHILE_GAIN
    why = f" The test set is too small to tell gains under {test.detectable:.0f} points." * small
    return f"It is unclear whether the new prompt is better: {figures}.{why}"


def _suffix_notes(state: RunState, test: FinalTest | None) -> list[str]:
    if state.candidates[state.best.id].origin != "suffix":
        return [f"No suffix was tuned, because {state.status.stopped_because}."]
    if test is None or "before_suffix" not in test.prompts:
        return []
    before = test.prompts["before_suffix"].scores
    changes = (f"{name} {before[name]:.1f} to {after:.1f}" for name, after in test.best.items())
    return [f"Test scores before and after suffix tuning: {', '.join(changes)}."]


def _notes(state: RunState, test: FinalTest | None) -> list[str]:
    notes = []
    if failures := state.status.failures:
        listed = ", ".join(f"{count} {kind.replace('_', ' ')}" for kind, count in failures.items())
        notes.append(f"Requests given up and left out of all scores: {listed}.")
    if "too_long" in failures:
        notes.append(
            "Some requests were too long for their model. Inputs are never cut: shorten them, "
            "lower data.passages, or use a model with a larger context."
        )
    if state.status.suffix_done:
        notes += _suffix_notes(state, test)
    if test is None:
        return notes
    if test.failed_rows:
        notes.append(f"{test.failed_rows} test rows got no score and are left out of the verdict.")
    for name in ("seed", "best"):
        if cut_off := test.prompts[name].cut_off:
            notes.append(
                f"{cut_off} of the {name} prompt's test outputs ran past the limit of "
                f"{state.setup.max_tokens} tokens, and kept half their scores."
            )
    if carried_over := test.prompts["best"].carried_over:
        notes.append(f"{carried_over} test outputs took a name or number from an example.")
    if state.status.extensions:
        notes.append(
            "The test rows gave an earlier verdict on this run. The search never saw them, but "
            "going on until the verdict pleases makes `better` likelier than it should be."
        )
    return notes
