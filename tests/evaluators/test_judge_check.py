import asyncio

from midas.agents.messages import Judgement
from midas.evaluators.judge_check import CONTROL_ROWS, check_judge
from midas.style.policy import Policy
from midas.text import words
from tests.provider import tickets
from tests.scripted import row

ROWS = [row(number, **record) for number, record in enumerate(tickets(12))]


def check(score):
    asked = []

    async def judge(request):
        asked.append(request)
        given = score(request.output, request.row.reference)
        return None if given is None else Judgement(score=given, explanation="")

    return asyncio.run(check_judge(judge, ROWS, Policy.found_in(ROWS))), asked


def test_a_sharp_judge_passes():
    result, asked = check(lambda output, reference: 100 * (output == reference))
    assert (result.blind, result.weak_on) == (False, ())
    assert (result.reference, result.unrelated) == (100, 0)
    assert len(asked) == 4 * CONTROL_ROWS


def test_a_judge_that_likes_everything_is_blind_and_asked_no_more():
    result, asked = check(lambda *_: 100)
    assert result.blind and len(asked) == 2 * CONTROL_ROWS
    assert "unrelated" in result.fault


def test_a_judge_that_gives_no_scores_is_blind():
    result, _ = check(lambda *_: None)
    assert result.blind and "no readable scores" in result.fault


def test_a_judge_of_recall_alone_is_weak_on_both_finer_controls():
    result, _ = check(
        lambda output, reference: 100 * (set(words(reference)[1:]) <= set(words(output)))
    )
    assert (result.blind, result.weak_on) == (False, ("invented_fact", "broken_format"))
