import pytest

from benchmarks.contest.records import Outcome, Point, Trial, Usage
from benchmarks.contest.standings import by_task, cost_share, reached, standings


def outcome(system, curve, spent=1000, task="t", seed=0, budget=1000):
    """A run whose score at each cost is given, and which spends ten a second."""
    points = [
        Point(usage=Usage(cost=cost, seconds=cost / 10), scores=[score - 1, score + 1])
        for cost, score in ({0: 10} | curve).items()
    ]
    trial = Trial(
        system=system, task=task, seed=seed, budget=budget, rows=1, test_rows=2, models=""
    )
    usage = Usage(cost=spent, seconds=spent / 10)
    return Outcome(trial=trial, objective="rouge1", usage=usage, points=points, last_request=[])


def test_a_score_is_reached_only_for_good():
    run = outcome("race", {100: 50, 200: 30, 300: 45, 400: 60})
    assert reached(run, 40).cost == 300
    assert reached(run, 10).cost == 0
    assert reached(run, 61) is None


def test_race_is_set_against_the_best_peer_and_midas():
    runs = [
        outcome("race", {200: 41, 600: 55}),
        outcome("gepa", {800: 40}),
        outcome("capo", {100: 20}),
        outcome("midas", {500: 70}),
    ]
    table = standings(by_task(runs), timed=True)
    assert "| t | `race` | 55.0 ± 12.7 | 41.0 ± 12.7 |" in table
    assert "| t | `gepa` | 40.0 ± 12.7 | 10.0 ± 12.7 |" in table
    assert "| t | `gepa` | +15.0 ± 0.0 | +1.0 ± 0.0 | 0.20 | 1 of 1 | 0.25 | 0.25 | 0.20 |" in table
    assert "| t | `midas` | -15.0 ± 0.0 | -29.0 ± 0.0 | never | 0 of 1 | never |" in table
    assert "| t | `capo` | +" not in table


def test_a_rival_that_gained_nothing_is_measured_by_all_it_spent():
    table = standings(by_task([outcome("race", {}), outcome("mipro", {})]), timed=False)
    assert "| 0.00 | 1 of 1 | 0.00 |" in table
    assert "Seconds" not in table


@pytest.mark.parametrize(("spent", "share"), [(800, 0.5), (1000, 0.4), (1300, 0.4)])
def test_the_share_of_cost_follows_the_mean_and_ignores_an_overrun(spent, share):
    ours = [outcome("race", {100: 50}), outcome("race", {400: 35})]
    assert cost_share([(run, outcome("gepa", {700: 40}, spent)) for run in ours]) == share


def test_runs_on_different_budgets_are_not_compared():
    runs = [outcome("race", {}), outcome("gepa", {}, budget=2000)]
    assert list(by_task(runs)) == ["t at 1,000", "t at 2,000"]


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
    table = standings(by_task(runs), timed=False)
    assert "mean lead at full cost +3.0; clearly below it on b." in table
