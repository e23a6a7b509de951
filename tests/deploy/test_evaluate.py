import asyncio

import pytest

from midas import InputError, Run, RunError
from midas.store.folder import StoredRun
from tests.provider import simulated_reply, tickets
from tests.runs import read, refusing, run_won_by

pytestmark = pytest.mark.direct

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
    found = run.evaluate(NEW, fail_under=90)
    assert (found.rows, found.failed_rows, found.scores["rouge1"]) == (10, 2, 100)
    assert found.shortfalls[0].score == pytest.approx(500 / 6)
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


def test_groups_are_the_unit_of_the_intervals(run, provider):
    rows = [row | {"customer": at // 10} for at, row in enumerate(tickets(60, 500))]
    provider.reply = lambda seen: (
        "wrong" if any(f"Case 5{ten}" in seen.text for ten in "012") else simulated_reply(seen)
    )
    (low, high), grouped = (
        run.evaluate(data).intervals["rouge1"] for data in (rows, run.data(rows, group="customer"))
    )
    assert (low, high) == pytest.approx((37, 63), abs=0.1)
    assert grouped == (0, 100)


def test_cut_off_outputs_keep_their_score_and_are_counted(run, provider):
    async def cut_off(seen, _):
        return provider.respond(seen, simulated_reply(seen), cut_off="Case 51" in seen.text)

    provider.intercept = cut_off
    found = run.evaluate(NEW)
    assert (found.scores["rouge1"], found.cut_off, found.carried_over) == (100, 2, 0)


def test_every_threshold_is_tested_also_of_a_metric_that_the_run_lacks(run, provider):
    provider.reply = lambda seen: f"{simulated_reply(seen)} again"
    found = run.evaluate(NEW, fail_under={"rouge1": 80, "exact_match": 50, "rouge2": 99})
    assert [each.name for each in found.shortfalls] == ["exact_match", "rouge2"]
    assert not found.passed
    assert run.evaluate(NEW, fail_under=80).passed


@pytest.mark.parametrize(
    ("thresholds", "message"),
    [({"rogue1": 1}, "did you mean 'rouge1'"), (float("nan"), "from 0 to 100")],
)
def test_a_threshold_that_could_never_fail_is_refused_unpaid(run, provider, thresholds, message):
    with pytest.raises(InputError, match=message):
        run.evaluate(NEW, fail_under=thresholds)
    assert not provider.seen


def test_out_has_every_record_with_its_output_and_scores(run, provider, tmp_path):
    provider.intercept = refusing(lambda seen: "Case 501" in seen.text)
    out = tmp_path / "scored.jsonl"
    run.evaluate([{"input": "no reference"}, *NEW[:2]], metrics=["f1"], out=out)
    unusable, right, failed = read(out)
    assert (right["output"], right["f1"], right["error"]) == (NEW[0]["reference"], 100, "")
    assert (unusable["f1"], failed["f1"]) == (None, None)
    assert unusable["error"].startswith("left out")
    assert "content_policy" in failed["error"]
    with pytest.raises(InputError, match="--overwrite"):
        run.evaluate(NEW, out=out)


@pytest.mark.parametrize("out", [None, "scored.csv"])
def test_a_stopped_evaluation_goes_on_and_a_finished_one_starts_afresh(folder, provider, out):
    options = {"out": out and folder.parent / out, "against": "Be vague."}
    stopped = Run(folder, budget={"calls": 17}).evaluate(NEW, **options)
    assert (stopped.rows, stopped.against, stopped.passed) == (12, None, False)
    assert stopped.resumable

    assert Run(folder).evaluate(NEW, **options).against.verdict == "better"
    assert len(provider.seen) == 24
    assert not list(folder.parent.rglob("*midas-*"))
    Run(folder).evaluate(NEW, overwrite=True, **options)
    assert len(provider.seen) == 48


def test_equal_evaluations_can_run_at_once(run):
    async def twice():
        return await asyncio.gather(run.aevaluate(NEW), run.aevaluate(NEW))

    assert [found.rows for found in asyncio.run(twice())] == [12, 12]
