"""report.html: everything that a run found, for a person who must decide whether to trust it."""

from collections.abc import Sequence
from typing import NamedTuple

from midas.prompt.template import Prompt
from midas.report.aspects import top_aspects
from midas.report.charts import cost_plot, gain_axis, progress_plot
from midas.report.difference import Piece, difference
from midas.report.family import Family
from midas.report.page import render_page
from midas.result import FinalTest, Result, RunDetail, Tested
from midas.style.base_rule import BaseRule, Pair


class RuleRates(NamedTuple):
    """How often the references, the seed and the best prompt keep a rule."""

    rule: str
    shares: list[float | None]


def render_run(detail: RunDetail) -> str:
    """The whole page, for a finished run or for one that is still going."""
    result, test = detail.result, detail.result.test
    best = test.prompts["best"].prompt if test and "best" in test.prompts else result.prompt
    best_name = _best_name(test)
    family = Family(result.candidates, best.id)
    seed = family.seed.candidate.prompt if family.seed else None
    return render_page(
        "run.html",
        result=result,
        test=test,
        gain_axis=gain_axis([test.interval] if test else []),
        seed=seed,
        best=best,
        best_name=best_name,
        changes_from_seed=_changes(seed, best) if seed else [],
        tested=_tested_prompts(test, best_name) if test else {},
        metrics=_metrics(result),
        policy=detail.policy,
        rule_rates=_rule_rates(detail),
        progress_plot=progress_plot(result.milestones, family),
        cost_plot=cost_plot(family),
        family=family,
        aspects=top_aspects(candidate.critique for candidate in result.candidates),
        rows=detail.rows,
        gains=[round(row.score_after - row.score_before, 6) for row in detail.rows],
    )


def _best_name(test: FinalTest | None) -> str:
    """The search's best prompt is a winner only once the test has not turned it down."""
    if test is None:
        return "Leader"
    return "Search's pick" if test.verdict == "worse" else "Winner"


def _changes(seed: Prompt, best: Prompt) -> list[Piece]:
    """No pieces where the two have the same wording."""
    return difference(seed.text, best.text) if seed.text != best.text else []


def _tested_prompts(test: FinalTest, best_name: str) -> dict[str, Tested]:
    plain, best = test.prompts.get("without_examples"), test.prompts.get("best")
    titled = {
        "Seed": test.prompts.get("seed"),
        "Before suffix tuning": test.prompts.get("before_suffix"),
        best_name: best,
        "Best without examples": None if plain == best else plain,
    }
    return {title: tested for title, tested in titled.items() if tested}


def _metrics(result: Result) -> list[str]:
    """Every metric of the test, with the objective first."""
    prompts = result.test.prompts.values() if result.test else []
    names = (name for prompt in prompts for name in prompt.scores)
    return list(dict.fromkeys((result.objective, *names)))


def _rule_rates(detail: RunDetail) -> list[RuleRates]:
    """Before the test there are no outputs to count, only the support that each rule came with."""
    if not detail.rows:
        return [RuleRates(rule.written, [rule.support]) for rule in detail.policy.measured]
    writers = (
        [(each.row.reference, each.row.input) for each in detail.rows],
        [(each.before.output, each.row.input) for each in detail.rows],
        [(each.after.output, each.row.input) for each in detail.rows],
    )
    return [
        RuleRates(rule.written, [_keep_rate(rule, pairs) for pairs in writers])
        for rule in detail.policy.measured
    ]


def _keep_rate(rule: BaseRule, pairs: Sequence[Pair]) -> float | None:
    """None where the rule could judge no output: that is not the same as always keeping it."""
    kept, judged = rule.tally(pairs)
    return kept / judged if judged else None
