from math import isfinite
from statistics import stdev

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from midas.verdict.statistics import compare_paired, mean_interval

SCORES = {
    "bell": lambda random, shape: random.normal(50, 10, shape),
    "skewed": lambda random, shape: 100 * random.beta(0.3, 3, shape),
    "0 or 100": lambda random, shape: 100.0 * (random.random(shape) < 0.5),
    "mostly tied": lambda random, shape: 100.0 * (random.random(shape) < 0.06),
}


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
    before, after = SCORES[kind](np.random.default_rng(0), (2, 3000, rows)).tolist()
    assert share_better(before, after) <= 0.03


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
