"""Optimise for several models, and find the cheapest that is no worse than the one in use."""

from collections.abc import Mapping, Sequence
from math import isfinite
from statistics import fmean
from typing import Any, NamedTuple

from midas.comparison.lineup import Entrant, Lineup, ModelSpec, PriceSpec
from midas.comparison.results import ModelComparison, Option, Standing
from midas.comparison.series import Series
from midas.comparison.tested import CommonTest, TestedPrompt
from midas.config.run import Config
from midas.errors import InputError
from midas.report import formats
from midas.result import Tested
from midas.runtime.blocking import run_blocking
from midas.store.folder import StoredRun
from midas.verdict.statistics import Interval

_KINDS = {"seed": "present", "best": "optimised", "static": "optimised, static"}
_DEFAULT_MARGIN = 0.05
"""As a share of the present score, so that it suits a metric of any scale."""


class _Trial(NamedTuple):
    entrant: Entrant
    kind: str
    prompt: TestedPrompt


def compare_models(config: Config, models: Sequence[ModelSpec], **options: Any) -> ModelComparison:
    """`acompare_models`, for ordinary code."""
    return run_blocking(acompare_models(config, models, **options))


async def acompare_models(
    config: Config,
    models: Sequence[ModelSpec],
    *,
    margin: float | None = None,
    prices: Mapping[str, PriceSpec] | None = None,
    **options: Any,
) -> ModelComparison:
    """Run the config with each model as its generator, and write the tables.

    The config's own generator and prompt are the point to beat. `margin` is the loss, in the
    objective's points, that counts as no worse. The other options are those of `Series`.
    """
    from midas.comparison.documents import write_documents

    if margin is not None and not (isfinite(margin) and margin >= 0):
        raise InputError("the margin is a loss in the objective's points: give 0 or more")
    lineup = await Lineup.of(config, models, prices or {})
    series = Series(config, **options)
    runs = await _run_all(series, lineup)
    comparison = _side_by_side(runs, lineup, margin)
    write_documents(series.folder, comparison)
    return comparison


async def _run_all(series: Series, lineup: Lineup) -> dict[Entrant, StoredRun]:
    runs: dict[Entrant, StoredRun] = {}
    for entrant in lineup.entrants:
        learned = {"learn_from": next(iter(runs.values())).folder} if runs else {}
        runs[entrant] = await series.run(entrant.folder, models=entrant.roles, **learned)
    if lineup.present not in runs:
        as_it_is = {"strategy": "zero-shot", "suffix": None, "learn_from": None}
        runs[lineup.present] = await series.run("present", models=lineup.present.roles, **as_it_is)
    return runs


def _trials(entrant: Entrant, run: StoredRun, *, optimised: bool) -> list[_Trial]:
    """Each prompt that the run tested, once. A model may well do with the present one."""
    assert run.result.test is not None
    tested: Mapping[Any, Tested] = run.result.test.prompts
    trials: dict[str, _Trial] = {}
    for name in _KINDS if optimised else ["seed"]:
        if name in tested:
            prompt = TestedPrompt(run, tested[name].prompt.id)
            trials.setdefault(prompt.candidate, _Trial(entrant, _KINDS[name], prompt))
    return list(trials.values())


def _side_by_side(
    runs: Mapping[Entrant, StoredRun], lineup: Lineup, margin: float | None
) -> ModelComparison:
    trials = [
        trial
        for entrant, run in runs.items()
        for trial in _trials(entrant, run, optimised=entrant in lineup.entrants)
    ]
    test = CommonTest([trial.prompt for trial in trials])
    to_beat = next(trial for trial in trials if trial.entrant is lineup.present)
    present = _option(to_beat, test)
    margin = _DEFAULT_MARGIN * abs(present.score) if margin is None else margin
    options = []
    for trial in (each for each in trials if each is not to_beat):
        paired = test.compare([to_beat.prompt], [trial.prompt])
        verdict = standing(paired.interval, margin)
        options.append(
            _option(trial, test, gain=paired.gain, interval=paired.interval, verdict=verdict)
        )
    options.sort(key=lambda option: (option.usd_per_1000_rows, -option.score))
    cheapest, summary = conclusion(present, options, margin)
    return ModelComparison(
        summary=summary,
        objective=test.objective,
        margin=margin,
        test_rows=test.rows,
        test_groups=test.groups,
        present=present,
        options=tuple(options),
        cheapest=cheapest,
        notes=(*_caveats(present, options, cheapest), *test.notes()),
    )


def _caveats(present: Option, options: Sequence[Option], cheapest: Option | None) -> list[str]:
    cheaper = options[: options.index(cheapest)] if cheapest else []
    undecided = [each.name for each in cheaper if each.verdict == "unclear"]
    answered = [each for each in (present, *options) if each.tokens_per_row]
    free = dict.fromkeys(each.model for each in answered if not each.usd_per_1000_rows)
    return [
        *(f"{name} costs less still, but the test set is too small to tell." for name in undecided),
        *(f"{name} counts as free: give it a price for your own hardware." for name in free),
    ]


def _option(trial: _Trial, test: CommonTest, **against_present: Any) -> Option:
    answered = test.answered(trial.prompt)
    read = fmean([outcome.input_tokens for outcome in answered] or [0])
    written = fmean([outcome.output_tokens for outcome in answered] or [0])
    return Option(
        model=trial.entrant.name,
        prompt=trial.kind,
        run=trial.prompt.run.folder.name,
        score=test.means(trial.prompt)[test.objective],
        usd_per_1000_rows=1000 * trial.entrant.price.of(read, written),
        tokens_per_row=read + written,
        failed_rows=test.failed_rows(trial.prompt),
        **against_present,
    )


def standing(interval: Interval, margin: float) -> Standing:
    """No worse only if the whole interval of the gain is within the margin or above it."""
    low, high = interval
    return "no worse" if low >= -margin else "worse" if high < -margin else "unclear"


def conclusion(
    present: Option, options: Sequence[Option], margin: float
) -> tuple[Option | None, str]:
    """The cheapest of these options, sorted by cost, that is no worse, and the sentence."""
    cheaper = [each for each in options if each.usd_per_1000_rows < present.usd_per_1000_rows]
    still_open = [each for each in cheaper if each.verdict != "worse"]
    within = f"within {margin:.3g} points"
    if not cheaper:
        return None, f"Nothing tested costs less than {present.name}."
    if not still_open:
        return None, f"Keep {present.name}: every cheaper option is over {margin:.3g} points worse."
    cheapest = next((each for each in still_open if each.verdict == "no worse"), None)
    if cheapest is None:
        likeliest = max(still_open, key=lambda each: each.score)
        return None, (
            f"The test set is too small to tell whether {likeliest.name} is {within} of "
            f"{present.name}."
        )
    cost, now = (formats.dollars(each.usd_per_1000_rows) for each in (cheapest, present))
    summary = (
        f"{cheapest.name} is the cheapest that is no worse, {within}: "
        f"{cost} for 1,000 rows, against {now} now."
    )
    return cheapest, summary
