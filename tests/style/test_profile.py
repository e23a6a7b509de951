import json

import pytest

from midas.rows import Row
from midas.style.counting import pairs_of
from midas.style.policy import Policy
from midas.style.profile import measure

AREAS = ("billing", "network", "login")

STYLES = {
    "prefix": (
        lambda w: f"Subject: {w.phrase()}",
        ['Start with "Subject:".', "Do not end with a full stop.", "Write 1 line."],
    ),
    "fields": (
        lambda w: f"Area: {w.pick(*AREAS)}, Note: {w.phrase()}",
        ['Use exactly this form: "Area: <Area>, Note: <Note>".', "Fill Note with 5 to 9 words."],
    ),
    "fields on lines": (
        lambda w: f"**Problem:** {w.phrase()}.\n\n**Area:** {w.pick(*AREAS)}",
        ['Use exactly these lines: "**Problem:** <Problem>", "**Area:** <Area>".'],
    ),
    "pairs": (
        lambda w: f"area={w.pick(*AREAS)} level={w.pick(1, 2)}",
        ['Use exactly this form: "area=<area> level=<level>".'],
    ),
    "separators": (
        lambda w: f"[P{w.pick(1, 2, 3)}] {w.pick(*AREAS)} | {w.phrase()}",
        ['Use exactly this form: "[<part 1>] <part 2> | <part 3>".'],
    ),
    "json": (
        lambda w: json.dumps({"area": w.pick(*AREAS), "title": w.phrase()}),
        ['Write only a JSON object with the keys "area", "title".'],
    ),
    "nested json": (
        lambda w: json.dumps(
            {
                "flags": {"urgent": w.pick(True, False), "paid": w.pick(True, False)},
                "ticket": {"note": w.phrase(), "stars": w.pick(1, 2, 10), "sum": w.random.random()},
                "areas": w.random.sample(AREAS, w.pick(0, 1, 2)),
                "steps": [{"do": w.phrase()} for _ in range(w.pick(0, 2))],
            }
        ),
        [
            'Write only a JSON object with the keys "flags", "ticket", "areas", "steps".',
            'Make the value of "flags" an object with the keys "urgent", "paid", '
            "each true or false.",
            'Make the value of "ticket" an object with the keys "note", "stars", "sum".',
            "Fill ticket.note with 5 to 9 words.",
            'Make the value of "ticket.stars" a number, chosen from: 1, 2, 10.',
            'Make the value of "ticket.sum" a number.',
            'Make the value of "areas" a list, chosen from: "billing", "login", "network".',
            'Make the value of "steps" a list of objects with the keys "do".',
        ],
    ),
    "fenced json": (
        lambda w: f"```json\n{json.dumps({'title': w.phrase()})}\n```",
        ['Write only a JSON object in a code block with the keys "title".'],
    ),
    "headings": (
        lambda w: f"## Problem\n{w.phrase()}\n\n## Fix\n1. {w.phrase()}\n2. {w.phrase()}",
        [
            'Use these headings in this order, each on its own line: "## Problem", "## Fix".',
            "Include a numbered list.",
        ],
    ),
    "bullets": (
        lambda w: "\n".join(f"- {w.phrase()}" for _ in range(3)),
        ['Write only a list whose lines start with "-".', "Write 3 lines."],
    ),
    "question": (
        lambda w: f"{w.pick('Why', 'Why', 'Why', 'How')} {w.phrase()}?",
        ['Write it as a question, usually starting with "Why", "How".', "Write 1 sentence."],
    ),
    "sign-off": (lambda w: f"{w.phrase()}.\n-- The desk", ['End with "-- The desk".']),
    "capitals": (lambda w: w.phrase().upper(), ["Write everything in capital letters."]),
    "chinese prefix": (
        lambda w: f"主题：{w.chinese()}。",
        ['Start with "主题：".', 'End with "。".', "Write in Chinese."],
    ),
    "chinese fields": (
        lambda w: f"类型：{w.pick('故障', '咨询')}，摘要：{w.chinese()}",
        ['Use exactly this form: "类型：<类型>，摘要：<摘要>".'],
    ),
    "chinese question": (
        lambda w: f"{w.pick('如何', '如何', '如何', '为何')}{w.chinese()}？",
        ['Write it as a question, usually starting with "如何", "为何".'],
    ),
}


