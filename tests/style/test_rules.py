import pytest

from midas.style.rules import read_rule

FORM = 'Use exactly this form: "Area: <Area>, Level: <Level>".'
HEADINGS = 'Use these headings in this order, each on its own line: "A", "B".'
SOME_HEADINGS = 'Use at least 2 of these headings, each on its own line: "A", "B", "C".'
KEYS = 'Write only a JSON object with the keys "a".'
FLAGS = 'Make the value of "a.b" an object with the keys "x", "y", each true or false.'
ITEMS = 'Make the value of "a" a list of objects with the keys "x".'
TAGS = 'Make the value of "a" a list, chosen from: "x", "y".'
GERMAN = "Der Drucker ist nicht mit dem Netz verbunden."
ENGLISH = "The printer is not on the network."


@pytest.mark.parametrize(
    ("sentence", "good", "bad", "feedback"),
    [
        ('Start with "Re:".', " Re: hi", "Hi", 'starts with "Hi"; start with "Re:"'),
        ("End with a full stop.", 'He said "no."', "No", "does not end with a full stop"),
        ("Do not end with a full stop.", "好", "好。", "ends with a full stop; leave it off"),
        ("Write 2 to 3 words.", "a b", "a b c d", "has 4 words; write 2 to 3"),
        ("Write 1 line.", "a\n", "a\nb", "has 2 lines; write 1"),
        ("Write 2 sentences.", "好。是。", "好。", "has 1 sentence; write 2"),
        ("Write everything in lower case.", "42", "Hi", "is not all in lower case"),
        ("Write it as a question.", "好吗？", "Why", "is not a question; end with a question mark"),
        ("Write in English.", "Drucker", GERMAN, "is in German; write in English"),
        ("Write in the language of the input.", GERMAN, ENGLISH, "is in English; write in German"),
        (FORM, "Area: a, Level: 1", "Area: a", 'lacks ", Level: " after <Area>'),
        (FORM, "Area: a, Level: 1", "Area: <Area>, Level: 1", "leaves <Area> unfilled"),
        ('Set L to one of: "a".', "K: b, L: a.", "L: a b", 'has "a b"; use one of "a"'),
        ('Set L to one of: "a".', '{"L": "a"}', "a", 'has no value; use one of "a"'),
        ('Set part 2 to one of: "b".', "[a] b | c", "[b] a", 'has "a"; use one of "b"'),
        ('Answer with one of: "no".', "no.", "no\nway", 'has "no\\nway"; use one of "no"'),
        ("Fill L with 1 word.", "L: a, K: b c", "L: a b", "has 2 words; write 1 word"),
        (KEYS, '{"a": 1}', '{"b": 1}', 'lacks the keys "a"'),
        (KEYS, '{"a": 1}', '```json\n{"a": 1}\n```', "is not just a JSON object"),
        (
            FLAGS,
            '{"a": {"b": {"x": true, "y": false}}}',
            '{"a": {"b": {"x": true}}}',
            'lacks the keys "y"',
        ),
        (
            FLAGS,
            '{"a": {"b": {"x": true, "y": false}}}',
            '{"a": {"b": {"x": 1, "y": true}}}',
            'has another kind of value under "x"; make each true or false',
        ),
        (ITEMS, '{"a": []}', '{"a": [{"x": 1}, {}]}', 'lacks the keys "x"'),
        (TAGS, '{"a": ["y"]}', '{"a": ["x", "z"]}', 'has z; choose from "x", "y"'),
        (
            'Make the value of "a" true or false.',
            '{"a": false}',
            '{"a": "true"}',
            'is "true"; make it true or false',
        ),
        ('Make the value of "a" a number.', '{"a": 1.5}', "1.5", "has no value; make it a number"),
        (
            'Make the value of "a" a number, chosen from: 1, 2.',
            '{"a": 1}',
            '{"a": 3}',
            "has 3; choose from 1, 2",
        ),
        (
            'Set a.b to one of: "x".',
            '{"a": {"b": "x"}}',
            '{"a": {"b": "x\\ny"}}',
            'has "x\\ny"; use one of "x"',
        ),
        (HEADINGS, "A\nx\nB\ny", "A\nx", 'lacks the headings "B"'),
        (HEADINGS, "A\nx\nB\ny", "B\nx\nA\ny", 'has "B" before "A"; swap them'),
        (SOME_HEADINGS, "C\nA", "A\nx", 'has 1 of the headings; add some of "B", "C"'),
        ("Include a numbered list.", "x\n2) a", "- a", "lacks a numbered list"),
        (
            "Write only a numbered list.",
            "1. a\n2. b",
            "Steps\n1. a",
            'has the line "Steps"; write only a numbered list',
        ),
    ],
)
def test_a_rule_passes_good_output_and_explains_bad(sentence, good, bad, feedback):
    rule = read_rule(sentence)
    assert rule.written == sentence
    assert rule.violation(good, GERMAN) is None
    assert rule.violation(bad, GERMAN) == feedback


@pytest.mark.parametrize(
    "sentence",
    ["Be brief.", "Write in plain words.", "Make the key points a list.", r'Start with "\q".'],
)
def test_other_sentences_are_no_measured_rule(sentence):
    assert read_rule(sentence) is None
