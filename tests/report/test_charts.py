from hypothesis import given, settings
from hypothesis import strategies as st

from midas.report.charts import Axis, cost_plot, gain_axis, progress_plot
from midas.report.tree import CandidateTree
from tests.report.samples import BEST, candidate, finished_run


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-100, 1e9), min_size=1, max_size=5))
def test_an_axis_holds_every_value_with_few_ticks(values):
    axis = Axis.over(values)
    assert all(0 <= axis.place(value) <= 100 for value in values)
    assert 2 <= len(axis.ticks) <= 7


def test_the_axis_of_a_gain_shows_zero():
    assert gain_axis([(20.1, 34.0)]).ticks == (0, 10, 20, 30, 40)
    assert gain_axis([(-9.5, -4.0)]).ticks[-1] == 0


def test_an_axis_suits_a_metric_from_0_to_1_and_stops_at_a_full_score():
    assert Axis.over([0.51, 0.76]).ticks == (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8)
    assert Axis.over([100, 100]).ticks[-1] == 100


def test_a_prompt_has_the_same_score_in_both_charts():
    result = finished_run().result
    estimates = [each.but(score=82.6) for each in result.milestones]
    tree = CandidateTree(result.candidates, BEST.id)
    plots = progress_plot(estimates, tree, 1), cost_plot(tree, 1)
    assert [plot.points[-1].y for plot in plots] == [44, 44]


def test_a_score_holds_until_the_next_milestone():
    result = finished_run().result
    plot = progress_plot(result.milestones, CandidateTree(result.candidates, BEST.id), 1)
    assert plot.corners == [(0, 15), (190_000, 15), (190_000, 44), (190_000, 44)]
    assert [point.kind for point in plot.points] == ["seed", "best"]


def test_an_unscored_candidate_is_not_plotted_as_zero():
    plot = cost_plot(CandidateTree([candidate("a", score=None), candidate("b", score=0)], ""), 1)
    assert [point.label for point in plot.points] == ["#2 critic: 0.0 on 12 rows, 120 tokens a row"]
