from hypothesis import given, settings
from hypothesis import strategies as st

from midas.agents.edits import MOST_EDITS, read_edits
from midas.agents.messages import Edit, ProposeEdits, WorkedCase
from midas.llm.calls import Completion
from tests.scripted import row

REQUEST = ProposeEdits(
    setting="",
    prompt="Sum up. Always apologise.\n\n{input}",
    rules=("Be brief.", "Use capitals."),
    counts="",
    cases=(WorkedCase(row=row(3)), WorkedCase(row=row(7))),
    sample="",
)


def read(text):
    return read_edits(REQUEST, Completion(text=text, input_tokens=1, output_tokens=1))


def test_each_form_of_edit_is_read():
    reply = read(
        '<Critique>Long.</Critique><edit fixes="3, 7, 99">3. Name\n the site.</edit>'
        '<edit replaces=2 fixes="7">Use a > b.</edit><edit replaces="1"/>'
    )
    assert reply.critique == "Long." and reply.edits == (
        Edit(add=("Name the site.",), fixes=(3, 7)),
        Edit(add=("Use a > b.",), drop=("Use capitals.",), fixes=(7,)),
        Edit(drop=("Be brief.",)),
    )
    assert read('<edit removes="Always apologise"></edit>').edits == (
        Edit(drop=("Always apologise.",)),
    )


def test_an_unfinished_edit_or_one_of_no_rule_is_left_out():
    assert read("<edit>Name the") is None
    assert read('<edit replaces="9"></edit><edit replaces="1">Be brief.</edit>').edits == ()


def test_a_whole_prompt_never_drops_the_users_sentences():
    assert read("<Suggestion>Be brief. Name the site.\n{input}</Suggestion>").edits == (
        Edit(add=("Name the site.",)),
        Edit(add=("Name the site.",), drop=("Use capitals.",)),
    )


PIECES = [
    "<edit",
    ">",
    "/>",
    "</edit>",
    ' replaces="1"',
    ' fixes="',
    "3",
    '"',
    " a",
    "<Suggestion>",
]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_reply_gives_edits_of_known_rules_and_rows_or_nothing(text):
    edits = reply.edits if (reply := read(text)) else ()
    assert len(edits) <= MOST_EDITS
    assert all(set(e.drop) <= set(REQUEST.rules) and set(e.fixes) <= {3, 7} for e in edits)
