"""Scores outputs on a task's objective, with MIDAS's own metrics, for the referee and the peers."""

from collections.abc import Sequence

from midas.config.metrics import FieldsConfig, NeuralConfig
from midas.evaluators.metrics.base import Case, Score
from midas.evaluators.metrics.field_kinds import settle_fields
from midas.evaluators.metrics.registry import load_metric
from midas.rows import Row


class Grader:
    """An objective, set up as MIDAS would for these rows to learn from."""

    def __init__(self, objective: str, rows: Sequence[Row]) -> None:
        self._objective = objective
        fields = settle_fields(FieldsConfig(), [row.reference for row in rows])
        self._metric = load_metric(objective, NeuralConfig(), fields)

    async def grade(self, outputs: Sequence[str], rows: Sequence[Row]) -> list[Score]:
        """Each output's score. Its feedback is the metric's own, then the reference."""
        cases = [
            Case(input=row.input, output=output, references=row.references)
            for output, row in zip(outputs, rows, strict=True)
        ]
        return list(map(self._explained, map(Score.of, await self._metric.score(cases)), rows))

    def _explained(self, score: Score, row: Row) -> Score:
        parts = (
            f"{self._objective} is {score.value:.0f} of 100.",
            score.feedback,
            f"The expected output is:\n{row.reference}",
        )
        return Score(value=score.value, feedback=" ".join(filter(None, parts)))
