import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from midas.config.data import DataConfig
from midas.data import inputs
from midas.data.columns import Columns, input_spec
from midas.data.inputs import missing_columns, value_at
from midas.data.loading import load_rows
from midas.errors import InputError

RECORD = {
    "a.b": "column",
    "a": {"b": "path", "c.d": {"e": 1}},
    "Fields": '{"First Name": "Ana", "tags": [{"name": "x"}, {"name": "y"}]}',
    "tag": "one",
    "tag (2)": "two",
}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("a.b", "column"),
        ("a.c.d.e", 1),
        ("fields.first  name", "Ana"),
        ("Fields.tags.0.name", "x"),
        ("Fields.tags.-1.name", "y"),
        ("Fields.tags.2.name", None),
        ("Tag (1)", "one"),
        ("tag (2)", "two"),
        ("a (1)", None),
        ("tag.0", None),
    ],
)
def test_a_name_finds_its_column_or_path(name, value):
    assert value_at(RECORD, name) == value


@settings(derandomize=True, database=None, max_examples=60)
@given(st.lists(st.text("aB. 1", min_size=1, max_size=3) | st.just(0), max_size=4), st.booleans())
def test_any_nested_value_is_found_by_its_path(steps, as_json):
    cell = "found"
    for step in reversed(steps):
        cell = [cell] if step == 0 else {step: cell}
    record = {"top": json.dumps(cell) if as_json and steps else cell}
    assert value_at(record, ".".join(["top", *map(str, steps)])) == "found"


def test_paths_serve_wherever_a_column_does():
    cell = {"q": "Why?", "docs": ["p"], "options": ["x", "y"], "ok": "y", "team": 7, "note": "n"}
    config = DataConfig(
        rows=[{"d": None}] * 300 + [{"d": json.dumps(cell)}],
        input="Q: {d.q}",
        context="d.docs",
        choices=["d.options"],
        reference="d.ok",
        group="d.team",
        feedback="d.note",
    )
    [row] = load_rows(config).rows
    assert (row.input, row.context, row.references) == ("Q: Why?\nA. x\nB. y", "p", ("B",))
    assert (row.group, row.feedback) == ("7", "n")


def test_a_path_that_no_record_has_names_the_nearest():
    with pytest.raises(InputError, match=r"did you mean 'fields\.input'"):
        load_rows(DataConfig(rows=[{"fields": {"input": 1}, "reference": 2}], input="fields.inptu"))


def test_each_of_several_columns_with_one_name_can_be_used(tmp_path):
    (tmp_path / "a.csv").write_text("Comment,Comment,Comment\nx,y,z\n")
    config = DataConfig(
        path=tmp_path / "a.csv", input="{Comment (1)}{Comment (3)}", reference="comment (2)"
    )
    [row] = load_rows(config).rows
    assert (row.input, row.reference) == ("xz", "y")


ROWS = [{"Body": " b ", "who": {"name": "Ana"}, "size": float("inf"), "reference": "r"}]


def test_variables_are_keyed_as_given_and_make_the_input_where_none_is_set():
    config = DataConfig(rows=ROWS).filling(["body", "who.name"]).model_copy(update={"sheet": None})
    for references in (True, False):
        [row] = load_rows(config, references=references).rows
        assert row.variables == {"body": "b", "who.name": "Ana"} and row.record == {}
        assert row.input == "body: b\nwho.name: Ana"


def test_a_whole_row_can_be_stored_as_json():
    [row] = load_rows(DataConfig(rows=ROWS).filling(["body"], whole_rows=True)).rows
    assert (row.input, row.record) == ("b", ROWS[0] | {"size": "inf"})


def test_a_missing_variable_lists_the_columns():
    with pytest.raises(InputError, match=r"'mail'.*Body, who, size, reference, who\.name"):
        load_rows(DataConfig(rows=ROWS).filling(["mail"]))


def test_the_module_reads_a_record_alone_as_a_run_does():
    config = DataConfig(rows=ROWS, input="> {body}", context="who.name").filling(["size"])
    spec = input_spec(config)
    script = (
        f"import json, runpy; read = runpy.run_path({inputs.__file__!r})['read_inputs'];"
        f"print(json.dumps(read(*json.loads({json.dumps([spec, ROWS[0]])!r}))))"
    )
    printed = subprocess.check_output([sys.executable, "-I", "-S", "-c", script])
    [row] = load_rows(config).rows
    assert json.loads(printed) == row.model_dump(mode="json", include=set(json.loads(printed)))
    assert missing_columns(spec, {"BODY": "", "who": {}}) == ["who.name", "size"]


def test_the_reference_and_feedback_are_withheld_with_all_inside_and_around_them():
    rows = [{"d": {"q": "q", "a": {"x": 1}}, "Note": "n", "other": "o"}]
    columns = Columns(DataConfig(rows=rows, reference="A: {d.a}", feedback="note"))
    names = ["d", "d.q", "D.A", "d.a.x", "NOTE", "other", "gone"]
    assert list(filter(columns.is_withheld, names)) == ["d", "D.A", "d.a.x", "NOTE"]
    assert columns.same("d.q", "D. Q") and columns.same("note", "Note")
    assert not columns.same("d.q", "d") and not columns.same("gone", "gone")
    assert columns.input_columns == []


def test_a_table_without_references_gives_rows_when_told_so():
    config = DataConfig(rows=[{"input": "q", "team": "t"}], group="team")
    assert not Columns(config).has_reference
    assert Columns(DataConfig(rows=config.rows, reference="gone")).has_reference
    with pytest.raises(InputError, match="no column called 'reference'"):
        load_rows(config)
    [row] = load_rows(config.unlabelled()).rows
    assert (row.references, row.reference, row.group) == ((), "", "t")


def test_half_an_emoji_inside_json_text_becomes_a_replacement_character():
    assert value_at({"a": r'{"b": "\uD83D, \ud83d\ude00"}'}, "a.b") == "\ufffd, 😀"
