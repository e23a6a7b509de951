import pytest

from midas.agents.replies import quote_prompt
from midas.prompt.template import Examples, Prompt
from midas.result import Candidate
from midas.strategies.guards import Guard, rewritten
from tests.scripted import row

PARENT = Prompt(template="Summarise.\n\n{input}")
CLOSING = "Please contact the service desk if this happens again."
ROWS = [row(n, f"Printer {n} is broken.", f"Printer fault. {CLOSING}") for n in range(10)] + [
    row(10, "Odile says that order 88213 never came to the east depot at all.", "Lost order."),
    row(11, "先週注文した新しいプリンターがまだ倉庫に届いていません", "未着"),
]


def repaired(text, parent=PARENT):
    return parent.revised(rewritten(Candidate(id="", prompt=parent, origin="seed"), text))


def fault(text, allowed=""):
    return Guard(ROWS).fault(text, allowed, ROWS)


@pytest.mark.parametrize(
    ("proposed", "template"),
    [
        ("Be brief.", "Be brief.\n\n{input}"),
        ("Be brief: {{ Input }}", "Be brief: {input}"),
        ("Be brief: <INSERT_INPUT_HERE>", "Be brief: {input}"),
        ("Read the {input} well.\n{input}", "Read the input well.\n{input}"),
        ("{examples}{context}Be brief. {input}", "Be brief. {input}"),
        ('Fill {"a": {b}} from {"text": {input}}', 'Fill {"a": {b}} from {"text": {input}}'),
    ],
)
def test_placeholders_are_repaired(proposed, template):
    assert repaired(proposed).template == template


def test_the_context_the_answer_tag_and_the_examples_are_kept():
    parent = Prompt(
        template="{context}\n{input}", answer_tag="answer", examples=Examples(mode="fixed", k=2)
    )
    prompt = repaired("Answer.\n{examples}\nQ: {input}", parent)
    assert prompt.template.startswith("Answer.\n{examples}\n{context}\n\nQ: {input}")
    assert "<answer>" in prompt.template and prompt.examples == parent.examples


def test_a_prompts_own_tags_survive_the_critic():
    parent = Prompt(template="Plan in <thinking></thinking>.\n\n{input}")
    prompt = repaired(f"Be brief. {quote_prompt(parent.template)}", parent)
    assert prompt.template == f"Be brief. {parent.template}"
    assert fault(prompt.template, parent.template) is None


def test_a_copied_example_costs_a_rule_only_that_sentence():
    sound = Guard(ROWS).sound_part
    assert (
        sound("Name the order. Such as order 88213. Be brief.", "", ROWS)
        == "Name the order. Be brief."
    )
    assert sound("Always ask Odile. Be brief.", "", ROWS) == ""


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("{input}", "no instruction"),
        ("Okay, the user wants a better prompt. Summarise.", "reasoning"),
        ("Summarise. Let me think about the rest", "reasoning"),
        ("<think>Shorter?</think> Summarise.", "reasoning"),
        ("Summarise. </Critique>", "reply tags"),
        ("Match the reference.", "refers to a reference"),
        ("Match the reference\n{input}", "refers to a reference"),
        ("Follow the reference's style.", "refers to a reference"),
        ("Write as the targets do.", "refers to a reference"),
        ("Stay close to the gold answer.", "refers to a reference"),
        ("Note when it never came to the east depot.", "copies"),
        ("Say who called, such as Odile.", "Odile"),
        ("Give the order, like 88213.", "88213"),
        ("例えば、新しいプリンターがまだ倉庫に届いていません", "copies"),
    ],
)
def test_an_unsound_prompt_is_rejected(text, reason):
    assert reason in fault(text)


@pytest.mark.parametrize(
    "text",
    [
        f'End with "{CLOSING}"',
        "Include the reference number and the target date.",
        "Give the target price, for the target audience.",
        'Start with "Printer" and use at most 10 words.',
        "Waiting times matter. Say if the customer needs to restart.",
        "一文で要約してください。",
    ],
)
def test_a_sound_prompt_is_let_through(text):
    assert fault(f"{text}\n\n{{input}}") is None


def test_what_the_users_own_prompt_says_is_no_fault():
    assert fault("List the references. Ask Odile.", "List the references for Odile.") is None


def test_a_quoted_word_that_only_opens_sentences_is_a_cue_and_no_name():
    rows = [*ROWS, row(12, "Whose key is this? Ask Brandt.", "Key.")]
    rule = 'When it starts with "Whose", write Key. Examples: "Whose pass is it?" -> Key.'
    assert Guard(rows).sound_part(rule, "", rows) == rule
    assert Guard(rows).sound_part('When it says "Brandt", write Key.', "", rows) == ""
    assert Guard(rows).sound_part('When it says "88213", write Lost.', "", rows) == ""


def test_only_the_example_that_copies_is_dropped_and_whole():
    rule = 'Be brief. Examples: "It hums." -> Hum; "Late! Tell Odile." -> Late; "Hot?" -> Heat.'
    kept = 'Be brief. Examples: "It hums." -> Hum; "Hot?" -> Heat.'
    assert Guard(ROWS).sound_part(rule, "", ROWS) == kept


@pytest.mark.parametrize(("sharers", "is_stock"), [(1, False), (2, True)])
def test_a_phrase_that_references_share_is_the_houses_own(sharers, is_stock):
    phrase = "Where can I get spare parts for"
    rows = [row(n, f"Item {n}.", f"{phrase} it?" if n < sharers else "No.") for n in range(300)]
    assert (Guard(rows).fault(f'Write "{phrase}".', "", rows) is None) == is_stock
