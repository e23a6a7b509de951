from math import inf, isfinite
from statistics import stdev

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from midas.verdict.statistics import compare_rows, compare_runs, mean_interval, paired

SCORES = {
    "bell": lambda random, shape: random.normal(50, 10, shape),
    "skewed": lambda random, shape: 100 * random.beta(0.3, 3, shape),
    "0 or 100": lambda random, shape: 100.0 * (random.random(shape) < 0.5),
    "mostly tied": lambda random, shape: 100.0 * (random.random(shape) < 0.06),
}


def compare_paired(before, after, groups=()):
    return compare_rows(*(dict(enumerate(each)) for each in (before, after, groups)))


def share_better(before, after):
    verdicts = [compare_paired(*pair).verdict for pair in zip(before, after, strict=True)]
    return verdicts.count("better") / len(verdicts)


@pytest.mark.parametrize(("rows", "t"), [(2, 12.706), (5, 2.776), (6, 2.571), (31, 2.042)])
def test_the_interval_of_a_mean_is_students(rows, t):
    low, high = mean_interval(range(rows))
    assert (low + high) / 2 == pytest.approx((rows - 1) / 2)
    assert (high - low) / 2 / stdev(range(rows)) * rows**0.5 == pytest.approx(t, abs=0.001)


def test_one_value():
    assert mean_interval([40]) == (40, 40)


def test_a_clear_gain_and_its_mirror():
    before, after = [20] * 10, [30, 32, 34, 36, 38] * 2
    result = compare_paired(before, after)
    assert (result.rows, result.gain, result.verdict) == (10, 14, "better")
    assert result.interval == pytest.approx(mean_interval([10, 12, 14, 16, 18] * 2))
    assert compare_paired(after, before).verdict == "worse"


@pytest.mark.parametrize(("extra", "verdict"), [(0.01, "better"), (-0.01, "unclear")])
def test_detectable_is_where_the_verdict_turns(extra, verdict):
    before, after = [50] * 8, [40, 61, 55, 43, 52, 38, 64, 47]
    shift = compare_paired(before, after).detectable + extra
    assert compare_paired(before, [score + shift for score in after]).verdict == verdict


@pytest.mark.parametrize("tied", [0, 50])
@pytest.mark.parametrize("changed", range(5))
def test_under_five_changed_rows_prove_nothing(changed, tied):
    result = compare_paired([0] * (changed + tied), [100] * changed + [0] * tied)
    assert result.verdict == "unclear"
    assert not changed or result.interval[0] < 0 < result.interval[1]


@pytest.mark.parametrize("rows", [10, 20, 50, 100])
@pytest.mark.parametrize("kind", SCORES)
def test_equal_prompts_are_rarely_called_better(kind, rows):
    before, after = SCORES[kind](np.random.default_rng(0), (2, 1000, rows)).tolist()
    assert share_better(before, after) <= 0.035


def test_a_real_gain_is_usually_found():
    before, after = SCORES["bell"](np.random.default_rng(0), (2, 300, 50))
    assert share_better(before.tolist(), (after + 7).tolist()) > 0.85


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 100), st.floats(0, 100))))
def test_the_verdict_follows_a_finite_interval(pairs):
    result = compare_paired([pair[0] for pair in pairs], [pair[1] for pair in pairs])
    low, high = result.interval
    assert all(map(isfinite, (low, high, result.detectable)))
    assert low <= result.gain <= high
    assert (result.verdict == "better", result.verdict == "worse") == (low > 0, high < 0)


def test_a_row_that_one_prompt_fails_counts_against_it():
    before = {1: 40.0, 2: None, 3: None, 4: 50.0, 5: 10.0}
    after = {1: None, 2: 30.0, 3: None, 4: 50.0, 6: 99.0}
    assert paired(before, after) == {1: (40, 0), 2: (0, 30), 4: (50, 50)}
    refused = compare_paired([80] * 100, [None] * 15 + [80] * 85)
    assert (refused.rows, refused.gain, refused.verdict) == (100, -12, "worse")


def test_copies_of_a_row_in_its_group_add_no_certainty():
    before, after = SCORES["bell"](np.random.default_rng(0), (2, 10)).tolist()
    names = list("abcdefghij")
    copied = compare_paired(before * 10, after * 10, names * 10)
    assert (copied.rows, copied.groups) == (100, 10)
    assert copied.interval == pytest.approx(compare_paired(before, after).interval)
    assert mean_interval(before * 10, names * 10) == pytest.approx(mean_interval(before))


def test_a_row_without_a_groups_name_stands_alone():
    assert compare_paired([1] * 4, [2] * 4, ["", "", "0", "0"]).groups == 3


def test_one_group_proves_nothing():
    assert compare_paired([0] * 50, [100] * 50, ["a"] * 50).verdict == "unclear"
    assert mean_interval([1, 2], ["a", "a"]) == (-inf, inf)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(*[st.none() | st.integers(0, 100)] * 4, st.sampled_from(["", "", "a", "b"])),
        max_size=30,
    ),
    st.sampled_from([1e-12, 0.01, 1e6]),
    st.sampled_from([1, 2]),
)
def test_no_verdict_depends_on_the_scale(rows, factor, seeds):
    def on_scale(scale):
        runs = [{id: r[run] and r[run] * scale for id, r in enumerate(rows)} for run in range(4)]
        groups = {id: row[-1] for id, row in enumerate(rows)}
        return compare_runs(runs[:seeds], runs[-seeds:], groups)

    usual, scaled = on_scale(1), on_scale(factor)
    assert scaled.verdict == usual.verdict
    figures = [[each.gain, *each.interval, each.detectable] for each in (usual, scaled)]
    assert [figure / factor for figure in figures[1]] == pytest.approx(figures[0], abs=1e-4)


@pytest.mark.parametrize("sizes", [[10] * 10, [50, 20, 10, 5, 5, 2, 2, 2, 2, 2]])
def test_groups_keep_false_verdicts_rare_where_rows_would_not(sizes):
    random, groups = np.random.default_rng(0), np.repeat(range(10), sizes)
    runs = 50 + random.normal(0, 10, (200, 2, 10))[..., groups] + random.normal(0, 5, (200, 2, 100))

    def false_better(names):
        return [compare_paired(*run, names).verdict for run in runs.tolist()].count("better")

    assert false_better([f"team {group}" for group in groups]) <= 10
    assert false_better([]) > 30


def searches(seeds, between_seeds, lead=0):
    """200 times two strategies, whose winners differ by seed, on 30 rows."""
    random = np.random.default_rng(0)
    scores = random.normal(50, 10, (200, 2, seeds, 30))
    scores += random.normal(0, between_seeds, (200, 2, seeds, 1))
    scores[:, 1] += lead
    return scores


def better_in(trials):
    sides = ([[dict(enumerate(run)) for run in side] for side in each] for each in trials.tolist())
    return [compare_runs(*each, {}).verdict for each in sides].count("better")


@pytest.mark.parametrize("between_seeds", [0, 2, 10])
@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_equal_strategies_are_rarely_called_better(seeds, between_seeds):
    assert better_in(searches(seeds, between_seeds)) <= 10


def test_rows_alone_would_often_call_them_better():
    assert better_in(searches(3, 10).mean(axis=2, keepdims=True)) > 40


def test_a_better_strategy_is_usually_found_with_three_seeds():
    assert better_in(searches(3, 2, lead=12)) > 160
