"""The final test's figures. They are the metrics' own, with none of the search's penalties."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from midas.config.metrics import FieldsConfig
from midas.config.models import Price
from midas.evaluators.confusions import confusions
from midas.evaluators.messages import Outcome
from midas.evaluators.objective import Objective
from midas.prompt.pool import ReadyPrompt
from midas.result import Corrections, FinalTest, Tested, TestedRow
from midas.rows import Row
from midas.text import fingerprint
from midas.verdict.statistics import RowScores, compare_rows, paired

# Figures from far fewer rows than the others' would not compare with them.
_ENOUGH_ROWS = 0.9


@dataclass(frozen=True)
class Answers:
    """A prompt's outcomes on the test rows, and the kind of each failure."""

    prompt: ReadyPrompt
    outcomes: Mapping[int, Outcome]
    failures: Mapping[int, str]

    def scores(self, objective: Objective) -> RowScores:
        """A judge's failure is not the prompt's, so such a row is left out."""
        failed = {row: None for row, kind in self.failures.items() if kind != "unjudged"}
        return failed | {row: objective.of(outcome) for row, outcome in self.outcomes.items()}

    def outcome(self, row: Row) -> Outcome:
        return self.outcomes.get(row.id) or Outcome(row=row.id, output="", scores={})


def pair_rows(
    rows: Sequence[Row], before: Answers, after: Answers, objective: Objective
) -> tuple[TestedRow, ...]:
    pairs = paired(before.scores(objective), after.scores(objective))
    return tuple(
        TestedRow(
            row=row,
            before=before.outcome(row),
            after=after.outcome(row),
            score_before=pairs[row.id][0],
            score_after=pairs[row.id][1],
            failure_before=before.failures.get(row.id, ""),
            failure_after=after.failures.get(row.id, ""),
        )
        for row in rows
        if row.id in pairs
    )


def final_test(
    rows: Sequence[Row],
    answers: Mapping[Any, Answers],
    objective: Objective,
    fields: FieldsConfig,
    price: Price | None,
) -> FinalTest | None:
    """`answers` has a `seed`, a `best`, and any other prompts that were tested beside them."""
    seed, best = answers["seed"], answers["best"]
    if not (pairs := pair_rows(rows, seed, best, objective)):
        return None
    counted = [pair.row for pair in pairs]
    before = {pair.row.id: pair.score_before for pair in pairs}
    after = {pair.row.id: pair.score_after for pair in pairs}
    comparison = compare_rows(before, after, {row.id: row.group for row in counted})
    if best.prompt.id == seed.prompt.id:
        comparison = comparison.but(interval=(0.0, 0.0), detectable=0.0)
    metrics = list(dict.fromkeys(n for p in pairs for n in (*p.before.scores, *p.after.scores)))
    prompts = {}
    for name, own in answers.items():
        scores = own.scores(objective)
        done = [row for row in counted if row.id in scores]
        if len(done) >= _ENOUGH_ROWS * len(counted):
            prompts[name] = _tested(own, done, objective, metrics, fields, price)
    failed = {*seed.failures, *best.failures} & {row.id for row in rows} - before.keys()
    return FinalTest(
        **dict(comparison),
        seed=prompts["seed"].scores,
        best=prompts["best"].scores,
        failed_rows=len(failed),
        prompts=prompts,
    )


def _tested(
    answers: Answers,
    rows: Sequence[Row],
    objective: Objective,
    metrics: Sequence[str],
    fields: FieldsConfig,
    price: Price | None,
) -> Tested:
    outcomes, scores = list(map(answers.outcome, rows)), answers.scores(objective)
    given = [outcome for outcome in outcomes if outcome.row in answers.outcomes]
    read = fmean([outcome.input_tokens for outcome in given] or [0])
    written = fmean([outcome.output_tokens for outcome in given] or [0])
    means = {name: fmean(each.scores.get(name, 0) for each in outcomes) for name in metrics}
    return Tested(
        prompt=answers.prompt,
        scores={objective.name: fmean(scores[row.id] or 0 for row in rows)} | means,
        tokens_per_row=read + written,
        usd_per_row=price.of(read, written) if price else None,
        cut_off=sum(outcome.cut_off for outcome in given),
        carried_over=sum(bool(outcome.carried_over) for outcome in given),
        failed=len(rows) - len(given),
        confusions=confusions([(row, answers.outcome(row).output) for row in rows], fields),
    )


def corrections(rows: Sequence[TestedRow], objective: Objective) -> Corrections:
    """An output is right if it is the correction, or scores full marks against it."""

    def is_right(row: Row, outcome: Outcome) -> bool:
        full_marks = objective.covers(outcome) and objective.of(outcome) >= 100
        return full_marks or fingerprint(outcome.output) == fingerprint(row.reference)

    return Corrections(
        rows=len(rows),
        right_before=sum(is_right(each.row, each.before) for each in rows),
        right_after=sum(is_right(each.row, each.after) for each in rows),
    )
