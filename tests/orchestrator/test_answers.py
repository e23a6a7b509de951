"""Structured answers, few labels and none."""

import json
import re

import pytest

from midas import InputError
from tests.provider import SECRET_RULE, tickets
from tests.scripted import Models


def test_json_answers_are_scored_by_field_and_the_critic_hears_which_fail(tmp_path):
    rows = [
        row | {"thing": row["reference"].split()[1], "site": row["reference"].split()[-1]}
        for row in tickets(80)
    ]

    def reply(seen):
        if seen.role != "generator":
            return None
        thing, site = re.findall(r"the (\w+) .* site (\w+)", seen.text)[-1]
        return json.dumps({"site": site if SECRET_RULE in seen.text else "north", "thing": thing})

    models, data = Models(reply), {"rows": rows, "reference": {"thing": "thing", "site": "site"}}
    result = models.run(tmp_path, data=data, strategy="race", objective="auto")
    seed, best = result.test.seed, result.test.best
    assert (result.objective, seed["fields.thing"], best["fields.site"]) == ("fields", 100, 100)
    assert seed["fields"] == pytest.approx((100 + seed["fields.site"]) / 2) and seed["fields"] < 80
    assert result.test.prompts["seed"].confusions["site"].count("west", "north")
    assert re.search(r"By field: site \d+, thing 100", models.texts("critic")[0])
    assert not models.texts("scorer")


@pytest.mark.parametrize("strategy", ["race", "midas", "crispo", "zera", "few-shot"])
def test_eight_rows_give_a_prompt_and_no_verdict(strategy, tmp_path):
    result = Models().run(tmp_path, data={"rows": tickets(8)}, strategy=strategy)
    assert result.finished and result.test is None and "no verdict" in result.summary
    assert "Subject:" in str(result.prompt.render("A case"))


def test_twenty_rows_get_a_verdict(tmp_path):
    result = Models().run(tmp_path, data={"rows": tickets(20)}, strategy="race")
    assert result.test.rows >= 5 and result.test.best["rouge1"] == 100


def judge_of_rules(seen):
    if seen.role == "scorer":
        output = re.search(r"<output>(.*?)</output>", seen.text, re.S)[1]
        score = 0 if not output.startswith("Subject:") else 50 + 50 * (len(output.split()) > 4)
        return "\n".join(
            f"{name}: {score}" for name in re.findall(r"^(.+): <number>", seen.text, re.M)
        )
    return None


@pytest.mark.parametrize("strategy", ["race", "midas", "crispo", "zero-shot"])
def test_without_references_the_verdict_rests_on_a_checked_judge(strategy, tmp_path):
    data = {"rows": [{"input": row["input"]} for row in tickets(40)]}
    settings = {"prompt": "Sum up.", "rules": ['Start with "Subject:".'], "objective": "auto"}
    result = Models(judge_of_rules).run(tmp_path, data=data, strategy=strategy, **settings)
    assert (result.objective, result.test.verdict, result.judge_check.blind) == (
        "judge",
        "better",
        False,
    )
    assert "rests on the judge alone" in result.summary and "rouge1" not in result.test.best


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"objective": "auto"}, "needs rules"),
        ({"rules": ["Be kind."]}, "'rouge1' needs references"),
    ],
)
def test_without_references_something_else_must_say_what_is_good(settings, said, tmp_path):
    with pytest.raises(InputError, match=said):
        Models().run(tmp_path, data={"rows": tickets(40), "reference": None}, **settings)
