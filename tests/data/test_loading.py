import pytest

from midas.config.data import DataConfig
from midas.data.loading import load_rows
from midas.errors import InputError


def load(records, **settings):
    return load_rows(DataConfig(rows=records, **settings))


def only_row(record, **settings):
    [row] = load([{"input": "q", "reference": "a"} | record], **settings).rows
    return row


def test_rows_without_an_input_or_reference_are_counted_and_ids_are_positions():
    records = [
        {"body": "a", "answer": "b", "subject": " "},
        {"body": None, "answer": float("nan"), "subject": "s"},
        {"body": "", "answer": "b", "subject": 0},
    ]
    loaded = load(records, input="{body}\n\n{answer}", reference="Subject: {subject}")
    assert [(row.id, row.input, row.references) for row in loaded.rows] == [
        (2, "b", ("Subject: 0",))
    ]
    assert loaded.skipped == 2


def test_without_references_only_the_prompt_columns_are_needed():
    config = DataConfig(rows=[], reference="subject", group="customer", feedback="note")
    row = load_rows(config, [{"input": ""}] * 4 + [{"input": "q"}], references=False).rows[0]
    assert (row.id, row.input, row.references) == (4, "q", ())


def test_absent_default_names_list_the_columns_and_flags():
    with pytest.raises(InputError, match="--input and --reference, choose from: body, subject"):
        load([{"body": "a", "subject": "b"}])


def test_a_table_with_no_usable_row_is_refused():
    with pytest.raises(InputError, match="no row with both"):
        load([{"input": "a", "reference": ""}])


@pytest.mark.parametrize(
    ("record", "reference", "expected"),
    [
        ({"a": "x", "b": None, "c": "y"}, ["a", "b", "{c}!"], ("x", "y!")),
        ({"a": ["x", "", "y", "x"]}, "Answer: {a}", ("Answer: x", "Answer: y")),
        ({"a": {"text": ["x", "y"], "answer_start": [1, 2]}}, "a", ("x", "y")),
        ({"a": [{"text": "x", "answer_start": 1}]}, "a", ("x",)),
        ({"a": {"queue": "IT"}}, "a", ('{"queue": "IT"}',)),
    ],
)
def test_references(record, reference, expected):
    assert only_row(record, reference=reference).references == expected


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("One.\n\nTwo.\n\nThree.", "One.\n\nTwo.\n\nThree."),
        (["one", "", "two", "three"], "one\n\ntwo"),
        ([{"id": 1, "Title": "T", "text": "one"}, {"content": "two"}, "three"], "T\none\n\ntwo"),
        ([{"para": "one"}], '{"para": "one"}'),
        (None, ""),
    ],
)
def test_the_first_passages_make_the_context(cell, expected):
    assert only_row({"found": cell}, context="found", passages=2).context == expected


def test_group_and_feedback_are_columns():
    row = only_row({"Customer": 12, "Note": "Too long"}, group="customer", feedback="note")
    assert (row.group, row.feedback) == ("12", "Too long")


def letters(answers, options=("red", "green", "blue"), **settings):
    records = [{"input": "q", "reference": each, "options": options} for each in answers]
    return "".join(row.reference for row in load(records, choices=["options"], **settings).rows)


def test_choices_are_lettered_lines_that_keep_their_letters():
    row = only_row({"reference": "c", "x": "red", "y": "", "z": "blue"}, choices=["x", "y", "z"])
    assert (row.input, row.reference) == ("q\nA. red\nC. blue", "C")


def test_answers_become_letters():
    assert letters(["b", "(C)", "A.", "Green"]) == "BCAB"
    assert letters([0, 2]) == letters(["1", "3"]) == letters([1.0, 3.0]) == "AC"
    assert letters([1, 2], first_choice=0) == "BC"


def test_the_whole_column_tells_an_options_text_from_a_letter_or_number():
    assert letters(["A", "O"], options=("O", "A", "B")) == "BA"
    assert letters(["A", "C"], options=("O", "A", "B")) == "AC"
    assert letters([2, 8], options=(2, 4, 8)) == "AC"
    assert letters([2, 3], options=(2, 4, 8)) == "BC"


@pytest.mark.parametrize("answers", [[1, 2], [0, 3]])
def test_numbers_that_do_not_settle_their_start_are_refused(answers):
    with pytest.raises(InputError, match=r"set data\.first_choice"):
        letters(answers)


@pytest.mark.parametrize("answer", ["D", "pink", 0, 4])
def test_an_answer_outside_the_choices_is_refused_by_record(answer):
    with pytest.raises(InputError, match=r"record 2: .* names none of its row's 3 choices"):
        letters(["A", answer], first_choice=1)
