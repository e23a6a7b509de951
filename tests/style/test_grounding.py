import json

import pytest

from midas.style.controls import break_format, break_rule
from midas.style.grounding import contradicted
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
        "Never use more than 3 words.",
        "Write about 60 words.",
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
        'Write "REDACTED" in place of any card number.',
        'Use "unknown" for a missing name.',
        'Never use the word "I".',
        "Keep it to 80 characters.",
        "Limit the subject to 200 characters.",
        "The subject must fit in 200 characters.",
        "200 characters at most.",
        "Never go over 80 characters.",
        "Do not use more than 1,000 chars.",
        "Summarise this 500-word ticket.",
        "Keep product names in French.",
        "Do not copy the JSON of the ticket.",
        "Bullets are not allowed.",
        "Capture the main problem faithfully.",
        "",
    ],
)
def test_true_conditional_and_uncheckable_rules_stand(subjects, rule):
    assert not contradicted(rule, subjects)


@pytest.mark.parametrize(
    ("rule", "refuted"),
    [
        ("Do not write anything outside the JSON.", False),
        ("Return JSON and nothing else.", False),
        ("No comments in JSON.", False),
        ("Never wrap the JSON in a code block.", False),
        ("Do not use JSON.", True),
        ("Never reply in JSON.", True),
    ],
)
def test_a_negation_counts_only_for_what_it_is_about(table, rule, refuted):
    assert contradicted(rule, table(lambda w: json.dumps({"title": w.phrase()}))) == refuted


def test_a_size_is_about_the_field_that_it_names(table):
    rows = table(lambda w: json.dumps({"area": "net", "note": w.phrase()}))
    assert not contradicted("Keep the area under 3 words.", rows)
    assert contradicted("Keep the note under 3 words.", rows)


@pytest.mark.parametrize(
    ("rule", "broken"),
    [
        ('Start with "Subject:".', "Printer is down"),
        ('Never use the word "sorry".', "sorry Subject: Printer is down"),
        ("Use at most 5 words.", " ".join(["Subject: Printer is down"] * 3)),
        ("Do not end with a period.", "Subject: Printer is down."),
        ("No bullet points.", "- Subject: Printer is down"),
        ("Use at most 2 words.", None),
        ("Be polite.", None),
    ],
)
def test_code_breaks_a_rule_that_it_can_check_and_the_output_keeps(rule, broken):
    assert break_rule(rule, "Subject: Printer is down", "") == broken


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
