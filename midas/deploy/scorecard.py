"""One side's outcomes on a sample, and the figures that follow from them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from heapq import nlargest
from statistics import fmean

from midas.deploy.evaluation import Against, Change, Scored, Shortfall, Side, WorseRow
from midas.deploy.sample import Sample
from midas.deploy.scoring import Scoring
from midas.deploy.snapshot import Spool
from midas.errors import RunError
from midas.evaluators.confusions import confusions
from midas.evaluators.messages import Outcome
from midas.mailbox import Failure
from midas.verdict.statistics import Interval, RowScores, compare_rows, mean_interval, paired

_WORSE_ROWS_LISTED = 10


class Scorecard:
    """Scores stay in memory, and outputs on disk."""

    def __init__(self, model: str, sample: Sample, scoring: Scoring) -> None:
        self._model, self._sample, self._scoring = model, sample, scoring
        self.outcomes = Spool[Outcome | Failure]()
        """One for each of the sample's rows."""
        self.scores: dict[str, dict[int, float]] = defaultdict(dict)
        """By metric and row."""
        self.failures: dict[int, Failure] = {}
        self._cut_off = self._carried_over = 0

    def add(self, row: int, outcome: Outcome | Failure) -> None:
        self.outcomes.append(outcome)
        if isinstance(outcome, Failure):
            self.failures[row] = outcome
            return
        self._cut_off += outcome.cut_off
        self._carried_over += bool(outcome.carried_over)
        for name, score in self._scoring.scores(outcome).items():
            self.scores[name][row] = score

    def close(self) -> None:
        self.outcomes.close()

    def side(self) -> Side:
        outcomes = zip(self._sample.rows(), self.outcomes, strict=True)
        answered = ((row, each.output) for row, each in outcomes if isinstance(each, Outcome))
        return Side(
            **dict(self._scored(self._sample.groups)),
            model=self._model,
            failed_rows=len(self.failures),
            cut_off=self._cut_off,
            carried_over=self._carried_over,
            confusions=confusions(answered, self._scoring.fields),
        )

    def breakdown(self) -> dict[str, Scored]:
        scored = {value: self._scored(rows) for value, rows in self._sample.breakdown.items()}
        return {value: scored[value] for value in sorted(scored) if scored[value].rows}

    def shortfalls(self) -> Iterator[Shortfall]:
        for name, threshold in self._scoring.thresholds.items():
            score = fmean([*self.scores.get(name, {}).values(), *[0] * len(self.failures)])
            # A mean that equals the threshold must not fail by a rounding error.
            if round(score, 9) < threshold:
                yield Shortfall(name=name, score=score, threshold=threshold)

    def against(self, other: "Scorecard") -> Against:
        changes = {}
        for name in self.scores:
            before, after = other._blamed(name), self._blamed(name)
            if pairs := paired(before, after).values():
                changes[name] = Change(
                    **dict(compare_rows(before, after, self._sample.groups)),
                    before=fmean(old for old, _ in pairs),
                    after=fmean(new for _, new in pairs),
                )
        objective = self._scoring.objective.name
        if objective not in changes:
            raise RunError("no row was scored on both sides, so they cannot be compared")
        pairs_by_row = paired(other._blamed(objective), self._blamed(objective))
        return Against(
            **dict(changes[objective]),
            other=other.side(),
            changes=changes,
            worse_rows=self._worse_rows(other, pairs_by_row),
        )

    def _blamed(self, name: str) -> RowScores:
        """A row that the judge could not score is no fault of the prompt's."""
        failed = (row for row, failure in self.failures.items() if failure.kind != "unjudged")
        return {**dict.fromkeys(failed), **self.scores.get(name, {})}

    def _worse_rows(
        self, other: "Scorecard", pairs: Mapping[int, tuple[float, float]]
    ) -> tuple[WorseRow, ...]:
        losses = {row: old - new for row, (old, new) in pairs.items() if new < old}
        worst = nlargest(_WORSE_ROWS_LISTED, losses, key=losses.__getitem__)
        found = {
            row.id: WorseRow(
                record=row.id + 1,
                input=row.input,
                reference=row.reference,
                output_before=_output_of(before),
                output_after=_output_of(after),
                error=after.message if isinstance(after, Failure) else "",
                before=pairs[row.id][0],
                after=pairs[row.id][1],
            )
            for row, before, after in zip(
                self._sample.rows(), other.outcomes, self.outcomes, strict=True
            )
            if row.id in worst
        }
        return tuple(found[row] for row in worst)

    def _scored(self, rows: Iterable[int]) -> Scored:
        answered = [row for row in rows if row not in self.failures]
        by_metric = {
            name: {row: scores[row] for row in answered if row in scores}
            for name, scores in self.scores.items()
        }
        return Scored(
            rows=len(answered),
            scores={name: fmean(each.values()) for name, each in by_metric.items() if each},
            intervals={name: self._interval(each) for name, each in by_metric.items() if each},
        )

    def _interval(self, scores: dict[int, float]) -> Interval:
        if len(scores) == 1:
            return 0, 100
        low, high = mean_interval([*scores.values()], [self._sample.groups[row] for row in scores])
        return max(0, low), min(100, high)


def _output_of(outcome: Outcome | Failure) -> str:
    return "" if isinstance(outcome, Failure) else outcome.output
