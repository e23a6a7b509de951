import pytest

from midas.agents.generator import Generator
from midas.agents.messages import Generate, Repair
from midas.prompt.pool import ExamplePool
from midas.prompt.template import Examples, Prompt
from tests.scripted import Calls, ask, cut_off, failure, row

PROMPT = Prompt(template="Summarise.\n\n{input}")


def generate(calls, prompt=PROMPT, given=None, examples=(), **options):
    request = Generate(prompt=prompt, row=given or row(), **options)
    return ask(
        Generator(calls, {"own": ExamplePool(examples)}, max_tokens=50, temperature=0), request
    )


def test_it_sends_the_filled_prompt_and_never_the_reference():
    calls = Calls(" A printer.\n")
    assert generate(calls).output == "A printer."
    assert calls.texts == ["Summarise.\n\nThe printer is broken."]
    assert (calls.made[0].temperature, calls.made[0].max_tokens) == (0, 50)


@pytest.mark.parametrize(
    ("reply", "unfinished"),
    [("<answer>B", True), ("Well, B", True), ("<answer>B</answer> because of", False)],
)
def test_a_reply_cut_off_after_its_answer_is_a_whole_output(reply, unfinished):
    generated = generate(Calls(cut_off(reply)), PROMPT.but(answer_tag="answer"))
    assert generated.cut_off == unfinished


@pytest.mark.parametrize(
    "given", [row(input="the  printer is BROKEN."), row(input="Else", group="a")]
)
def test_the_search_shows_no_row_a_fixed_example_that_is_its_own_or_its_groups(given):
    calls, prompt = Calls("Done."), PROMPT.but(examples=Examples(mode="fixed", k=2))
    generate(calls, prompt, given, [row(1, reference="OWN", group="a"), row(2, "Toner", "OTHER")])
    assert [m["content"] for m in calls.made[0].messages if m["role"] == "assistant"] == ["OTHER"]


@pytest.mark.parametrize(("mode", "fixed"), [("none", 0), ("fixed", 3), ("similar", 1)])
def test_it_says_how_many_messages_every_row_shares(mode, fixed):
    calls = Calls("Done.")
    generate(calls, PROMPT.but(examples=Examples(mode=mode, k=1)), examples=[row(1, "Toner")])
    assert calls.made[0].fixed_messages == fixed


def test_a_failure_is_passed_on():
    assert generate(Calls(failure("transient"))).kind == "transient"


def test_a_name_taken_from_an_example_is_reported():
    example = row(1, "A call from Odile about toner.", "Subject: toner for Odile")
    prompt = PROMPT.but(examples=Examples(mode="fixed", k=1))
    generated = generate(Calls("Subject: printer for Odile"), prompt, examples=[example])
    assert generated.carried_over == ("Odile",)


def test_a_repair_shows_the_output_and_what_it_broke():
    calls = Calls("Subject: printer")
    generate(calls, repair=Repair(output="printer", violations=("the prefix is missing",)))
    assert calls.made[0].messages[-2] == {"role": "assistant", "content": "printer"}
    assert "the prefix is missing" in calls.texts[0]
