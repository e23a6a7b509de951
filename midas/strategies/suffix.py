"""Automatic suffix tuning: freeze a prompt, and tune a postscript for further metrics."""

from collections.abc import Sequence
from itertools import compress
from statistics import fmean

from midas.evaluators.metrics.registry import metric_name
from midas.prompt.template import Draft
from midas.prompt.wording import without_variables
from midas.result import Candidate
from midas.rows import Row
from midas.strategies.crispo import placeholders_of
from midas.strategies.guards import rewritten
from midas.strategies.search import (
    ITERATIONS_DONE,
    SEED_FAILED,
    Search,
    together,
    usable_outcomes,
)
from midas.strategies.trajectory import Trajectory

_FINALISTS = 3


async def tune_suffix(search: Search, frozen: Candidate) -> str:
    settings = search.config.suffix
    assert settings is not None
    added = tuple(map(metric_name, settings.metrics))
    metrics = tuple(dict.fromkeys((*search.objective.weights, *added)))
    template = frozen.draft.wording

    def build(text: str) -> Draft:
        if settings.full:
            return rewritten(frozen, text)
        suffix = without_variables(text, frozen.prompt.variables)
        return frozen.draft.but(wording=f"{template}\n\n{suffix}")

    def rate(candidates: Sequence[Candidate], rows: Sequence[Row] = search.train) -> list[float]:
        return mean_rank_scores([_means(search, each, rows, metrics) for each in candidates])

    def select_best(candidates: Sequence[Candidate], rows: Sequence[Row]) -> None:
        # With two metrics ties are common, and the new ones are what was asked for.
        gains = [sum(_means(search, each, rows, added)) for each in candidates]
        order = list(zip(rate(candidates, rows), gains, strict=True))
        search.select(candidates[order.index(max(order))], None)

    trajectory = Trajectory(
        search,
        search.config.crispo.model_copy(update={"candidates": settings.candidates}),
        f"suffix/{frozen.id}/{settings.full}/{'+'.join(added)}",
        build,
        rate,
        placeholders=placeholders_of(frozen) if settings.full else (),
        metrics=metrics,
        frozen_prompt="" if settings.full else frozen.prompt.text,
        goal=" and ".join(metrics if settings.full else added),
    )
    first = f"{template}\n\n{settings.seed}" if settings.full else settings.seed
    await trajectory.add({"": first}, "suffix", frozen)
    if not trajectory.attempts:
        return SEED_FAILED
    for iteration in range(settings.iterations):
        select_best([attempt.candidate for attempt in trajectory.attempts], search.train)
        await trajectory.step(iteration, "suffix")
    select_best([attempt.candidate for attempt in trajectory.attempts], search.train)
    finalists = [attempt.candidate for attempt, _ in trajectory.ranked()[:_FINALISTS]]
    usable = await together(usable_outcomes(search, f, search.dev, metrics) for f in finalists)
    if finalists := list(compress(finalists, usable)):
        select_best(finalists, search.dev)
    return ITERATIONS_DONE


def mean_rank_scores(means: Sequence[Sequence[float]]) -> list[float]:
    """Each candidate's mean rank over the metrics, scaled so that first on all is 100."""

    def share_beaten(value: float, field: Sequence[float]) -> float:
        beaten = sum(other < value for other in field) + (field.count(value) - 1) / 2
        return beaten / (len(field) - 1) if len(field) > 1 else 0.5

    fields = list(zip(*means, strict=True))
    return [100 * fmean(map(share_beaten, own, fields)) for own in means]


def _means(
    search: Search, candidate: Candidate, rows: Sequence[Row], metrics: Sequence[str]
) -> list[float]:
    known = search.outcomes(candidate)
    scores = [known[row.id].scores for row in rows if row.id in known]
    return [fmean([each[name] for each in scores if name in each]) for name in metrics]
