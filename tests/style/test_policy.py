import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from midas.rows import Row
from midas.style.field_rules import Choice, OpenField
from midas.style.language import LANGUAGES
from midas.style.layout_rules import Bullets, Headings, JsonObject, Template
from midas.style.policy import Policy
from midas.style.profile import measure
from midas.style.wording_rules import Case, Ending, Language, Length, Prefix, Question

POLICY = Policy(
    static=("Be polite.",),
    measured=(
        Prefix(prefix="Level:", support=0.97),
        Choice(field="Level", values=("low", "high"), shares=(0.7, 0.3)),
        Length(unit="words", low=2, high=4),
        Ending(ending=""),
    ),
    learned=("Name the product.",),
    feedback=("Too vague.",),
)

text = st.text(st.sampled_from('ab ,."\\\n()%5<>#-：题\u2028'), min_size=1, max_size=8)
texts = st.lists(text, min_size=1, max_size=3).map(tuple)
share = st.integers(0, 100).map(lambda percent: percent / 100)
label = st.sampled_from(["Type", "tag_1", "part 2", "Reply to", "类型"])
size = {"unit": st.sampled_from(["words", "characters", "lines"]), "low": st.integers(0, 3)}
size["high"] = st.integers(3, 500)
rule = st.one_of(
    st.builds(kind, support=share, **fields)
    for kind, fields in {
        Prefix: {"prefix": text},
        Ending: {"ending": text | st.just("")},
        Length: size | {"typical": st.none() | st.integers(1, 99)},
        Case: {"style": st.sampled_from(["lower case", "capital letters", "Title Case"])},
        Question: {"openers": texts | st.just(())},
        Language: {"language": st.sampled_from(["", *sorted(LANGUAGES)])},
        Template: {"form": text},
        JsonObject: {"keys": texts, "fenced": st.booleans()},
        Choice: {
            "field": label,
            "values": st.tuples(text, text),
            "shares": st.tuples(share, share),
        },
        OpenField: size | {"field": label, "examples": texts},
        Headings: {"headings": texts, "at_least": st.none() | st.integers(1, 9)},
        Bullets: {"marker": text | st.just("1."), "every_line": st.booleans()},
    }.items()
)
sentences = st.lists(text | st.sampled_from(["Write 1 line.", "1. Be (yours)"]), max_size=3)
policies = st.builds(
    Policy, static=sentences, measured=st.lists(rule), learned=sentences, feedback=sentences
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(policies)
def test_a_policy_survives_markdown_and_json(policy):
    assert Policy.from_markdown(policy.to_markdown()) == policy
    assert Policy.model_validate_json(policy.model_dump_json()) == policy


pieces = st.lists(st.sampled_from([*'a:：,|[]{}"<>#-.?\n 题', "Key: ", "- ", "1. "]), max_size=8)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(pieces, pieces, st.lists(pieces, min_size=5, max_size=8))
def test_any_references_give_rules_that_they_keep_and_that_can_be_read_back(start, end, middles):
    references = ["".join(start + middle + end) for middle in middles]
    rows = [Row(id=0, input="", references=(reference,)) for reference in references]
    policy = Policy(measured=measure(rows))
    assert Policy.from_markdown(policy.to_markdown()) == policy
    for rule in policy.measured:
        kept, total = rule.tally([(output, "") for output in references if output.strip()])
        assert kept / total == pytest.approx(rule.support, abs=0.01)


def test_the_block_numbers_every_rule_and_hides_the_figures():
    assert POLICY.block().split("\n") == [
        "1. Be polite.",
        '2. Start with "Level:".',
        '3. Set Level to one of: "low", "high".',
        "4. Write 2 to 4 words.",
        "5. Do not end with a full stop.",
        "6. Name the product.",
        "7. Too vague.",
    ]


def test_the_block_gives_a_template_last_and_without_quotes():
    policy = Policy(measured=(Template(form="A: <A>, B: <B>"), Choice(field="A", values=("x",))))
    assert policy.block().endswith('2. Start with "A:" and use exactly this form: A: <A>, B: <B>')


def test_violations_name_their_rule_and_lower_the_score():
    assert POLICY.violations("Level: odd", "") == [
        'field Level: has "odd"; use one of "low", "high"'
    ]
    assert POLICY.score("Level: odd", "") == 75
    assert POLICY.score("Level: low", "") == 100


def test_an_empty_output_keeps_nothing():
    assert POLICY.violations(" ", "") == ["the output is empty"]
    assert Policy().score(" ", "") == 0
    assert Policy().score("anything", "") == 100
    assert [rule.tally([("", ""), ("Level: low", "")]) for rule in POLICY.measured] == [(1, 2)] * 4


def test_a_tally_leaves_out_outputs_whose_language_is_unknown():
    outputs = ["The printer is on.", "Der Drucker ist aus.", "Drucker", "42"]
    assert Language(language="German").tally([(output, "") for output in outputs]) == (1, 2)


@pytest.mark.parametrize(
    ("old", "new", "output", "broken"),
    [
        ('"Level:"', '"Rank:"', "Level: low", ["prefix"]),
        ("2 to 4", "3 to 9", "Level: low", ["length"]),
        ('"high" (30%)', '"high" (30%), urgent', "Level: urgent", []),
        ('"low" (70%), ', "", "Level: low", ["field Level"]),
        ("- Do not end with a full stop. (kept by 100%)\n", "", "Level: low.", []),
    ],
)
def test_an_edit_changes_the_check(old, new, output, broken):
    edited = Policy.from_markdown(POLICY.to_markdown().replace(old, new))
    assert [found.split(":")[0] for found in edited.violations(output, "")] == broken
    assert edited.static == POLICY.static


def test_rules_can_be_added_at_the_end_of_the_file():
    edited = Policy.from_markdown(POLICY.to_markdown() + "Avoid jargon.\r\n- Write 1 line.\r\n")
    assert edited.static == ("Be polite.", "Avoid jargon.")
    assert edited.measured[-1] == Length(unit="lines", low=1, high=1)


def test_a_plain_list_is_a_policy():
    policy = Policy.from_markdown('1. Be polite.\n\n2) Start with "Re:"\n* Be brief.')
    assert policy == Policy(static=("Be polite.", "Be brief."), measured=(Prefix(prefix="Re:"),))
