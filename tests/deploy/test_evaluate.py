import pytest

from midas import InputError, Run, RunError
from midas.store.folder import StoredRun
from tests.provider import simulated_reply, tickets
from tests.runs import refusing, run_won_by

NEW = [row | {"desk": ("day", "night", "")[at % 3]} for at, row in enumerate(tickets(12, 500))]


def test_scores_have_intervals_and_a_breakdown(run, provider):
    by_day = [row["input"] for row in NEW if row["desk"] == "day"]
    provider.reply = lambda seen: (
        "wrong" if any(text in seen.text for text in by_day) else simulated_reply(seen)
    )
    found = run.evaluate([*NEW, {"input": "no reference"}], by="Desk")
    low, high = found.intervals["rouge1"]
    assert 0 < low < found.scores["rouge1"] == pytest.approx(200 / 3)
    assert found.scores["rouge1"] < high <= 100
    breakdown = {name: (each.rows, each.scores["rouge1"]) for name, each in found.groups.items()}
    assert breakdown == {"day": (4, 0), "night": (4, 100), "(empty)": (4, 100)}
    assert (found.rows, found.skipped_rows, found.usage.calls) == (12, 1, 12)


def test_the_runs_own_data_gives_its_test_score_whichever_prompt_is_scored(run):
    winner, seed = run.evaluate(tickets()), run.evaluate(tickets(), prompt="Summarise this text.")
    assert (winner.rows, winner.learned_rows) == (seed.rows, seed.learned_rows) == (8, 72)
    assert winner.scores["rouge1"] == run.result.test.best["rouge1"]
    assert seed.scores["rouge1"] == pytest.approx(run.result.test.seed["rouge1"])


def test_learned_rows_are_scored_only_on_request(folder, run, provider):
    tested = {row.input for row in StoredRun(folder).setup.splits.test}
    learned = [row for row in tickets() if row["input"] not in tested][:5]
    with pytest.raises(InputError, match="--include-learned"):
        run.evaluate(learned)
    assert not provider.seen
    found = run.evaluate(learned, include_learned=True)
    assert (found.rows, found.learned_rows) == (5, 5)


def test_new_rows_of_a_learned_group_are_left_out(configure):
    rows = [row | {"customer": at // 2} for at, row in enumerate(tickets())]
    run = Run(run_won_by(configure, data={"rows": rows, "group": "customer"}))
    later = [row | {"customer": at} for at, row in enumerate(tickets(40, 500))]
    assert run.evaluate(later).rows == 4
    assert run.evaluate(NEW).rows == 12


def test_another_model_writes_while_the_runs_own_judges(folder, provider):
    found = Run(folder, model="openai/other").evaluate(NEW[:2], metrics=["judge", "f1"])
    models = {(seen.role, seen.body["model"]) for seen in provider.seen}
    assert models == {("generator", "other"), ("scorer", "simulated")}
    assert (found.objective, found.scores) == ("judge", {"judge": 100, "f1": 100})


def test_failed_rows_have_no_score_but_cannot_help_to_pass(run, provider):
    provider.intercept = refusing(lambda seen: "Case 51" in seen.text)
    found = run.evaluate(NEW)
    assert (found.rows, found.failed_rows, found.scores["rouge1"]) == (10, 2, 100)
    assert found.strict_score == pytest.approx(500 / 6)
    with pytest.raises(RunError, match="no row could be scored"):
        run.evaluate(NEW[10:])


def test_a_budget_stops_it_with_what_was_scored(folder):
    found = Run(folder, budget={"calls": 5}).evaluate(NEW)
    assert (found.rows, found.failed_rows) == (5, 7)
    assert "budget" in found.stopped_because


def test_a_function_that_was_given_in_code_has_to_be_given_again(configure):
    def half(output, reference):
        return 50

    run = Run(run_won_by(configure, objective=half))
    with pytest.raises(InputError, match="name the metrics to use"):
        run.evaluate(NEW)
    assert run.evaluate(NEW, metrics=[half]).scores == {"half": 50}


def test_mistakes_cost_nothing(run, provider):
    with pytest.raises(InputError, match="did you mean 'desk'"):
        run.evaluate(NEW, by="desks")
    with pytest.raises(InputError, match="did you mean 'rouge"):
        run.evaluate(NEW, metrics=["rouge"])
    assert not provider.seen
