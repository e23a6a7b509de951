import pytest

from midas import InputError, Run, RunError
from tests.provider import Provider, simulated_reply, tickets
from tests.runs import read, refusing, run_won_by

pytestmark = pytest.mark.direct

NEW = tickets(20, start=500)


def among_the_first_seven(seen):
    return any(row["input"] in seen.text for row in NEW[:7])


def by_other(seen):
    return seen.body["model"] == "other"


def test_a_prompt_is_compared_row_by_row_and_the_largest_losses_come_first(run, provider, tmp_path):
    def spoiled(seen):
        words = 9 if "Case 507" in seen.text else 1
        return simulated_reply(seen) + " noise" * words * ("Be wordy" in seen.text)

    provider.reply = spoiled
    wordy = "Be wordy. Start with Subject: as always. Name the site."
    found = run.evaluate(NEW, prompt=wordy, against=run, out=tmp_path / "both.jsonl")
    against, worst = found.against, found.against.worse_rows[0]
    assert (against.verdict, against.before, found.passed) == ("worse", 100, False)
    assert against.gain == pytest.approx(found.scores["rouge1"] - 100)
    assert (worst.record, worst.output_before) == (8, NEW[7]["reference"])
    assert worst.output_after.count("noise") == 9
    written = read(tmp_path / "both.jsonl")[7]
    assert (written["rouge1"], written["against_rouge1"]) == (worst.after, 100)


def test_a_row_that_one_side_fails_counts_against_it(run, provider):
    provider.intercept = refusing(lambda seen: not by_other(seen) and among_the_first_seven(seen))
    found = run.evaluate(NEW, against="openai/other")
    assert (found.scores["rouge1"], found.against.other.model) == (100, "openai/other")
    assert (found.against.rows, found.against.gain, found.against.verdict) == (20, -35, "worse")
    assert "content_policy" in found.against.worse_rows[0].error


def test_a_row_that_the_judge_fails_counts_against_neither(run, provider):
    provider.intercept = refusing(lambda seen: seen.role == "scorer" and "wrote in" in seen.text)
    provider.reply = lambda seen: (
        "Someone wrote in"
        if by_other(seen) and among_the_first_seven(seen)
        else simulated_reply(seen)
    )
    against = run.evaluate(NEW, against="openai/other", metrics=["judge"]).against
    assert (against.rows, against.gain) == (13, 0)


def test_a_side_that_answers_nothing_gives_no_verdict(run, provider):
    provider.intercept = refusing(by_other)
    found = run.evaluate(NEW[:3], against="openai/other")
    assert (found.rows, found.against, found.passed) == (3, None, False)
    provider.intercept = refusing(lambda seen: by_other(seen) and "Case" in seen.text)
    with pytest.raises(RunError, match="no row could be scored on the other side"):
        run.evaluate(NEW[3:6], against="openai/other")


def test_another_run_brings_its_model_and_columns_and_neither_is_scored_on_what_it_learned(
    run, configure, provider, tmp_path
):
    rows = [row | {"body": f"Mail: {row['input']}"} for row in tickets(80, 1000) + NEW]
    other = run_won_by(
        configure,
        data={"rows": rows[:80], "input": "body"},
        models={"default": provider.model("openai/other")},
        out=tmp_path / "other",
    )
    provider.seen.clear()
    found = run.evaluate(rows, against=other)
    assert (found.rows, found.learned_rows, found.against.rows) == (28, 72, 28)
    assert {(by_other(seen), "Mail: " in seen.text) for seen in provider.seen} == {
        (True, True),
        (False, False),
    }


def test_the_runs_own_model_is_found_where_the_run_found_it(folder):
    moved = Run(folder, model={"model": "hosted_vllm/new", "api_base": "http://127.0.0.1:9/v1"})
    rival = moved._deployment.rival("openai/simulated", moved.data(NEW))
    assert rival.model == Run(folder)._deployment.model


@pytest.mark.parametrize("other", ["runs/misspelt", "missing.txt", "."])
def test_a_mistaken_other_costs_nothing(run, provider, other):
    with pytest.raises(InputError):
        run.evaluate(NEW, against=other)
    assert not provider.seen


def test_two_servers_with_one_model_name_share_no_answer(folder, provider):
    with Provider() as quantised:
        quantised.reply = lambda _: "Subject: noise"
        found = Run(folder, model=quantised.model()).evaluate(NEW, against=folder)
    assert (len(provider.seen), len(quantised.seen), found.against.verdict) == (20, 20, "worse")
