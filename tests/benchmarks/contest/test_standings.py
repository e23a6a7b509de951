import pytest

from benchmarks.contest.records import Outcome, Point, Usage
from benchmarks.contest.standings import by_task, reached, standings


def outcome(system, curve, spent=1000, task="t", seed=0):
    """A run whose score at each token count is given, and which spends ten tokens a second."""
    points = [
        Point(usage=Usage(tokens=tokens, seconds=tokens / 10), scores=[score - 1, score + 1])
        for tokens, score in ({0: 10} | curve).items()
    ]
    usage = Usage(tokens=spent, seconds=spent / 10)
    return Outcome(system=system, task=task, seed=seed, usage=usage, points=points, last_request=[])


def test_a_score_is_reached_only_for_good():
    run = outcome("race", {100: 50, 200: 30, 300: 45, 400: 60})
    assert reached(run, 40).tokens == 300
    assert reached(run, 10).tokens == 0
    assert reached(run, 61) is None


def test_race_is_set_against_the_best_peer_and_midas():
    runs = [
        outcome("race", {200: 41, 600: 55}),
        outcome("gepa", {800: 40}),
        outcome("capo", {100: 20}),
        outcome("midas", {500: 70}),
    ]
    table = standings(by_task(runs), timed=True)
    assert "| t | `gepa` | 1 of 1 | 200 | 0.25 | 0.20 | 20 | 0.25 | 0.20 | 1 of 1 |" in table
    assert "| t | `midas` | 0 of 1 | never | never | never |" in table
    assert "| t | `capo` | 1 of 1" not in table


def test_a_rival_that_gained_nothing_is_measured_by_all_it_spent():
    table = standings(by_task([outcome("race", {}), outcome("mipro", {})]), timed=False)
    assert "| t | `mipro` | 1 of 1 | 0 | 0.00 | 0.00 | 1 of 1 |" in table
    assert "Seconds" not in table


@pytest.mark.parametrize(("finals", "cell"), [([40, 50, 60], "50.0 ± 24.8"), ([40], "40.0 ± 12.7")])
def test_intervals_are_over_seeds_where_there_are_enough(finals, cell):
    runs = [outcome("gepa", {1: final}, seed=seed) for seed, final in enumerate(finals)]
    assert f"`gepa` | {cell} |" in standings(by_task(runs), timed=False)


def test_the_mean_lead_is_over_each_tasks_own_best_peer():
    finals = {"a": {"race": 50, "gepa": 40, "capo": 20}, "b": {"race": 50, "gepa": 20, "capo": 54}}
    runs = [
        outcome(system, {1: final}, task=task)
        for task, systems in finals.items()
        for system, final in systems.items()
    ]
    assert "best peer: +3.0 (2 tasks)" in standings(by_task(runs), timed=False)
