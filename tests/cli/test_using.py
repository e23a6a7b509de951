import json

from tests.provider import simulated_reply
from tests.runs import refusing


def test_apply_puts_its_result_on_stdout_and_progress_on_stderr(midas, finished):
    ran = midas("apply run new.csv --out done.xlsx")
    assert ran.status == 0
    assert ran.out.startswith("Wrote 12 rows to done.xlsx, column 'output'. Spent: 12 calls")
    assert ran.err.startswith("apply: 0 of 12 rows")


def test_apply_exits_with_1_until_no_row_has_failed(midas, finished):
    ran = midas("apply run new.csv --out done.csv --calls 11")
    assert ran.status == 1
    assert "1 row failed: see 'error'." in ran.err
    assert midas("apply run new.csv --out done.csv").status == 0
    assert midas("apply run new.csv --out done.csv").status == 2
    assert midas("apply run new.csv --out done.csv --overwrite").status == 0


def test_apply_tells_of_apostrophes_and_broken_rules(midas, finished, provider):
    provider.reply = lambda _: "- a bullet"
    ran = midas("apply run new.csv --out done.csv")
    assert ran.status == 0
    assert "12 outputs broke a house rule" in ran.err
    assert "12 cells in done.csv got a leading '" in ran.err


def test_evaluate_prints_a_table_or_json_and_says_what_it_left_out(midas, finished):
    ran = midas("evaluate run old.csv --metric rouge1,f1")
    assert [line.split()[:3] for line in ran.out.splitlines()[1:3]] == [
        ["rouge1", "8", "100.0"],
        ["f1", "8", "100.0"],
    ]
    assert "Left out 72 rows that the run learned from." in ran.err
    found = json.loads(midas("evaluate run new.csv --by reference --json").out)
    assert sum(group["rows"] for group in found["groups"].values()) == found["rows"] == 12


def test_fail_under_fails_a_low_score_and_failed_rows(midas, finished, provider):
    assert midas("evaluate run new.csv --fail-under 100").status == 0
    assert midas("evaluate run new.csv --fail-under 90 --prompt 'Be vague.'").status == 1
    provider.intercept = refusing(lambda seen: "Case 51" in seen.text)
    ran = midas("evaluate run new.csv --fail-under 90")
    assert ran.status == 1
    assert "83.33 with the failed rows as 0, under 90" in ran.err


def test_fail_under_tests_each_name_and_refuses_an_unknown_one(midas, finished, provider):
    assert midas("evaluate run new.csv --fail-under priority=5").status == 2
    assert midas("evaluate run new.csv --fail-under rouge1=nan").status == 2
    assert not [seen for seen in provider.seen if "Case 500" in seen.text]
    provider.reply = lambda seen: f"{simulated_reply(seen)} again"
    ran = midas("evaluate run new.csv --fail-under 50 --fail-under exact_match=9")
    assert ran.status == 1
    assert ran.err.endswith("exact_match is 0.00, under 9.\n")
    assert midas("evaluate run new.csv --fail-under f1=99 --fail-under f1=1").status == 1


def test_against_prints_the_verdict_and_the_worse_rows_and_fails_if_worse(midas, finished):
    ran = midas("evaluate run new.csv --prompt 'Be vague.' --against run --out scored.csv")
    assert ran.status == 1
    assert "Worse than the other: −" in ran.out
    assert ran.out.count("\nRecord ") == 5
    assert "  this       Someone wrote in" in ran.out
    ran = midas("evaluate run new.csv --against 'Be vague.' --json")
    found = json.loads(ran.out)
    assert (ran.status, found["against"]["verdict"], found["passed"]) == (0, "better", True)
