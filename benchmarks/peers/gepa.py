"""GEPA, with parallel proposals, concurrent evaluation and the reference in its feedback."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any

import gepa
from gepa.core.adapter import EvaluationBatch
from gepa.strategies.proposal_sampling import PxNSampling

from benchmarks.contest.session import Session
from benchmarks.peers import clamp
from benchmarks.tasks import Messages
from midas.rows import Row

Candidate = dict[str, str]
Evaluation = EvaluationBatch[dict[str, str], str]

_COMPONENT = "instruction"
_WIDEST = 4
_FEWEST_ITERATIONS = 4
_MINIBATCH_ROWS = (3, 20)
_VALIDATION_ROWS = (16, 48)
_SHARE_VALIDATED = 0.45
_PROPOSALS_WANTED = 40
# What a reflection takes besides its rows: the template, the old instruction and the new one.
_REFLECTION_TOKENS = 1000
_FEEDBACK_TOKENS = 35
_INSTRUCTION_TOKENS = 50
# A strong critic's instructions, which every generator call repeats, run to about this.
_LONG_INSTRUCTION_TOKENS = 350


def optimize(
    session: Session,
    width: int | None = None,
    minibatch: int | None = None,
    validation_rows: int | None = None,
    parents: str | None = None,
) -> None:
    """Each iteration tries `width` changes to each of `width` parents, on `minibatch` rows each."""
    assignment, trial = session.assignment, session.assignment.trial
    dear = trial.critic.price > 1
    call = session.row_tokens + (_LONG_INSTRUCTION_TOKENS if dear else _INSTRUCTION_TOKENS)
    shown = session.row_tokens + _FEEDBACK_TOKENS
    # A dear reflection should spend as much on evidence as on its fixed part.
    minibatch = minibatch or clamp(_REFLECTION_TOKENS / shown * dear, *_MINIBATCH_ROWS)
    overhead = _REFLECTION_TOKENS if dear else 2 * _INSTRUCTION_TOKENS
    proposal = 2 * minibatch * call + trial.critic.price * (overhead + minibatch * shown)
    # Validation takes what a long search leaves, and at least a quarter of a proposal's cost.
    validation = max(trial.budget / _PROPOSALS_WANTED - proposal, proposal / 4)
    fewest, most = _VALIDATION_ROWS
    rows = validation_rows or clamp(
        validation / _SHARE_VALIDATED / call, fewest, min(most, len(assignment.rows) // 3)
    )
    proposals = trial.budget / (proposal + _SHARE_VALIDATED * rows * call)
    width = width or clamp((proposals / _FEWEST_ITERATIONS) ** 0.5 // 1, 1, _WIDEST)
    parents = parents or "pareto"
    print(f"GEPA: {width}×{width} proposals of {minibatch} rows, {rows} to validate, {parents}")
    gepa.optimize(
        seed_candidate={_COMPONENT: assignment.task.prompt},
        trainset=list(assignment.rows[rows:]),
        valset=list(assignment.rows[:rows]),
        reflection_minibatch_size=minibatch,
        candidate_selection_strategy=parents,
        adapter=_Adapter(session),
        reflection_lm=_Reflector(session),
        sampling_strategy=PxNSampling(width, width),
        # In 0.1.4 the cache serves training scores as validation scores.
        cache_evaluation=False,
        stop_callbacks=_Stopper(session),
        callbacks=[_Reporter(session)],
        seed=trial.seed,
    )


class _Adapter:
    propose_new_texts = None

    def __init__(self, session: Session) -> None:
        self._session = session

    def evaluate(
        self, batch: list[Row], candidate: Candidate, capture_traces: bool = False
    ) -> Evaluation:
        return self.batch_evaluate([(candidate, batch)])[0]

    def batch_evaluate(self, items: Sequence[tuple[Candidate, list[Row]]]) -> list[Evaluation]:
        requests = [
            self._session.assignment.task.request(candidate[_COMPONENT], row.input)
            for candidate, rows in items
            for row in rows
        ]
        outputs = iter(self._session.generate(requests))
        return [self._evaluation(rows, list(islice(outputs, len(rows)))) for _, rows in items]

    def make_reflective_dataset(
        self, candidate: Candidate, eval_batch: Evaluation, components_to_update: list[str]
    ) -> dict[str, list[dict[str, str]]]:
        return {_COMPONENT: eval_batch.trajectories or []}

    def _evaluation(self, rows: list[Row], outputs: list[str]) -> Evaluation:
        grades = self._session.grade(outputs, rows)
        records = [
            {"Inputs": row.input, "Generated Outputs": output, "Feedback": grade.feedback}
            for row, output, grade in zip(rows, outputs, grades, strict=True)
        ]
        return EvaluationBatch(outputs, [grade.value / 100 for grade in grades], records)


class _Reflector:
    def __init__(self, session: Session) -> None:
        self.batch_complete = session.criticise

    def __call__(self, prompt: str | Messages) -> str:
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        return self.batch_complete([messages])[0]


class _Stopper:
    """Consults the budget once an iteration, however often GEPA asks."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._stop_after: dict[int, bool] = {}

    def __call__(self, gepa_state: Any) -> bool:
        if gepa_state.i not in self._stop_after:
            self._stop_after[gepa_state.i] = not self._session.can_take_another_step()
        return self._stop_after[gepa_state.i]


class _Reporter:
    def __init__(self, session: Session) -> None:
        self._session = session

    def on_valset_evaluated(self, event: dict[str, Any]) -> None:
        if event["is_best_program"]:
            request = self._session.assignment.task.request
            self._session.report(partial(request, event["candidate"][_COMPONENT]))
