import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from midas.prompt.template import Examples, Prompt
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
    assert prompt.request(row(input=input, context=context)) == [
        {"role": "user", "content": content}
    ]


@seeded
@given(data, data, st.sampled_from(["Do it.\n\n{input}", "{examples}\n\n{input}"]))
def test_braces_in_examples_are_text(asked, answered, template):
    messages = Prompt(template=template).request(row(input="THE ROW"), [row(1, asked, answered)])
    text = "".join(message["content"] for message in messages)
    assert asked in text and answered in text and text.count("THE ROW") == 1


@seeded
@given(data, st.sampled_from(["", "Be kind."]))
def test_no_rewrite_loses_a_variable_a_kept_passage_or_a_rule(text, system):
    prompt = Prompt(
        system=system,
        template="Never refund.\n\n{{ body }} from {name}",
        variables={"{{ body }}": "body", "{name}": "name"},
        keep=("Never refund.",),
        rules=("No dates.",),
    )
    revised = prompt.revised(prompt.draft.but(wording=text))
    sent = revised.request(row(variables={"body": "THE BODY", "name": "THE NAME"}))
    whole = "".join(message["content"] for message in sent)
    assert all(
        whole.count(each) == 1 for each in ("THE BODY", "THE NAME", "Never refund.", "No dates.")
    )
    assert sent[-1]["role"] == "user"


def test_rules_join_the_system_message_and_leave_the_question_as_it_is():
    prompt = Prompt(
        system="Help.", template="Q: {input}", rules=("A.",), guidance=("Quote {input}.",)
    )
    assert prompt.request(row(input="x")) == [
        {"role": "system", "content": "Help.\n\nHouse rules:\n1. A.\n2. Quote input."},
        {"role": "user", "content": "Q: x"},
    ]


def test_a_rewrite_without_role_lines_keeps_the_users_roles():
    prompt = Prompt(system="Help.", template="Q: {input}")
    revised = prompt.revised(prompt.draft.but(wording="Be brief.\n\nText: {input}"))
    assert (revised.system, revised.template) == ("Be brief.", "Text: {input}")


def test_a_rows_earlier_turns_come_between_the_examples_and_its_question():
    history = ({"role": "system", "content": "Mine."}, {"role": "user", "content": "Hi"})
    sent = Prompt(system="Help.", template="{input}").request(
        row(input="Q", history=history), SHOWN[:1]
    )
    assert [each["content"] for each in sent] == [
        "Help.\n\nMine.",
        "first in",
        "first out",
        "Hi",
        "Q",
    ]


def test_examples_are_earlier_turns_after_the_instruction():
    prompt = Prompt(template="Be brief.\n\nText: {input}", examples=TWO, answer_tag="a")
    assert [tuple(message.values()) for message in prompt.request(row(input="mine"), SHOWN)] == [
        ("system", "Be brief."),
        ("user", "Text: first in"),
        ("assistant", "<a>first out</a>"),
        ("user", "Text: second in"),
        ("assistant", "<a>second out</a>"),
        ("user", "Text: mine"),
    ]


def test_examples_fill_their_placeholder_where_there_is_one():
    (message,) = Prompt(template="{input}\n{examples}").request(row(input="mine"), SHOWN[:1])
    assert message["content"] == "mine\nInput: first in\nOutput: first out"


def test_only_the_examples_inputs_are_cut():
    prompt = Prompt(template="{input}", examples=Examples(mode="fixed", k=1, input_tokens=10))
    long = "word " * 100
    example, answer, question = prompt.request(row(input=long), [row(1, long, long)])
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
    changes += [{"rules": ["a"]}, {"keep": ["b"]}, {"examples": TWO.but(pool="earlier")}]
    ids = {Prompt(**{"template": "{input}"} | change).id for change in changes}
    assert prompt.id in ids and len(ids) == len(changes)


@pytest.mark.parametrize(
    "spelling", ["{body}", "{{ body }}", "{{Body}}", "{input}", "INSERT_INPUT_HERE"]
)
def test_a_respelled_variable_is_filled_where_it_stands(spelling):
    prompt = Prompt(template="Q: {{body}}", variables={"{{body}}": "body"})
    revised = prompt.revised(prompt.draft.but(wording=f"Read the {spelling}: <q>{spelling}</q>"))
    assert revised.template == "Read the body: <q>{{body}}</q>"


def test_two_spellings_of_a_variable_both_stay():
    prompt = Prompt(template="{a} {{a}} {{a}}", variables={"{a}": "a", "{{a}}": "a"})
    revised = prompt.revised(prompt.draft.but(wording="Say {a} {{a}} {{a}}"))
    assert revised.template == "Say {a} {{a}} {{a}}"


@pytest.mark.parametrize(
    "text",
    [
        "New.\n\n[user]\nQ: a\n\n[assistant]\nA\n\n[user]\nQ: {input}",
        "[System] New.\n**[User]**\nQ: a\n[assistant]: A\n[USER]\r\nQ: {input}",
        "[system]\nNew.\n\n[user]\nQ: a\n\n[assistant]\nA",
        "[system]\nNew.\n[user]\nQ: a\n[assistant]\nA\n[user]\nQ: {input}\n[assistant]\nB",
        "New.\n\nQ: {input}",
    ],
)
def test_a_rewrite_that_mangles_role_lines_keeps_the_turns(text):
    def turns(system):
        said = [("system", system), ("user", "Q: a"), ("assistant", "A"), ("user", "Q: {input}")]
        return tuple({"role": role, "content": content} for role, content in said)

    prompt = Prompt(messages=turns("Old."))
    assert prompt.revised(prompt.draft.but(wording=text)).messages == turns("New.")


def test_a_dropped_request_for_the_tag_returns_to_the_question_not_to_a_begun_answer():
    begun = {"role": "assistant", "content": "Well,"}
    prompt = Prompt(
        messages=({"role": "user", "content": "In <a>: {input}"}, begun), answer_tag="a"
    )
    revised = prompt.revised(prompt.draft.but(wording="[user]\n{input}\n\n[assistant]\nWell,"))
    assert "<a>" in revised.template and revised.messages[-1] == begun


def test_a_built_in_variable_that_nothing_fills_is_left_out():
    prompt = Prompt(template="{a} {b}", variables={"{a}": "a", "{b}": "b"})
    assert (
        prompt.revised(prompt.draft.but(wording="Go. {a} {b}{input}{context}")).text
        == "Go. {a} {b}"
    )
