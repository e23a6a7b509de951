"""GEPA, with parallel proposals, concurrent evaluation and the reference in its feedback."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any

import gepa
from gepa.core.adapter import EvaluationBatch
from gepa.strategies.proposal_sampling import PxNSampling

from benchmarks.backends import Messages
from benchmarks.contest.session import Session, plain_request, rouge1
from benchmarks.peers import clamp
from midas.rows import Row

Candidate = dict[str, str]
Evaluation = EvaluationBatch[dict[str, str], str]

_COMPONENT = "instruction"
_WIDEST = 4
_FEWEST_ITERATIONS = 4
_FEWEST_VALIDATION_ROWS = 16
_PROPOSALS_WANTED = 40
# Three rows for the parent, three for the child, and a reflection about as long as five.
_ROWS_PER_PROPOSAL = 11
_SHARE_VALIDATED = 0.45
_INSTRUCTION_TOKENS = 50


def optimize(
    session: Session, width: int | None = None, validation_rows: int | None = None
) -> None:
    """Each iteration tries `width` changes to each of `width` parents."""
    assignment = session.assignment
    # On a small budget, 4×4 proposals on all of dev would not finish one iteration.
    calls = assignment.budget / (session.row_tokens + _INSTRUCTION_TOKENS)
    affordable_rows = (calls / _PROPOSALS_WANTED - _ROWS_PER_PROPOSAL) / _SHARE_VALIDATED
    rows = validation_rows or clamp(affordable_rows, _FEWEST_VALIDATION_ROWS, len(assignment.dev))
    proposals = calls / (_ROWS_PER_PROPOSAL + _SHARE_VALIDATED * rows)
    width = width or clamp((proposals / _FEWEST_ITERATIONS) ** 0.5 // 1, 1, _WIDEST)
    print(f"GEPA: {width}×{width} proposals, {rows} validation rows")
    gepa.optimize(
        seed_candidate={_COMPONENT: assignment.task.prompt},
        trainset=list(assignment.examples),
        valset=list(assignment.dev[:rows]),
        adapter=_Adapter(session),
        reflection_lm=_Reflector(session),
        sampling_strategy=PxNSampling(width, width),
        # In 0.1.4 the cache serves training scores as validation scores.
        cache_evaluation=False,
        stop_callbacks=_Stopper(session),
        callbacks=[_Reporter(session)],
        seed=assignment.seed,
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
            plain_request(candidate[_COMPONENT], row.input)
            for candidate, rows in items
            for row in rows
        ]
        outputs = iter(self._session.generate(requests))
        return [_evaluation(rows, list(islice(outputs, len(rows)))) for _, rows in items]

    def make_reflective_dataset(
        self, candidate: Candidate, eval_batch: Evaluation, components_to_update: list[str]
    ) -> dict[str, list[dict[str, str]]]:
        return {_COMPONENT: eval_batch.trajectories or []}


def _evaluation(rows: list[Row], outputs: list[str]) -> Evaluation:
    scores = list(map(rouge1, outputs, rows))
    records = [
        {
            "Inputs": row.input,
            "Generated Outputs": output,
            "Feedback": f"ROUGE-1 is {score:.0f} of 100. The expected output is:\n{row.reference}",
        }
        for row, output, score in zip(rows, outputs, scores, strict=True)
    ]
    return EvaluationBatch(outputs, [score / 100 for score in scores], records)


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
            self._session.report(partial(plain_request, event["candidate"][_COMPONENT]))
