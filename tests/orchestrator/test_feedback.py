"""Reviewers' comments and corrections."""

import pytest

from midas import Config, InputError
from midas.orchestrator.setup import set_up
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


@pytest.fixture
def reviewed_run(tmp_path):
    """The settings that add one correction to a run on a table with several columns."""
    rows = [row | {"lang": "en", "other": f"Also {row['reference']}"} for row in tickets(41)]
    data = {"path": save(tmp_path / "rows.csv", rows[:40])}
    Models().run(tmp_path / "old", strategy="zero-shot", data=data)
    review = save(tmp_path / "review.csv", [rows[40] | {"output": "x", "correction": "Fixed"}])
    return {"data": data, "start_from": tmp_path / "old", "add": review}


def test_a_review_with_a_new_prompt_reads_the_columns_that_it_names(reviewed_run):
    setup = set_up(Config.parse(reviewed_run | {"prompt": "In {{lang}}: {input}"}))
    sent = [setup.seed.request(row)[0]["content"] for _, rows in setup.splits for row in rows]
    assert len(sent) == 41 and all(text.startswith("In en: Case") for text in sent)


def test_a_review_with_another_reference_reads_that_column(reviewed_run):
    data = reviewed_run["data"] | {"reference": "other"}
    setup = set_up(Config.parse(reviewed_run | {"data": data}))
    assert all(row.reference.startswith("Also") for row in setup.splits.test)


def test_corrections_last_through_later_reviews_and_are_never_left_behind_unsaid(
    reviewed_run, tmp_path
):
    Models().run(tmp_path / "second", strategy="zero-shot", **reviewed_run)
    later = reviewed_run | {"start_from": tmp_path / "second"}
    review = save(tmp_path / "next.csv", [{"input": "New", "output": "x", "correction": "Next"}])
    joined = set_up(Config.parse(later | {"add": review}))
    assert {"Fixed", "Next"} <= {row.reference for row in joined.splits.train}
    anew = set_up(Config.parse(later | {"add": None}))
    assert ["corrections" in " ".join(each.notes) for each in (joined, anew)] == [False, True]
