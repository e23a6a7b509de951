import json
import re

import pytest

from tests.provider import SECRET_RULE, simulated_reply, tickets, write_output
from tests.scripted import Models, cut_off, failure

SEED = "Summarise this text.\n\n{input}"


def run_with_test_outputs(folder, write, rows=20):
    """A run whose winner behaves differently on the test rows, which are cases 100 and up."""

    def reply(seen):
        tested = any(row["input"] in seen.text for row in test)
        return write(seen) if tested and SECRET_RULE in seen.text else None

    test = tickets(rows, start=100)
    return Models(reply).run(folder, data={"rows": tickets(40), "test": test})


def test_result_json_has_the_contracts_fields(tmp_path):
    result = Models().run(tmp_path)
    written = json.loads((tmp_path / "result.json").read_text())
    assert (written["format"], written["strategy"], written["objective"]) == (2, "midas", "rouge1")
    assert written["prompt"]["template"] == result.prompt.template
    test, usage = written["test"], written["usage"]
    assert (test["rows"], test["verdict"]) == (14, "better")
    assert test["gain"] == pytest.approx(test["best"]["rouge1"] - test["seed"]["rouge1"])
    assert test["interval"] == pytest.approx([60, 60])
    assert (
        usage["usd"] is None and 0 < usage["calls"] < usage["output_tokens"] < usage["input_tokens"]
    )
    assert result.prompt.template in (tmp_path / "prompt.txt").read_text()


def test_a_winner_that_proves_worse_hands_back_the_seed(tmp_path):
    result = run_with_test_outputs(tmp_path, lambda seen: "Nonsense.")
    assert (result.test.verdict, result.prompt.template) == ("worse", SEED)
    assert SECRET_RULE in result.test.prompts["best"].prompt.template
    assert "the seed prompt is kept" in result.summary
    assert SECRET_RULE not in (tmp_path / "prompt.txt").read_text()


def test_a_test_set_too_small_to_tell_says_so(tmp_path):
    result = run_with_test_outputs(tmp_path, simulated_reply, rows=3)
    assert (result.test.verdict, result.test.gain) == ("unclear", pytest.approx(60))
    assert "too small to tell" in result.summary


def test_empty_outputs_count_against_their_prompt(tmp_path):
    result = run_with_test_outputs(tmp_path, lambda seen: "")
    assert (result.test.rows, result.test.best["rouge1"], result.test.verdict) == (20, 0, "worse")


def test_cut_off_outputs_keep_the_metrics_own_score_and_are_counted(tmp_path):
    result = run_with_test_outputs(tmp_path, lambda seen: cut_off(simulated_reply(seen)))
    assert (result.test.best["rouge1"], result.test.prompts["best"].cut_off) == (100, 20)
    assert any("20 of the best prompt's test outputs ran past" in note for note in result.notes)


def test_without_a_final_test_there_is_no_verdict(tmp_path):
    result = Models().run(tmp_path, final_test=False)
    assert result.finished and result.test is None and SECRET_RULE in result.prompt.template


def test_a_row_that_only_the_winner_fails_counts_against_it(tmp_path):
    def write(seen):
        return failure("refused") if "Case 10" in seen.text else None

    test = run_with_test_outputs(tmp_path, write).test
    assert (test.rows, test.best["rouge1"], test.prompts["best"].failed) == (20, 50, 10)
    assert test.gain == pytest.approx(10)


def test_an_unclear_winner_that_scored_lower_is_not_handed_back(tmp_path):
    def write(seen):
        return (
            "Nonsense."
            if "Case 100" in seen.text
            else write_output(seen.text.replace("Subject:", ""))
        )

    result = run_with_test_outputs(tmp_path, write)
    assert (result.test.verdict, result.prompt.template) == ("unclear", SEED)
    assert result.test.gain < 0 and "the seed prompt is kept" in result.summary


def test_groups_are_the_unit_of_the_interval(tmp_path):
    def width(name, **grouping):
        def reply(seen):
            unlucky = re.search(r"Case 1[0-4]\d:", seen.text) and SECRET_RULE in seen.text
            return "Nonsense." if unlucky else None

        rows = [
            row | {"team": str(n // 10)} for n, row in enumerate(tickets(40) + tickets(100, 100))
        ]
        data = {"rows": rows[:40], "test": rows[40:]} | grouping
        low, high = Models(reply).run(tmp_path / name, data=data).test.interval
        return high - low

    assert width("grouped", group="team") > 3 * width("plain")


def test_a_search_that_was_too_short_says_so(tmp_path):
    summary = Models().run(tmp_path, strategy="race", budget={"minutes": 0.001}).summary
    assert "because the time was up" in summary and "too short to mean anything" in summary
