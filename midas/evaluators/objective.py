"""The score that a search raises: one metric, or a weighted mean of several."""

from collections.abc import Sequence
from statistics import fmean, median

from midas.evaluators.messages import Outcome
from midas.evaluators.metrics.field_kinds import are_records
from midas.evaluators.metrics.labels import are_plain_labels
from midas.frozen import Frozen
from midas.rows import Row
from midas.text import words

_SHORT_ANSWER_WORDS = 5


class Objective(Frozen):
    weights: dict[str, float]

    @property
    def name(self) -> str:
        if len(self.weights) == 1:
            return next(iter(self.weights))
        total = sum(self.weights.values())
        return " + ".join(f"{weight / total:.2g}*{name}" for name, weight in self.weights.items())

    @property
    def judged(self) -> bool:
        return "judge" in self.weights

    def covers(self, outcome: Outcome) -> bool:
        """Whether an outcome has been scored on all of these metrics."""
        return bool(self.weights) and self.weights.keys() <= outcome.scores.keys()

    def of(self, outcome: Outcome) -> float:
        return fmean([outcome.scores[name] for name in self.weights], list(self.weights.values()))


def fitting_metric(rows: Sequence[Row], *, multiple_choice: bool) -> str:
    """The free metric that suits these references. Without any, only a judge can tell."""
    references = [row.reference for row in rows if row.references]
    if not references:
        return "judge"
    if are_records(references):
        return "fields"
    if multiple_choice or are_plain_labels(references):
        return "accuracy"
    short = median(len(words(text)) for text in references) <= _SHORT_ANSWER_WORDS
    return "f1" if short and any(row.context for row in rows) else "rouge1"


def needs_no_judge(metric: str) -> bool:
    """Whether a fitting metric knows right from wrong, so that a judge would only add noise."""
    return metric in ("accuracy", "fields")
