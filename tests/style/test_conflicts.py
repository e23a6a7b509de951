import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from midas.style.conflicts import conflicts
from midas.style.rules import read_rule

WORDS = "Write 5 to 40 words."
GERMAN = "Write in German."
PREFIX = 'Start with "Subject:".'
LIST = 'Write only a list whose lines start with "-".'
JSON = 'Write only a JSON object with the keys "title", "level".'
FENCED = "Write only a JSON object in a code block."
LEVEL = 'Set level to one of: "low", "high".'
TITLE = "Fill title with 8 to 20 words."
LABEL = 'Answer with one of: "bug", "billing".'
HEADINGS = 'Use these headings in this order, each on its own line: "Cause", "Fix".'
FORM = 'Use exactly this form: "Area: <Area>, Level: <Level>".'
ALL = [WORDS, GERMAN, PREFIX, LIST, JSON, LEVEL, TITLE, LABEL, HEADINGS, FORM]


def opposed(text, *sentences):
    return [rule.text for rule, _ in conflicts([read_rule(each) for each in sentences], text)]


def test_a_rule_comes_with_the_sentence_that_it_goes_against():
    rules = [read_rule(PREFIX), read_rule(GERMAN)]
    text = 'You write titles. Say "No. Sorry." to spam. Write in English.\n\n{input}'
    assert conflicts(rules, text) == [(rules[1], "Write in English.")]


@pytest.mark.parametrize(
    ("rule", "against", "alongside"),
    [
        (WORDS, "Use at most 20 characters.", "Use at most 80 characters."),
        (WORDS, "Write at least 100 words.", "Write at least 30 words."),
        (WORDS, "Keep it to 3 words.", "Summarise this 500-word article."),
        (
            "Write 5 to 60 words, usually about 25.",
            "Never exceed 15 words.",
            "Never exceed 50 words.",
        ),
        ("Write 90 to 200 words.", "Answer in one sentence.", "Use one sentence per topic."),
        ("Write 3 to 5 lines.", "Write a single sentence.", "Write 4 sentences."),
        ("Write 1 line.", "Use bullet points.", "No bullet points."),
        (GERMAN, "Always reply in English.", "The tickets are in English."),
        (GERMAN, "Translate it into French.", "Summarise the ticket, which is written in French."),
        (GERMAN, "Answer in the same language as the ticket.", "Answer in German or English."),
        (GERMAN, "- Language: English", "If the ticket is in English, answer in English."),
        (GERMAN, "Do not answer in German.", "Keep product names in English."),
        ("Write in the language of the input.", "Write in English.", "Use the same language."),
        (PREFIX, 'Start with "Title:".', 'Begin with "Subject: <topic>".'),
        (PREFIX, 'Never start with "Subject".', 'Start with "Re:" or "Subject:".'),
        (PREFIX, 'Do not use the word "subject".', 'Start each name with "Mr".'),
        (PREFIX, "Return valid JSON.", "Summarise the JSON below."),
        ('End with "-- The desk".', 'Sign off with "Best, Ann".', 'End with "The desk".'),
        ("End with a full stop.", "No trailing period.", 'End with "Thank you".'),
        ("Do not end with a full stop.", "End with a period.", "Phrase it as a question."),
        ("Write it as a question.", "End with a full stop.", "Write one question."),
        ("Write everything in lower case.", "Use title case.", "Do not write in all caps."),
        (LIST, "Be brief: no bullets.", "Do not write anything but bullets."),
        (LIST, "Do not use emojis, headings or bullet points.", "Use bullets that are not long."),
        (LIST, "Answer with a numbered list.", "Answer as a list."),
        (LIST, "Write one paragraph.", "Cover each paragraph."),
        (HEADINGS, "Do not use headings.", "Use short headings."),
        (HEADINGS, "Summarise it in two sentences.", "Write two sentences for each section."),
        (HEADINGS, HEADINGS.replace("Fix", "Plan"), HEADINGS),
        (FORM, 'Start with "Topic:".', 'Start with "Area:".'),
        (FORM, FORM.replace("Level:", "Rank:"), FORM.replace("<Level>", "<1-5>")),
        (JSON, "Do not use JSON.", "Do not write anything outside the JSON."),
        (JSON, "Return JSON with the keys subject and level.", 'Use the keys "level" and "title".'),
        (JSON, 'Reply like this:\n{"name": "…"}', 'Reply like this:\n{"title": "…",\n"level": 1}'),
        (JSON, "Give these fields:\n- title\n- rank", "Return JSON with the relevant fields."),
        (JSON, "Put the JSON in a code block.", "Never enclose it in ```json...```."),
        (FENCED, "Never enclose it in ```json...```, no newlines.", "Return JSON."),
        (LEVEL, '- "level" as one of `low`, `mid`, `high`', '- "level" as one of `high`, `low`'),
        (LEVEL, "The level must be P1, P2 or high.", "Set mood to one of: good, bad."),
        (TITLE, "Keep the title under 5 words.", "Keep the title under 12 words."),
        (LABEL, "Classify the ticket as spam or ham.", "Classify the ticket as Bug or Billing."),
        (LABEL, "Answer with bug, billing or other.", "Answer with care and precision."),
        (LABEL, "Pick one of these:\n- bug\n- sales", "Pick one of these:\n- bug\n- billing"),
        (LABEL, "Reply with one of: yes, no.", "Classify the following ticket:\n{input}"),
    ],
)
def test_a_rule_gives_way_only_to_words_that_cannot_be_kept_with_it(rule, against, alongside):
    assert len(opposed(against, rule)) == 1
    assert opposed(alongside, rule) == []


@pytest.mark.parametrize(
    "text",
    [
        'Write "REDACTED" in place of any card number.',
        "Do not write anything outside the JSON.",
        "Never go over 80 characters.",
        "Keep all fields short, and never add keys or comments.",
        "Choose one of bug / billing and output only that.",
        "Classify it as bug, billing, using lower case.",
        "Keep names as in the guest list.",
        "Do not use " + "the x, " * 100 + "or any other bullets",
        "You are a helpful assistant. Never promise a refund.",
        "You will receive a list of bullet points in English, as JSON.",
    ],
)
def test_words_that_oppose_nothing(text):
    assert [rule for rule in ALL if opposed(text, rule)] == []


def test_the_rules_on_a_keys_value_go_with_the_key():
    assert opposed("Return JSON with the keys title, rank.", JSON, LEVEL, TITLE) == [JSON, LEVEL]
    assert opposed("No JSON.", JSON, LEVEL, GERMAN) == [JSON, LEVEL]


def test_no_counted_rule_opposes_itself():
    assert [rule for rule in ALL if opposed(read_rule(rule).written, rule)] == []


PIECES = [
    "Use ",
    "no ",
    "not ",
    "one of",
    " 3 words",
    '"',
    "`",
    "‹一›",
    ":",
    "\n",
    ". ",
    "keys",
    "…",
]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_any_text_can_be_read(text):
    rules = [read_rule(each) for each in ALL]
    assert all(sentence in text for _, sentence in conflicts(rules, text))
