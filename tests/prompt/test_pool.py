from random import Random

import pytest

from midas.prompt.array_index import ArrayIndex
from midas.prompt.pool import ExamplePool, ReadyPrompt
from midas.prompt.retrieval import WordIndex
from midas.prompt.template import Examples, Prompt
from tests.scripted import row

ROWS = [
    row(0, "The printer is out of toner", "Subject: toner", group="office"),
    row(1, "the printer  is OUT of toner", "Subject: toner again"),
    row(2, "The printer is on fire", "Subject: fire", group="office"),
    row(3, "An invoice from Odile is late by 45 days", "Subject: invoice from Odile"),
    row(4, "The toner invoice is wrong", "Subject: Toner invoice"),
]
POOL = ExamplePool(ROWS)


def picked(mode, k, input, group=""):
    return [each.id for each in POOL.pick(Examples(mode=mode, k=k), input, group)]


def test_the_most_similar_example_comes_last():
    assert picked("similar", 2, "our invoice is late") == [4, 3]


def test_fixed_examples_are_the_same_for_every_input():
    assert picked("fixed", 2, "an invoice") == picked("fixed", 2, ROWS[0].input) == [2, 0]


@pytest.mark.parametrize("mode", ["similar", "fitting"])
def test_a_row_never_sees_itself_its_duplicate_or_its_group(mode):
    assert set(picked(mode, 9, ROWS[0].input)) == {2, 3, 4}
    assert set(picked(mode, 9, ROWS[0].input, "office")) == {3, 4}


def test_a_fitting_example_has_the_output_that_the_similar_rows_agree_on():
    solved = {
        "printer stuck indoors today": "Hello from Odile",
        "printer stuck upstairs today": "Printer jam",
        "printer stuck downstairs today": "Printer jam again",
        "printer stuck outside today": "Printer jam",
    }
    pool = ExamplePool([*map(row, range(4), solved, solved.values()), row(4, "late", "Invoice")])
    chosen = [
        pool.pick(Examples(mode=mode, k=1), "my printer is stuck")[0].reference
        for mode in ("similar", "fitting")
    ]
    assert chosen == ["Hello from Odile", "Printer jam"]


def test_a_few_long_outputs_do_not_make_the_fitting_examples_long():
    long = " ".join(f"w{number}" for number in range(60))
    outputs = ["no known allergies"] * 6 + [f"no known allergies {long}"] * 2
    pool = ExamplePool([row(n, f"allergies {n}", text) for n, text in enumerate(outputs)])
    shown = pool.pick(Examples(mode="fitting", k=3), "allergies")
    assert {each.reference for each in shown} == {"no known allergies"}


def test_a_rows_own_output_has_no_say_in_its_fitting_examples():
    def shown(own_output):
        pool = ExamplePool([row(9, "The invoice printer", own_output), *ROWS])
        return pool.pick(Examples(mode="fitting", k=2), "The invoice printer")

    assert shown("Subject: fire") == shown("Subject: invoice from Odile")


@pytest.mark.parametrize("rows", [ROWS, [row(0, "a", "…"), row(1, "b", "?")], ROWS[:1]])
def test_fitting_examples_need_no_shared_words_and_may_run_out(rows):
    pick = ExamplePool(rows).pick
    assert len(pick(Examples(mode="fitting", k=2), "zzz")) == min(2, len(rows))
    assert rows[0] not in pick(Examples(mode="fitting", k=2), rows[0].input)


def test_no_examples_are_none():
    assert picked("none", 3, "toner") == picked("similar", 0, "toner") == []


def test_similarity_works_without_spaces():
    pool = ExamplePool([row(0, "請求書が届きません"), row(1, "プリンターが壊れました")])
    assert pool.pick(Examples(mode="similar", k=1), "プリンターの故障")[0].id == 1


@pytest.mark.parametrize(
    ("input", "output", "carried"),
    [
        ("A bill is late", "Subject: bill from Odile, 45 days late", ("Odile", "45")),
        ("A bill from odile is 45 days late", "Subject: bill from Odile, 45 days late", ()),
        ("A bill is late", "Subject: Toner invoice from Marcel, 46 days", ()),
    ],
)
def test_only_names_and_numbers_that_come_from_an_example_are_carried_over(input, output, carried):
    assert POOL.carried_over(output, row(9, input, "A late bill"), ROWS[3:]) == carried


def test_a_ready_prompt_keeps_its_pool_when_changed():
    prompt = ReadyPrompt.of(Prompt(template="{input}"), POOL)
    messages = prompt.but(examples=Examples(mode="similar", k=1)).render("fire!")
    assert [each["content"] for each in messages] == [ROWS[2].input, "Subject: fire", "fire!"]


def test_numpys_scores_equal_those_of_the_export_to_the_last_bit():
    random = Random(0)
    vocabulary = [f"w{number}" for number in range(80)]
    texts = [" ".join(random.choices(vocabulary, k=random.randint(0, 60))) for _ in range(150)]
    plain, fast = WordIndex(texts[:100]), ArrayIndex(texts[:100])
    for text in (*texts[90:], "", "unknown words"):
        assert fast.similarities(text) == plain.similarities(text)
