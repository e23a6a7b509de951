import asyncio
import random
import re

import pytest

from midas.agents.messages import Judgement
from midas.evaluators.rule_check import MOST_CALLS, check_judge_by_rules
from midas.rows import Row

THINGS = ("printer", "router", "laptop", "badge", "phone", "screen", "mouse")
ROWS = [Row(id=number, input=f"The {thing} is broken.") for number, thing in enumerate(THINGS)]
GUIDE = '# Style\n1. Start with "Re:".\n2. Be polite.'


def model(request):
    text = re.search("<text>(.*?)</text>", request)[1]
    if "breaks this rule" in request:
        return f"<text>{text}, you fool</text>"
    return f"<text>Re: {text.removeprefix('Re: ')}</text>"


def keeps_the_rules(output, _):
    return 100 * (output.startswith("Re:") and "fool" not in output)


def sharp(output, row):
    return 0.6 * keeps_the_rules(output, row) + 40 * (THINGS[row.id] in output)


def check(score, guide=GUIDE, model=model, form="Re: {}"):
    calls = []

    async def judge(request):
        calls.append(request.output)
        given = score(request.output, request.row)
        return None if given is None else Judgement(score=given, explanation="")

    async def write(request):
        calls.append(request)
        return model(request)

    outputs = [(row, form.format(thing)) for row, thing in zip(ROWS, THINGS, strict=True)]
    result = asyncio.run(check_judge_by_rules(judge, outputs, guide, write))
    assert len(calls) <= MOST_CALLS
    return result, calls


def test_a_sharp_judge_passes_on_rules_broken_by_code_and_by_the_model():
    result, calls = check(sharp)
    assert (result.blind, result.weak_on) == (False, ())
    assert (result.reference, result.broken_rule, result.unrelated) == (100, 40, 60)
    assert "printer" in calls and "Re: router, you fool" in calls


def test_a_sharp_judge_passes_when_the_first_outputs_break_the_rules():
    assert not check(sharp, form="{}")[0].blind


@pytest.mark.parametrize(
    "score",
    [
        lambda output, row: 90,
        lambda output, row: 100 * (THINGS[row.id] in output),
        lambda output, row: 100 * output.startswith("Re:"),
        lambda output, row: 100 - len(output),
    ],
    ids=["likes all", "reads only content", "knows one rule", "likes short texts"],
)
def test_a_judge_that_misses_the_rules_is_blind(score):
    result, _ = check(score)
    assert result.blind and "keeps the rules" in result.fault


def test_a_judge_that_guesses_seldom_passes():
    dice = random.Random(0)
    assert sum(not check(lambda *_: dice.uniform(0, 100))[0].blind for _ in range(100)) <= 15


def test_no_scores_and_no_outputs_prove_nothing():
    for result, _ in (check(lambda *_: None), check(sharp, form=" ")):
        assert result.blind and "no readable scores" in result.fault


def test_a_judge_that_ignores_the_input_is_weak_on_that():
    assert check(keeps_the_rules)[0].weaknesses == ["an output that belongs to another input"]


@pytest.mark.parametrize("reply", [lambda _: None, lambda _: "No.", lambda _: "<text></text>"])
def test_without_a_rewrite_code_breaks_another_rule_or_else_the_format(reply):
    assert check(sharp, model=reply)[0].broken_rule == 40
    result, _ = check(sharp, guide="Be polite.", model=reply)
    assert (result.blind, result.broken_rule, result.weak_on) == (False, None, ("broken_rule",))
    assert check(lambda *_: 90, guide="Be polite.", model=reply)[0].blind
