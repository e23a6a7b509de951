"""Reviewers' comments and corrections."""

import pytest

from midas import InputError
from midas.store.folder import StoredRun
from tests.provider import SECRET_RULE, tickets
from tests.runs import save
from tests.scripted import Models

NAMES = ["Odile", "Marcel", "Ines", "Tom"]


def is_about_comments(text):
    return "Reviewers left" in text


@pytest.mark.parametrize("strategy", ["race", "midas"])
def test_comments_become_general_rules_and_are_never_pasted(strategy, tmp_path):
    comments = [f"Leave out the caller, {name} on 555-01{n}0" for n, name in enumerate(NAMES)] + [
        "??"
    ]
    rows = [row | {"why": comments[n] if n < 5 else ""} for n, row in enumerate(tickets(40))]
    reply = "1. Leave out the caller.\n2. Never mention Tom.\n3. Omit the number 555-0110."
    models = Models(lambda seen: reply if is_about_comments(seen.text) else None)
    result = models.run(tmp_path, data={"rows": rows, "feedback": "why"}, strategy=strategy)
    assert StoredRun(tmp_path).state.policy.feedback == ("Leave out the caller.",)
    (read,) = filter(is_about_comments, models.texts("patterns"))
    assert all(comment in read for comment in comments[:4])
    others = "".join(seen.text for seen in models.seen if seen.text != read)
    assert "Leave out the caller." in others
    assert not any(
        word in others + (tmp_path / "policy.md").read_text() for word in (*NAMES, "555-", "??")
    )
    assert any("Left out 2 rules" in note for note in result.notes)


def test_a_few_corrections_join_the_runs_rows_and_are_counted(tmp_path):
    Models().run(tmp_path / "old", strategy="zero-shot", prompt="Use Subject:")
    old = StoredRun(tmp_path / "old").setup.splits
    fixed = [
        *tickets(2, start=100),
        {"input": old.test[0].input, "reference": old.test[0].reference},
    ]
    table = [
        {"input": row["input"], "correction": row["reference"], "comment": ""} for row in fixed
    ]
    table.append({"input": tickets(1, 200)[0]["input"], "correction": "", "comment": "Too vague"})
    reviewed = save(
        tmp_path / "reviewed.csv",
        [{"input": "", "output": "x"} | row for row in table],
    )
    models = Models()
    settings = {"start_from": tmp_path / "old", "add": reviewed, "data": {"rows": []}}
    result = models.run(tmp_path / "new", strategy="race", **settings)
    assert (
        result.corrections.rows,
        result.corrections.right_before,
        result.corrections.right_after,
    ) == (3, 0, 3)
    assert "Of 3 corrected rows, which the search learned from" in result.summary
    assert (result.test.rows, result.test.verdict) == (len(old.test) - 1, "better")
    assert result.test.prompts["seed"].prompt.text == "Use Subject:\n\n{input}"
    assert SECRET_RULE in result.prompt.text
    assert any("Too vague" in text for text in models.texts("patterns"))


def test_a_review_needs_the_run_that_it_is_about(tmp_path):
    with pytest.raises(InputError, match="--from"):
        Models().run(tmp_path, add=tmp_path / "reviewed.csv")
