"""DSPy's MIPROv2, with labelled examples and a parser that forgives a small model's form."""

from contextlib import suppress
from typing import Any

import dspy

from benchmarks.contest.session import (
    PATIENCE_SECONDS,
    Session,
    output_in,
)
from benchmarks.peers import clamp
from benchmarks.tasks import Messages
from midas.rows import Row

_MARKER_TOKENS = 16
_FORMAT_TOKENS = 180
_TRIALS_WANTED = 14
_PAIRS_PER_TRIAL = 2.5
_VALIDATION_ROWS = (12, 100)
_SUMMARY_SHARE = 0.15
_PROPOSAL_SHARE = 0.3
# What a call to the critic takes besides its rows: its format, the summary and the reply.
_CRITIC_CALL_TOKENS = 900
_SUMMARY_ROWS = (10, 100)
# Repeated trials are free, so the budget alone might never end the search.
_MOST_TRIALS = 200


def optimize(
    session: Session,
    demos: int | None = None,
    candidates: int | None = None,
    validation_rows: int | None = None,
    summary_rows: int | None = None,
) -> None:
    """Search pairs of `candidates` instructions and as many sets of `demos` examples.

    The instructions are written from a summary of `summary_rows` rows, unless that is 0.
    """
    assignment, trial = session.assignment, session.assignment.trial
    row_tokens, critic_budget = (
        session.row_tokens + 2 * _MARKER_TOKENS,
        trial.budget / trial.critic.price,
    )
    if summary_rows is None:
        # The summary takes two calls: one reads the rows, and one shortens what it found.
        affordable = (critic_budget * _SUMMARY_SHARE - _CRITIC_CALL_TOKENS) / row_tokens
        summary_rows = clamp(affordable, *_SUMMARY_ROWS) if affordable > 0 else 0
    fewest, most = _VALIDATION_ROWS
    most = min(most, len(assignment.rows) // 3)
    share = 1 - _SUMMARY_SHARE - _PROPOSAL_SHARE if trial.critic.price > 1 else 1 - _SUMMARY_SHARE
    trial_budget = trial.budget * share / _TRIALS_WANTED
    demos = demos or clamp(trial_budget / most / row_tokens - 1, 2, 4)
    call_tokens = _FORMAT_TOKENS + (demos + 1) * row_tokens
    rows = validation_rows or clamp(trial_budget / call_tokens, fewest, most)
    proposals = critic_budget * _PROPOSAL_SHARE / (_CRITIC_CALL_TOKENS + 3 * row_tokens)
    trials = trial.budget * share / (rows * call_tokens)
    # With too few pairs to try, the search would end with part of its budget unspent.
    enough = (_PAIRS_PER_TRIAL * trials) ** 0.5
    candidates = candidates or clamp(max(min(proposals, trials * 2 / 3), enough), 3, 18)
    print(
        f"MIPROv2: {candidates} candidates, {demos} examples, {rows} validation rows, "
        f"{summary_rows} summarised"
    )

    # Within a run its cache saves it tokens; on disk it would carry them between runs.
    dspy.configure_cache(enable_disk_cache=False, enable_memory_cache=True)
    dspy.configure(adapter=_ForgivingAdapter())
    program = dspy.Predict(dspy.Signature("input -> output", assignment.task.instruction))
    _report(session, program)
    with suppress(_BudgetSpent):
        _Optimizer(session, demos, candidates, summary_rows).compile(
            program,
            trainset=list(map(_example, assignment.rows[rows:])),
            valset=list(map(_example, assignment.rows[:rows])),
            num_trials=_MOST_TRIALS,
            # As in its own presets, for a validation set of this size.
            minibatch=False,
            # Describing a program of one step would triple the critic's calls and tell it nothing.
            program_aware_proposer=False,
            data_aware_proposer=summary_rows > 0,
            view_data_batch_size=summary_rows,
        )


class _BudgetSpent(Exception):
    """The only way to end the search. Optuna logs it as a failed trial."""


class _ForgivingAdapter(dspy.ChatAdapter):  # type: ignore[misc]
    """Takes a reply without markers whole. DSPy would pay for a retry, then score it 0."""

    def parse(self, signature: Any, completion: str) -> dict[str, str]:
        return dict.fromkeys(signature.output_fields, output_in(completion))


class _Optimizer(dspy.MIPROv2):  # type: ignore[misc]
    """MIPROv2 has no callback between trials, so the method that logs a trial serves as one."""

    def __init__(self, session: Session, demos: int, candidates: int, summary_rows: int) -> None:
        assignment = session.assignment
        rows = {row.input: row for row in assignment.rows}

        def metric(gold: Any, answer: Any, trace: Any = None) -> float:
            return session.grade([answer.output], [rows[gold.input]])[0].value / 100

        super().__init__(
            metric=metric,
            task_model=_model(session, "generator", 0, assignment.task.max_tokens + _MARKER_TOKENS),
            prompt_model=_model(session, "critic", 1, assignment.trial.critic.max_tokens),
            auto=None,
            num_candidates=candidates,
            # References are better examples than the model's own outputs, of which one is required.
            max_bootstrapped_demos=1,
            max_labeled_demos=demos,
            num_threads=assignment.concurrency,
            max_errors=len(rows),
            seed=assignment.trial.seed + 1,
        )
        self._session = session
        self._summary_rows = summary_rows

    def _propose_instructions(
        self, program: Any, trainset: list[Any], *rest: Any, **named: Any
    ) -> Any:
        # With more than one batch, the summary makes ten calls that repeat all earlier replies.
        return super()._propose_instructions(
            program, trainset[: self._summary_rows], *rest, **named
        )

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
        api_base=session.assignment.api_base,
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
