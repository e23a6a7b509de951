import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from midas.prompt.template import Examples, Prompt, with_placeholders
from tests.scripted import row

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
BRACES = ["{", "}", "{}", "{0}", "{name}", "{input", "{Input}", "{input!r}", "\\1", "%s", "\n", "a"]
PLACEHOLDERS = ["{input}", "{context}", "{examples}"]
wording = (
    st.lists(st.sampled_from(BRACES), max_size=8)
    .map("".join)
    .filter(lambda text: "{input}" not in text)
)
data = st.lists(st.sampled_from(BRACES + PLACEHOLDERS), max_size=8).map("".join)
TWO = Examples(mode="fixed", k=2)
SHOWN = [row(1, "first in", "first out"), row(2, "second in", "second out")]


@seeded
@given(wording, wording, wording, data, data)
def test_every_other_brace_is_text(start, middle, end, input, context):
    prompt = Prompt(template=f"{start} {{context}} {middle} {{input}} {end}")
    content = f"{start} {context} {middle} {input} {end}"
    assert prompt.messages(input, context, []) == [{"role": "user", "content": content}]


@seeded
@given(data, data, st.sampled_from(["Do it.\n\n{input}", "{examples}\n\n{input}"]))
def test_braces_in_examples_are_text(asked, answered, template):
    messages = Prompt(template=template).messages("THE ROW", "", [row(1, asked, answered)])
    text = "".join(message["content"] for message in messages)
    assert asked in text and answered in text and text.count("THE ROW") == 1


@seeded
@given(data, st.booleans())
def test_any_text_becomes_a_template_with_just_the_placeholders_that_the_data_needs(text, context):
    template = with_placeholders(text, context=context)
    assert "{input}" in template and ("{context}" in template) == context
    assert with_placeholders(template, context=context) == template


def test_examples_are_earlier_turns_after_the_instruction():
    prompt = Prompt(template="Be brief.\n\nText: {input}", examples=TWO, answer_tag="a")
    assert [tuple(message.values()) for message in prompt.messages("mine", "", SHOWN)] == [
        ("system", "Be brief."),
        ("user", "Text: first in"),
        ("assistant", "<a>first out</a>"),
        ("user", "Text: second in"),
        ("assistant", "<a>second out</a>"),
        ("user", "Text: mine"),
    ]


def test_examples_fill_their_placeholder_where_there_is_one():
    (message,) = Prompt(template="{input}\n{examples}").messages("mine", "", SHOWN[:1])
    assert message["content"] == "mine\nInput: first in\nOutput: first out"


def test_only_the_examples_inputs_are_cut():
    prompt = Prompt(template="{input}", examples=Examples(mode="fixed", k=1, input_tokens=10))
    long = "word " * 100
    example, answer, question = prompt.messages(long, "", [row(1, long, long)])
    assert len(example["content"]) < 50
    assert answer["content"] == question["content"] == long


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Because so. <answer> B </answer> Done.", "B"),
        ("<answer>A</answer> No, wait: <ANSWER>B</ANSWER>", "B"),
        ("<answer>B</answer> It is in <answer> tags.", "B"),
        ("I think <answer>B", "B"),
        ("B", "B"),
        ("<answer></answer>", ""),
    ],
)
def test_the_answer_is_what_its_tag_holds_or_else_the_whole_reply(reply, answer):
    assert Prompt(template="{input}", answer_tag="answer").answer_in(reply) == answer


def test_each_change_gives_another_id():
    prompt = Prompt(template="{input}")
    changes = [{}, {"template": "a"}, {"system": "a"}, {"examples": TWO}, {"answer_tag": "a"}]
    assert len({prompt.id, *(prompt.but(**change).id for change in changes)}) == len(changes)