def by_name(rows):
    return {rule.name: rule for rule in measure(rows)}


@pytest.mark.parametrize(("style", "expected"), STYLES.values(), ids=STYLES)
def test_recovers_a_style_and_it_holds_on_other_rows(table, style, expected):
    policy = Policy(measured=measure(table(style)))
    assert set(expected) <= {rule.written for rule in policy.measured}
    tallies = [rule.tally(pairs_of(table(style, seed=1))) for rule in policy.measured]
    assert all(kept >= 0.9 * total for kept, total in tallies)
    assert Policy.from_markdown(policy.to_markdown()) == policy


@pytest.mark.parametrize("name", ["fields", "separators", "json", "headings", "bullets"])
def test_a_layout_is_not_repeated_as_a_prefix(table, name):
    assert "prefix" not in by_name(table(STYLES[name][0]))


@pytest.mark.parametrize("size", [12, 3000])
def test_works_on_few_rows_and_many(table, size):
    assert by_name(table(STYLES["prefix"][0], size))["prefix"].prefix == "Subject:"


def test_a_closed_field_lists_its_values_commonest_first(table):
    rows = table(lambda w: f"Level: {w.pick('low', 'low', 'low', 'high')}, Note: {w.phrase()}", 400)
    level = by_name(rows)["field Level"]
    assert level.values == ("low", "high")
    assert level.shares == pytest.approx((0.75, 0.25), abs=0.05)


def test_a_field_with_a_long_tail_stays_open(table):
    rows = table(lambda w: f"Area: net, Tag: {w.pick('bug', f'tag{w.random.randrange(999)}')}")
    tag = by_name(rows)["field Tag"]
    assert tag.examples[0] == "bug"
    assert tag.violation("Area: net, Tag: unseen", "") is None


@pytest.mark.parametrize("greetings", [("Hello,",), ("Hello",), ("Hello,", "Hi!")])
@pytest.mark.parametrize(
    "form", [lambda text: json.dumps({"text": text}), lambda text: f"Area: net\ntext: {text}"]
)
def test_a_value_of_several_lines_is_no_choice_of_its_first(table, form, greetings):
    rules = by_name(table(lambda w: form(f"{w.pick(*greetings)}\n\n{w.phrase()}")))
    assert (rules["field text"].kind, rules["field text"].high) == ("open field", 10)


def test_a_choice_that_text_follows_is_still_one(table):
    rules = by_name(table(lambda w: f"Area: {w.pick(*AREAS)}\n{w.phrase()}"))
    assert set(rules["field Area"].values) == set(AREAS)


def test_a_bare_label_needs_one_rule(table):
    (rule,) = measure(table(lambda w: w.pick(*AREAS)))
    assert set(rule.values) == set(AREAS)


def test_optional_headings_keep_their_order(table):
    headings = ("HISTORY", "EXAM", "RESULTS", "PLAN")

    def note(w):
        skipped = w.pick(*headings)
        return "\n".join(f"{title}\n{w.phrase()}." for title in headings if title != skipped)

    rule = by_name(table(note))["headings"]
    assert (rule.headings, rule.at_least, rule.ordered) == (headings, 3, True)


@pytest.mark.parametrize(
    ("style", "text"),
    [
        (lambda w: w.phrase(), "Write in the language of the input."),
        (lambda w: w.english(), "Write in English."),
    ],
)
def test_tells_the_two_language_conventions_apart(table, style, text):
    assert by_name(table(style, languages=("English", "German")))["language"].text == text


def test_few_rows_in_one_language_do_not_rule_out_another(table):
    assert by_name(table(lambda w: w.phrase(), size=12))["language"].language == ""


def test_unspaced_text_is_measured_in_characters(table):
    assert by_name(table(lambda w: w.chinese()))["length"].unit == "characters"


def test_support_counts_the_exceptions(table):
    rows = table(STYLES["prefix"][0], 95) + table(lambda w: w.phrase(), 5)
    assert by_name(rows)["prefix"].support == 0.95


def test_a_mere_majority_is_no_rule(table):
    assert "prefix" not in by_name(table(lambda w: w.pick("Re: ", "Re: ", "") + w.phrase()))


def test_too_few_references_give_no_rules(table):
    blank = [Row(id=0, input="a"), Row(id=1, input="b", references=(" ",))] * 5
    assert measure(table(STYLES["prefix"][0], 4) + blank) == ()
