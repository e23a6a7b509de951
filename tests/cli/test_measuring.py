import json
from pathlib import Path

import pytest

from tests.provider import tickets
from tests.runs import save

ROWS = [
    {"written": "red door", "wanted": "red door", "also": ""},
    {"written": "", "wanted": "blue gate", "also": ""},
    {"written": "red roof", "wanted": "old roof", "also": "red roof"},
    {"written": "no reference", "wanted": "", "also": ""},
]


def test_score_prints_means_and_counts_an_empty_output_as_zero(midas):
    save(Path("done.csv"), ROWS)
    line = "score done.csv --prediction written --reference wanted"
    ran = midas(f"{line} --metric rouge1 --json")
    assert json.loads(ran.out) == {"rouge1": 50}
    assert "Skipped 1 row " in ran.err
    both = midas(f"{line} --reference also --metric exact_match --json")
    assert json.loads(both.out) == {"exact_match": pytest.approx(200 / 3)}
    assert midas(line).out.split()[::2] == ["rouge1", "rouge2", "rougeL"]


def test_score_takes_a_function_from_the_working_folder(midas):
    save(Path("done.csv"), ROWS)
    Path("my_scores.py").write_text("def red(output, reference):\n    return 'red' in output")
    ran = midas("score done.csv --prediction written --reference wanted --metric my_scores:red")
    assert ran.out.split() == ["red", "66.67"]


def test_policy_needs_only_the_references_and_lists_no_comment(midas):
    rows = [
        {"filed": row["reference"], "remark": ("Too long", "too  long", "Too formal")[at % 3]}
        for at, row in enumerate(tickets())
    ]
    save(Path("filed.csv"), rows)
    ran = midas("policy filed.csv --reference filed --feedback remark")
    assert '"Subject:' in ran.out
    assert "Too long" not in ran.out and "a model turns them into rules" in ran.err
