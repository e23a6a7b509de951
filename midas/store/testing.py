"""A run's stored test outcomes, paired by row."""

from collections.abc import Sequence

from midas.conclusion.figures import Answers, pair_rows
from midas.result import TestedRow
from midas.rows import Row
from midas.store.state import RunState


def answers_of(state: RunState, candidate: str) -> Answers:
    prompt = state.ready(state.candidates[candidate].prompt)
    return Answers(prompt, state.outcomes["final"][candidate], state.failures["final"][candidate])


def paired_rows(state: RunState, candidate: str, rows: Sequence[Row]) -> tuple[TestedRow, ...]:
    assert state.objective is not None
    seed = answers_of(state, state.setup.seed.id)
    return pair_rows(rows, seed, answers_of(state, candidate), state.objective)
