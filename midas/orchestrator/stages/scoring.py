"""Settle the objective, and check a judge before anything rests on it."""

from functools import partial

from midas.agents.messages import Judge, JudgeByPrinciples, Judgement, Write
from midas.agents.scorer import is_read_whole
from midas.errors import RunError
from midas.evaluators import rule_check
from midas.evaluators.judge_check import JudgeCheck, check_judge
from midas.evaluators.metrics.registry import metric_name
from midas.evaluators.objective import Objective, needs_no_judge
from midas.orchestrator.needs import auto_metric
from midas.orchestrator.stages.context import Context
from midas.runtime.budget import share_of
from midas.store.records import Scoring
from midas.store.settings import objective_specs
from midas.strategies.search import BudgetSpent, together

_FORMAT_WEIGHT = 0.2


async def settle_scoring(run: Context) -> Scoring:
    config, setup = run.config, run.setup
    asked = {metric_name(spec): weight for spec, weight in objective_specs(config).items()}
    metric = auto_metric(config, setup)
    without_judge = Objective(weights=asked or {metric: 1})
    judge_needed = "judge" in (asked or [metric]) or "scorer" in run.needs.roles
    judge_wanted = "judge" in asked if asked else not needs_no_judge(metric)
    notes = []
    least = run.meter.estimator.least(config, run.needs, judged=True)
    if judge_wanted and not asked and metric != "judge" and share_of(least * 2, run.limits) > 1:
        notes.append(f"The budget is too small to pay a judge, so the objective is {metric}.")
        judge_wanted = False
    if not (judge_needed or judge_wanted):
        return Scoring(objective=without_judge, notes=tuple(notes))
    try:
        check = await _check(run, by_principles=not judge_wanted)
    except BudgetSpent:
        raise RunError("the budget ran out while checking the judge: raise it") from None
    if check.blind and judge_needed:
        other = f"objective: {metric}" if "judge" in asked else "another strategy"
        remedy = f", or {other}" if setup.has_references else ""
        raise RunError(f"the judge {check.fault}: use a stronger models.scorer{remedy}")
    if check.blind:
        note = f"The judge {check.fault}, so the objective is {metric}."
        return Scoring(objective=without_judge, judge_check=check, notes=(note,))
    notes += [f"The judge hardly notices {each}." for each in check.weaknesses] + _long_rows(run)
    weights = (asked or {"judge": 1}) if judge_wanted else without_judge.weights
    misses_format = "broken_format" in check.weak_on and setup.policy.measured and judge_wanted
    if misses_format and not asked:
        notes.append("The format metric covers for that, as part of the objective.")
        weights = {"judge": 1 - _FORMAT_WEIGHT, "format": _FORMAT_WEIGHT}
    elif misses_format and "format" not in asked:
        notes.append("To cover for that, use objective: {judge: 4, format: 1}.")
    return Scoring(objective=Objective(weights=weights), judge_check=check, notes=tuple(notes))


async def _check(run: Context, *, by_principles: bool) -> JudgeCheck:
    """`by_principles` checks the judge as `zera` asks it, where the objective has no use for it."""
    engine, setup = run.engine, run.setup

    async def judge(request: Judge) -> Judgement | None:
        row, output = request.row, request.output
        asked = (
            JudgeByPrinciples(row=row, output=output, task="general") if by_principles else request
        )
        return await engine.ask(f"control/{row.id}/{output}", asked)

    if setup.has_references:
        return await check_judge(judge, setup.splits.train, setup.policy)
    seed = engine.enter(setup.seed, "seed")
    start, rows = (
        engine.enter(setup.start, "start", parent=seed.id),
        setup.splits.train[: rule_check.ROWS],
    )
    write = partial(engine.outcome, start, metrics=(), tested=False, phase="search")
    written = zip(rows, await together(map(write, rows)), strict=True)
    return await rule_check.check_judge_by_rules(
        judge,
        [(row, outcome.output) for row, outcome in written if outcome],
        setup.policy.block(),
        lambda text: engine.ask(f"control/{text}", Write(text=text)),
    )


def _long_rows(run: Context) -> list[str]:
    splits, window = run.setup.splits, run.workers.routes["scorer"].info.context_window
    long = sum(not is_read_whole(row, window) for row in splits.train + splits.dev + splits.test)
    note = (
        f"The judge reads only the start of {long} long inputs. If its model takes more, "
        "set models.scorer.context_window."
    )
    return [note] if long else []
