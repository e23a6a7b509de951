"""Run several strategies and seeds on the same splits and budget, and set them side by side."""

from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from midas.comparison.results import Spread, StrategyComparison, StrategySummary
from midas.config.run import Config
from midas.config.strategies import StrategyName
from midas.engine.meter import Progress
from midas.errors import InputError, RunError
from midas.evaluators.diversity import Diversity, measure_diversity
from midas.orchestrator.orchestrator import Orchestrator
from midas.orchestrator.setup import refuse_changed_data
from midas.result import RunDetail
from midas.runtime.backends import on_ray
from midas.runtime.blocking import run_blocking
from midas.runtime.workers import Backend
from midas.store import folder as files
from midas.verdict.statistics import compare_paired


def compare(
    config: Config, strategies: Sequence[StrategyName], seeds: int = 3, **options: Any
) -> StrategyComparison:
    """`acompare`, for ordinary code."""
    return run_blocking(acompare(config, strategies, seeds, **options))


async def acompare(
    config: Config,
    strategies: Sequence[StrategyName],
    seeds: int = 3,
    *,
    on_progress: Callable[[str, Progress], None] | None = None,
    backend: Backend = on_ray,
) -> StrategyComparison:
    """Each run has its own folder in `config.out`. Those already there are kept or resumed."""
    check_comparison(config, strategies, seeds)
    folder = config.out or files.new_folder("compare-")
    numbers = tuple(range(config.seed, config.seed + seeds))
    # The seeds vary the search alone, so that all runs meet on the same test rows.
    shared = {"split_seed": config.seed if config.split_seed is None else config.split_seed}
    runs: dict[StrategyName, list[RunDetail]] = {strategy: [] for strategy in strategies}
    first: files.StoredRun | None = None
    for seed in numbers:
        for strategy in runs:
            out = folder / f"{strategy}-{seed}"
            own = config.model_copy(
                update=shared | {"strategy": strategy, "seed": seed, "out": out}
            )
            run = await _finish(own, on_progress, backend)
            first = first or run
            _refuse_unlike(first, run)
            runs[strategy].append(run.detail)
    comparison = _side_by_side(runs, numbers, config.few_shot.embedding)
    _write_tables(folder, comparison)
    return comparison


def check_comparison(config: Config, strategies: Sequence[str], seeds: int) -> None:
    """Refuse now what would otherwise fail after some runs were paid for."""
    if isinstance(strategies, str):
        raise InputError("give the strategies as a list of names")
    if not strategies or seeds < 1 or not config.final_test:
        raise InputError("a comparison needs a strategy, a seed and the final test")
    for strategy in strategies:
        Config.parse({"data": config.data, "strategy": strategy})


async def _finish(
    config: Config, report: Callable[[str, Progress], None] | None, backend: Backend
) -> files.StoredRun:
    out = config.out
    assert out is not None

    def on_progress(progress: Progress) -> None:
        if report:
            report(out.name, progress)

    if files.holds_run(out):
        # Even a finished run: the others must meet it on the same rows.
        refuse_changed_data(config, files.StoredRun(out).setup)
        orchestrator = Orchestrator.resume(
            out, config=config, on_progress=on_progress, backend=backend
        )
    else:
        orchestrator = Orchestrator(config, on_progress=on_progress, backend=backend)
    await orchestrator.arun()
    return files.StoredRun(out)


def _refuse_unlike(first: files.StoredRun, other: files.StoredRun) -> None:
    if first.result.objective != other.result.objective:
        raise RunError(
            f"{first.folder} chose the objective {first.result.objective} and {other.folder} "
            f"chose {other.result.objective}: set one, and compare in a new folder"
        )


def _side_by_side(
    runs: dict[StrategyName, list[RunDetail]], seeds: tuple[int, ...], embedding: str | None
) -> StrategyComparison:
    details = [detail for own in runs.values() for detail in own]
    rows = sorted(set.intersection(*({each.row.id for each in d.rows} for d in details)))
    first = _row_scores(next(iter(runs.values())), rows)
    summaries = []
    for position, (strategy, own) in enumerate(runs.items()):
        paired = compare_paired(first, _row_scores(own, rows)) if position else None
        tests = [detail.result.test.best for detail in own if detail.result.test]
        summaries.append(
            StrategySummary(
                strategy=strategy,
                scores={name: _spread([test[name] for test in tests]) for name in tests[0]},
                gain=paired and paired.gain,
                interval=paired and paired.interval,
                verdict=paired and paired.verdict,
                tokens=_spread([detail.result.usage.tokens for detail in own]),
                seconds=_spread([detail.result.seconds for detail in own]),
                diversity=_diversity(own, embedding),
            )
        )
    return StrategyComparison(
        objective=details[0].result.objective,
        seeds=seeds,
        test_rows=len(rows),
        strategies=tuple(summaries),
    )


def _row_scores(details: list[RunDetail], rows: list[int]) -> list[float]:
    """Each row's mean over the seeds. A winner counts as found, even one that proved worse."""
    scores = [{each.row.id: each.score_after for each in detail.rows} for detail in details]
    return [fmean(own[row] for own in scores) for row in rows]


def _spread(values: Sequence[float]) -> Spread:
    return Spread(mean=fmean(values), deviation=stdev(values) if len(values) > 1 else None)


def _diversity(details: list[RunDetail], embedding: str | None) -> Diversity:
    prompts = [each.prompt.template for detail in details for each in detail.result.candidates]
    embedder = None
    if embedding:
        from midas.llm.embedding import Embedder

        embedder = Embedder(embedding)
    return measure_diversity(list(dict.fromkeys(prompts)), embedder)


def _write_tables(folder: Path, comparison: StrategyComparison) -> None:
    from midas.comparison.tables import comparison_markdown, render_comparison

    files.write_text(folder / "compare.json", comparison.model_dump_json(indent=2) + "\n")
    files.write_text(folder / "compare.md", comparison_markdown(comparison) + "\n")
    files.write_text(folder / "compare.html", render_comparison(comparison))
