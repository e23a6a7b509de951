"""Turn a run's records into its result."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Self

from midas.config.run import Config
from midas.evaluators.objective import Objective
from midas.llm.calls import Usage
from midas.prompt.pool import ReadyPrompt
from midas.prompt.template import Examples, Prompt
from midas.prompt.wording import lost_statements
from midas.result import Candidate, Exchange, FinalTest, Generation, Result, RunDetail, TestedRow
from midas.store.journal import Journal
from midas.store.records import Conclusion, FeedbackRules, Scoring, SearchEnd, Setup
from midas.store.settings import strategy_name
from midas.store.state import RunState
from midas.store.testing import paired_rows

_UNFINISHED = "This run has not finished: its best prompt so far is untested."


@dataclass(frozen=True)
class Paid:
    """What the journal has of a run's calls."""

    usage: Usage
    exchanges: dict[str, tuple[Exchange, ...]]

    @classmethod
    def read(cls, journal: Journal) -> Self:
        exchanges = {
            step: tuple(
                Exchange(role=e.role, messages=tuple(e.messages), reply=e.reply) for e in found
            )
            for step, found in journal.exchanges().items()
            if step
        }
        return cls(journal.usage(), exchanges)


def detail_of(
    state: RunState,
    config: Config,
    paid: Paid,
    folder: Path,
    conclusion: Conclusion | None = None,
) -> RunDetail:
    """`conclusion` is one that is about to be stored."""
    setup, tally, end = state.setup, state.tally, conclusion or state.result_of(Conclusion)
    scoring, search = state.result_of(Scoring), state.result_of(SearchEnd)
    prompt = state.candidates[end.prompt].prompt if end else state.best
    static = state.candidates[end.static].prompt if end else prompt
    stages = (setup, scoring, state.result_of(FeedbackRules), end)
    model = config.models.of("generator").model
    result = Result(
        finished=end is not None,
        strategy=strategy_name(config),
        objective=scoring.objective.name if scoring else "auto",
        prompt=state.ready(prompt),
        static_prompt=state.ready(static if static.is_static else static.but(examples=Examples())),
        test=_with_pools(end.test, state) if end and end.test else None,
        usage=paid.usage,
        summary=end.summary if end else _UNFINISHED,
        removed=removed_from(setup, prompt),
        conflicts=setup.conflicts,
        rule_worth=tuple(tally.rule_worth.values()),
        corrections=end.corrections if end else None,
        notes=tuple(note for stage in stages if stage for note in stage.notes),
        stopped_because=search.stopped_because if search else "",
        seconds=tally.seconds,
        generation=end.generation
        if end
        else Generation(model=model, max_tokens=setup.max_tokens, temperature=0),
        split_sizes={name: len(split) for name, split in setup.splits},
        judge_check=scoring.judge_check if scoring else None,
        failures=tally.failures,
        candidates=tuple(_with_figures(each, state) for each in state.candidates.values()),
        milestones=tuple(state.milestones),
        folder=folder,
    )
    rows: tuple[TestedRow, ...] = ()
    if result.test:
        rows = paired_rows(state, result.test.prompts["best"].prompt.id, setup.splits.test)
    return RunDetail(result=result, policy=state.policy, rows=rows, exchanges=paid.exchanges)


def removed_from(setup: Setup, prompt: Prompt) -> tuple[str, ...]:
    """The user's sentences that a prompt no longer has."""
    own = setup.seed.draft.wording if setup.users_words else ""
    return tuple(each for each in lost_statements(own, prompt.text) if each in setup.users_words)


def _with_pools(test: FinalTest, state: RunState) -> FinalTest:
    def ready(prompt: Prompt) -> ReadyPrompt:
        return state.ready(state.candidates[prompt.id].prompt)

    prompts = {name: each.but(prompt=ready(each.prompt)) for name, each in test.prompts.items()}
    return test.but(prompts=prompts)


def _with_figures(candidate: Candidate, state: RunState) -> Candidate:
    objective = state.objective or Objective(weights={})
    outcomes = list(state.outcomes["search"][candidate.id].values())
    scores = [objective.of(each) for each in outcomes if objective.covers(each)]
    figures = {
        "rows": len(outcomes),
        "score": fmean(scores) if scores else None,
        "tokens_per_row": fmean(each.tokens for each in outcomes) if outcomes else None,
    }
    return candidate.model_copy(update=figures)
