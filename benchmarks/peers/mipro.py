"""DSPy's MIPROv2, with labelled examples and a parser that forgives a small model's form."""

from contextlib import suppress
from typing import Any

import dspy

from benchmarks.backends import Messages
from benchmarks.contest.session import (
    CRITIC_MAX_TOKENS,
    PATIENCE_SECONDS,
    Session,
    output_in,
    rouge1,
)
from benchmarks.peers import clamp
from midas.rows import Row

_MARKER_TOKENS = 16
_FORMAT_TOKENS = 180
_TRIALS_WANTED = 14
_FEWEST_VALIDATION_ROWS = 12
_SUMMARY_CALLS = 10
_SUMMARY_SHARE = 0.05
# Each call of the data summary repeats all earlier replies, however few rows it shows.
_WORDY_SUMMARY_TOKENS = CRITIC_MAX_TOKENS * _SUMMARY_CALLS**2 / 2
# Repeated trials are free, so the budget alone might never end the search.
_MOST_TRIALS = 200


def optimize(
    session: Session,
    demos: int | None = None,
    candidates: int | None = None,
    validation_rows: int | None = None,
    data_summary: bool | None = None,
) -> None:
    """Search pairs of `candidates` instructions and as many sets of `demos` examples."""
    assignment, row_tokens = session.assignment, session.row_tokens
    trial_budget = assignment.budget * (1 - 2 * _SUMMARY_SHARE) / _TRIALS_WANTED
    demos = demos or clamp(trial_budget / len(assignment.dev) / row_tokens - 1, 2, 4)
    call_tokens = _FORMAT_TOKENS + (demos + 1) * (row_tokens + 2 * _MARKER_TOKENS)
    rows = validation_rows or clamp(
        trial_budget / call_tokens, _FEWEST_VALIDATION_ROWS, len(assignment.dev)
    )
    candidates = candidates or clamp(assignment.budget / (rows * call_tokens) * 2 / 3, 3, 18)
    summary_rows = assignment.budget * _SUMMARY_SHARE / row_tokens
    if data_summary is None:
        data_summary = assignment.budget * 2 * _SUMMARY_SHARE > _WORDY_SUMMARY_TOKENS
    print(f"MIPROv2: {candidates} candidates, {demos} examples, {rows} validation rows")

    # Within a run its cache saves it tokens; on disk it would carry them between runs.
    dspy.configure_cache(enable_disk_cache=False, enable_memory_cache=True)
    dspy.configure(adapter=_ForgivingAdapter())
    program = dspy.Predict(dspy.Signature("input -> output", assignment.task.prompt))
    _report(session, program)
    with suppress(_BudgetSpent):
        _Optimizer(session, demos, candidates).compile(
            program,
            trainset=list(map(_example, assignment.examples)),
            valset=list(map(_example, assignment.dev[:rows])),
            num_trials=_MOST_TRIALS,
            # As in its own presets, for a validation set of this size.
            minibatch=False,
            # Describing a program of one step would triple the critic's calls and tell it nothing.
            program_aware_proposer=False,
            data_aware_proposer=data_summary,
            view_data_batch_size=clamp(summary_rows / _SUMMARY_CALLS, 2, 10),
        )


class _BudgetSpent(Exception):
    """The only way to end the search. Optuna logs it as a failed trial."""


class _ForgivingAdapter(dspy.ChatAdapter):  # type: ignore[misc]
    """Takes a reply without markers whole. DSPy would pay for a retry, then score it 0."""

    def parse(self, signature: Any, completion: str) -> dict[str, str]:
        return dict.fromkeys(signature.output_fields, output_in(completion))


class _Optimizer(dspy.MIPROv2):  # type: ignore[misc]
    """MIPROv2 has no callback between trials, so the method that logs a trial serves as one."""

    def __init__(self, session: Session, demos: int, candidates: int) -> None:
        assignment = session.assignment
        rows = {row.input: row for row in assignment.examples + assignment.dev}
        super().__init__(
            metric=lambda gold, answer, trace=None: rouge1(answer.output, rows[gold.input]) / 100,
            task_model=_model(session, "generator", 0, assignment.task.max_tokens + _MARKER_TOKENS),
            prompt_model=_model(session, "critic", 1, CRITIC_MAX_TOKENS),
            auto=None,
            num_candidates=candidates,
            # References are better examples than the model's own outputs, of which one is required.
            max_bootstrapped_demos=1,
            max_labeled_demos=demos,
            num_threads=assignment.concurrency,
            max_errors=len(rows),
            seed=assignment.seed + 1,
        )
        self._session = session

    def _log_normal_eval(
        self, score: float, best_score: float, chosen: Any, trials: list[dict[str, Any]], *_: Any
    ) -> None:
        *earlier, latest = trials
        if all(score > trial["score"] for trial in earlier):
            _report(self._session, latest["program"])
        if not self._session.can_take_another_step():
            raise _BudgetSpent


def _model(session: Session, name: str, temperature: float, max_tokens: int) -> Any:
    return dspy.LM(
        f"openai/{name}",
        api_base=session.api_base,
        temperature=temperature,
        max_tokens=max_tokens,
        timeout=PATIENCE_SECONDS,
    )


def _example(row: Row) -> Any:
    return dspy.Example(input=row.input, output=row.reference).with_inputs("input")


def _report(session: Session, program: Any) -> None:
    def render(input: str) -> Messages:
        return list(_ForgivingAdapter().format(program.signature, program.demos, {"input": input}))

    session.report(render, extra_tokens=_MARKER_TOKENS)
