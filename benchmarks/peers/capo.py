"""promptolution's CAPO, with first prompts written from examples and outputs read as they are."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from promptolution.llms.base_llm import BaseLLM
from promptolution.optimizers.capo import CAPO
from promptolution.predictors.base_predictor import BasePredictor
from promptolution.tasks.reward_tasks import RewardTask
from promptolution.utils.callbacks import BaseCallback
from promptolution.utils.prompt_creation import create_prompts_from_samples
from promptolution.utils.templates import DEFAULT_SYS_PROMPT

from benchmarks.contest.session import Session
from benchmarks.peers import clamp
from benchmarks.tasks import Messages, plain_request
from midas.rows import Row

_OFFSPRING = 4
_STEPS_WANTED = 8
_SEED_COPIES = 2
_FEWEST_BLOCKS = 3
_FULL_BLOCK = 30
_INSTRUCTION_TOKENS = 50
_MOST_STEPS = 1000


def optimize(
    session: Session,
    population: int | None = None,
    shots: int | None = None,
    race_rows: int | None = None,
    length_penalty: float = 0.05,
) -> None:
    """Evolve `population` prompts with up to `shots` examples, racing on up to `race_rows`."""
    usable, trial = session.assignment.rows, session.assignment.trial
    row_tokens = session.row_tokens
    # Its defaults (10 prompts, 5 examples, blocks of 30) can spend a whole budget on one step.
    candidate_budget = trial.budget / (_STEPS_WANTED * _OFFSPRING)
    shots = shots if shots is not None else clamp(candidate_budget / row_tokens / 40, 2, 5)
    call_tokens = _INSTRUCTION_TOKENS + (1 + shots / 2) * row_tokens
    rows = race_rows or clamp(candidate_budget / call_tokens, 12, min(300, len(usable) * 2 // 3))
    block = min(_FULL_BLOCK, rows // _FEWEST_BLOCKS)
    population = population or clamp(rows / 8, 4, 10)
    print(f"CAPO: {population} prompts, {shots} examples, {rows} rows in blocks of {block}")

    random.seed(trial.seed)
    np.random.seed(trial.seed)
    seed_prompt, critic = session.assignment.task.instruction, _Model(session.criticise)
    task = _task(session, usable[:rows], block)
    written = create_prompts_from_samples(
        task, critic, task_description=seed_prompt, n_prompts=population - _SEED_COPIES
    )
    reporter = _Reporter(session)
    CAPO(
        predictor=_Predictor(_Model(session.generate)),
        task=task,
        meta_llm=critic,
        initial_prompts=[seed_prompt] * _SEED_COPIES + written,
        crossovers_per_iter=_OFFSPRING,
        upper_shots=shots,
        max_n_blocks_eval=task.n_blocks,
        length_penalty=length_penalty,
        # References are better examples than the model's own outputs.
        create_fs_reasoning=False,
        df_few_shots=_frame(usable[rows:]),
        callbacks=[reporter],
    ).optimize(_MOST_STEPS)
    # It logs a failed step and returns as if it had finished.
    if reporter.wants_more:
        raise RuntimeError("CAPO ended before its budget was spent")


def _frame(rows: Sequence[Row]) -> pd.DataFrame:
    return pd.DataFrame([{"x": row.input, "y": row.reference, "row": row} for row in rows])


def _task(session: Session, rows: Sequence[Row], block: int) -> Any:
    return RewardTask(
        _frame(rows),
        reward_function=lambda output, row: session.grade([output], [row])[0].value / 100,
        y_column="y",
        reward_columns=["row"],
        task_description=session.assignment.task.instruction,
        n_subsamples=block,
        eval_strategy="sequential_block",
        seed=session.assignment.trial.seed,
    )


class _Model(BaseLLM):  # type: ignore[misc]
    def __init__(self, ask: Callable[[Sequence[Messages]], list[str]]) -> None:
        super().__init__()
        self._ask = ask

    def _get_response(self, prompts: list[str], system_prompts: list[str]) -> list[str]:
        return self._ask(list(map(plain_request, system_prompts, prompts)))


class _Predictor(BasePredictor):  # type: ignore[misc]
    """Its own predictors expect class labels, and lower-case them."""

    def _extract_preds(self, preds: list[str]) -> list[str]:
        return preds


class _Reporter(BaseCallback):  # type: ignore[misc]
    def __init__(self, session: Session) -> None:
        self.wants_more = True
        self._session = session
        self._held = ""

    def on_step_end(self, optimizer: Any) -> bool:
        best = optimizer.prompts[0].construct_prompt()
        if best != self._held:
            self._held = best
            self._session.report(lambda text: plain_request(DEFAULT_SYS_PROMPT, f"{best}\n{text}"))
        self.wants_more = self._session.can_take_another_step()
        return self.wants_more
