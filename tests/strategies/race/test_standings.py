from random import Random

import pytest

from midas.strategies.race.standings import Standings, heats_earned, next_heat


def unrelated(scores):
    return Standings(scores, {name: {name: 5.0} for name in scores})


def noisy(random, strength, ease, rows):
    return {row: strength + ease[row] + random.gauss(0, 5) for row in rows}


def test_hard_rows_are_not_held_against_the_candidate_that_went_on_to_them():
    ease = [20] * 8 + [-20] * 24
    random = Random(0)
    scores = {
        "strong": noisy(random, 50, ease, range(32)),
        "middling": noisy(random, 44, ease, range(32)),
        "weak": noisy(random, 38, ease, range(8)),
    }
    assert sum(scores["weak"].values()) / 8 > sum(scores["strong"].values()) / 32
    assert unrelated(scores).ranked(scores)[0] == "strong"


def test_a_lucky_start_does_not_take_the_lead():
    random, ease = Random(1), [0] * 64
    scores = {f"poor {n}": noisy(random, 30, ease, range(8)) for n in range(8)}
    scores["proven"] = noisy(random, 40, ease, range(64))
    scores["lucky"] = {0: 45.0}
    assert unrelated(scores).ranked(scores)[0] == "proven"


def test_a_sentence_is_credited_across_the_prompts_that_share_it():
    random, ease = Random(2), [0] * 16
    makeups = {"a": ["good"], "b": ["good", "idle"], "c": ["bad", "idle"], "d": ["bad"], "e": []}
    worth = {"good": 6, "bad": -6, "idle": 0}
    scores = {
        n: noisy(random, 40 + sum(map(worth.get, m)), ease, range(16)) for n, m in makeups.items()
    }
    traits = {name: dict.fromkeys([name, *makeup], 2.0) for name, makeup in makeups.items()}
    effects = Standings(scores, traits).effects
    assert effects["good"] > 2 > abs(effects["idle"])
    assert effects["bad"] < -2


def test_only_those_that_can_still_win_earn_rows():
    random, ease = Random(3), [0] * 64
    scores = {
        "leader": noisy(random, 50, ease, range(32)),
        "close": noisy(random, 49, ease, range(8)),
        "far": noisy(random, 20, ease, range(8)),
    }
    standings, rivals = unrelated(scores), dict.fromkeys(scores, "leader")
    assert heats_earned(standings, rivals, dict.fromkeys(scores, 1), 64) == ["close"]
    assert heats_earned(standings, rivals, dict.fromkeys(scores, 1000), 64) == []


@pytest.mark.parametrize(("done", "until"), [(0, 4), (4, 8), (16, 30), (30, 30)])
def test_heats_double_up_to_the_rows_available(done, until):
    assert next_heat(done, 30) == until


def test_a_candidate_without_scores_is_not_ranked():
    assert unrelated({"seed": {}}).ranked(["seed"]) == []


@pytest.mark.parametrize(("rows", "leader"), [(2, "favourite"), (200, "other")])
def test_a_head_start_decides_only_until_the_rows_do(rows, leader):
    scores = {"favourite": dict.fromkeys(range(rows), 40), "other": dict.fromkeys(range(rows), 41)}
    standings = Standings(scores, {name: {name: 3.0} for name in scores}, {"favourite": 2})
    assert standings.ranked(scores)[0] == leader
