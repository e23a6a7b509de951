"""report.html: everything that a run found, for a person who must decide whether to trust it."""

from itertools import pairwise

from midas.prompt.exporting import StaticPrompt
from midas.report.aspects import top_aspects
from midas.report.charts import cost_plot, gain_axis, progress_plot
from midas.report.difference import Piece, difference
from midas.report.exchanges import shown_steps
from midas.report.formats import digits_for
from midas.report.labels import label_fields
from midas.report.page import render_page
from midas.report.prompts import Prompts
from midas.report.rule_rates import rule_rates
from midas.report.tree import CandidateTree
from midas.result import RunDetail

_FIELD = "fields."


def render_run(detail: RunDetail) -> str:
    """The whole page, for a finished run or for one that is still going."""
    result, test = detail.result, detail.result.test
    prompts = Prompts(result)
    tree = CandidateTree(result.candidates, prompts.best.id)
    metrics = _digits_by_metric(detail)
    digits = metrics[result.objective]
    compared = {
        name: tested
        for name, tested in prompts.tested.items()
        if name == "Seed" or tested.prompt.id == prompts.new.id
    }
    leaders = [milestone.candidate for milestone in result.milestones]
    return render_page(
        "run.html",
        result=result,
        test=test,
        prompts=prompts,
        names=prompts.names,
        best_name=prompts.best_name,
        digits=digits,
        gain_axis=gain_axis([test.interval] if test else []),
        static=StaticPrompt(result.static_prompt),
        changes_from_seed=_changes_from_seed(prompts),
        metrics={name: each for name, each in metrics.items() if not _is_field(name, detail)},
        fields={name: name.removeprefix(_FIELD) for name in metrics if name.startswith(_FIELD)},
        compared=compared,
        label_fields=label_fields(list(compared.values())),
        policy=detail.policy,
        rule_rates=rule_rates(detail),
        progress_plot=progress_plot(result.milestones, tree, digits),
        cost_plot=cost_plot(tree, digits),
        tree=tree,
        next_leaders={old: tree.by_id.get(new) for old, new in pairwise(leaders) if old != new},
        steps=shown_steps(detail.exchanges, tree),
        aspects=top_aspects(candidate.critique for candidate in result.candidates),
        rows=detail.rows,
        has_references=any(each.row.references for each in detail.rows),
        gains=[round(row.score_after - row.score_before, 9) for row in detail.rows],
    )


def _changes_from_seed(prompts: Prompts) -> list[Piece]:
    """No pieces where the two have the same wording."""
    seed, new = prompts.seed, prompts.new
    return difference(seed.text, new.text) if seed and seed.text != new.text else []


def _is_field(metric: str, detail: RunDetail) -> bool:
    return metric.startswith(_FIELD) and metric != detail.result.objective


def _digits_by_metric(detail: RunDetail) -> dict[str, int]:
    """Every metric of the test, with the objective first, and the decimals that it needs."""
    result = detail.result
    searched = [each.score for each in result.candidates if each.score is not None]
    scores = {result.objective: searched}
    tested = result.test.prompts.values() if result.test else ()
    outcomes = (outcome for each in detail.rows for outcome in (each.before, each.after))
    for scored in (*(each.scores for each in tested), *(each.scores for each in outcomes)):
        for name, score in scored.items():
            scores.setdefault(name, []).append(score)
    return {name: digits_for(found) for name, found in scores.items()}
