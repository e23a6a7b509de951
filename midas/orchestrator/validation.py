"""Score a prompt on new data, with intervals and a breakdown."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import aclosing
from statistics import fmean

from midas.errors import RunError
from midas.evaluators.messages import Evaluate, Outcome
from midas.evaluators.objective import Objective
from midas.evaluators.statistics import Interval, mean_interval
from midas.frozen import Frozen
from midas.mailbox import Failure
from midas.models.calls import Usage
from midas.orchestrator.batch import BatchProgress, Tally, in_order
from midas.orchestrator.team import Team
from midas.prompt.template import Prompt
from midas.rows import Row

_Values = dict[str, list[float]]


class Scored(Frozen):
    """Each metric's mean over some rows, with its 95% interval."""

    rows: int
    scores: dict[str, float]
    intervals: dict[str, Interval]


class Evaluation(Scored):
    objective: str
    groups: dict[str, Scored]
    failed_rows: int
    """Rows whose calls failed. They have no score."""
    skipped_rows: int
    """Rows without an input or a reference."""
    learned_rows: int
    """Rows that the run learned from. They are left out, as they would flatter the prompt."""
    stopped_because: str
    usage: Usage


async def evaluate_rows(
    team: Team,
    prompt: Prompt,
    rows: Iterable[tuple[Row, str]],
    objective: Objective,
    metrics: Sequence[str],
    left_out: Counter[str],
    report: Callable[[BatchProgress], None] | None,
) -> Evaluation:
    """`rows` pairs each row with its group; `left_out` is complete once they have been read."""

    async def evaluate(pair: tuple[Row, str]) -> Outcome | Failure:
        request = Evaluate(prompt=prompt, row=pair[0], metrics=tuple(metrics), phase="final")
        return await team.members["evaluator"].ask(request)

    overall: _Values = defaultdict(list)
    groups: dict[str, _Values] = defaultdict(lambda: defaultdict(list))
    last_failure, stopped = "the run learned from all of them", ""
    outcomes = in_order(rows, evaluate, team.slots)
    async with Tally(team, report) as tally, aclosing(outcomes):
        async for (_, group), outcome in outcomes:
            if isinstance(outcome, Failure):
                last_failure = outcome.message
                if outcome.kind in ("fatal", "budget"):
                    stopped = outcome.message
                    break
            else:
                for name, score in (
                    {objective.name: objective.of(outcome)} | outcome.scores
                ).items():
                    overall[name].append(score)
                    groups[group][name].append(score)
            tally.count(failed=isinstance(outcome, Failure))
    if not overall:
        raise RunError(f"no row could be scored: {last_failure}")
    done = await tally.now()
    return Evaluation(
        **dict(_scored(overall)),
        objective=objective.name,
        groups={name: _scored(groups[name]) for name in sorted(groups) if name},
        failed_rows=done.failed,
        skipped_rows=left_out["skipped"],
        learned_rows=left_out["learned"],
        stopped_because=stopped,
        usage=done.usage,
    )


def _scored(values: _Values) -> Scored:
    def within_scale(scores: list[float]) -> Interval:
        low, high = mean_interval(scores) if len(scores) > 1 else (0, 100)
        return max(0, low), min(100, high)

    return Scored(
        rows=len(next(iter(values.values()))),
        scores={name: fmean(scores) for name, scores in values.items()},
        intervals={name: within_scale(scores) for name, scores in values.items()},
    )
