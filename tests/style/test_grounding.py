import pytest

from midas.style.grounding import break_format, contradicted
from midas.style.policy import Policy
from midas.style.profile import measure
from midas.text import words


@pytest.fixture
def subjects(table):
    return table(lambda w: f"Subject: {w.phrase()}", languages=("English", "German"))


@pytest.mark.parametrize(
    "rule",
    [
        'Start with "Title:".',
        "Always begin the summary with 'Summary:' followed by the topic.",
        "End every output with “Thank you”.",
        'Include the phrase "ticket closed".',
        'Do not start with "Subject:".',
        "Use bullet points.",
        "Write at least 30 words.",
        "Keep it under 3 words.",
        "The summary should be 2-3 sentences long.",
        "Write three short sentences.",
        "Always write in French.",
        "Never answer in the same language as the ticket.",
        "Return valid JSON.",
        "Phrase it as a question.",
        "End with a period.",
        'Start with "Subject:" and use bullet points.',
    ],
)
def test_the_references_refute(subjects, rule):
    assert contradicted(rule, subjects)


@pytest.mark.parametrize(
    "rule",
    [
        'Begin with "Subject: <short title>".',
        'Start with "Subject:" or "Betreff:".',
        'Start with "Subject:" and do not end with a period.',
        'Use "Subject:" rather than "Title:".',
        'Never use the word "unfortunately".',
        "Don't use bullet points or the customer's name.",
        "Write no more than 12 words.",
        "Do not exceed 15 words.",
        "Use about 8 words, without bullets.",
        "Write a single line.",
        "Write in the same language as the input.",
        "Write in English or German.",
        "If the ticket is urgent, start with 'URGENT'.",
        'Use product names, such as "Dell XPS".',
        "Use one word for each tag.",
        "Capture the main problem faithfully.",
        "",
    ],
)
def test_true_conditional_and_uncheckable_rules_stand(subjects, rule):
    assert not contradicted(rule, subjects)


def test_no_rows_refute_nothing():
    assert not contradicted("Use bullet points.", [])


@pytest.mark.parametrize(
    "style",
    [
        lambda w: f"Subject: {w.phrase()}",
        lambda w: f"Area: {w.pick('net', 'web')}, Note: {w.phrase()}",
        lambda w: f"Why {w.phrase()}?",
        lambda w: f"## Problem\n{w.phrase()}\n## Fix\n{w.phrase()}",
        lambda w: f"主题：{w.chinese()}。",
    ],
)
def test_a_broken_format_keeps_the_content_and_breaks_the_rules(table, style):
    rows = table(style)
    policy, reference = Policy(measured=measure(rows)), rows[0].reference
    broken = break_format(reference, policy.measured)
    assert set(words(reference)) - set(words(broken)) <= {"subject", "主", "题"}
    assert policy.score(broken, rows[0].input) < policy.score(reference, rows[0].input)
