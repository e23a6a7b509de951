import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from midas.config.data import DataConfig
from midas.data.loading import load_rows


def references(reference, *records):
    rows = [{"input": "q"} | record for record in records]
    return [row.reference for row in load_rows(DataConfig(rows=rows, reference=reference)).rows]


@settings(derandomize=True, database=None, max_examples=60, deadline=None)
@given(st.text('a"\\\n\t{}ü', max_size=6).map("x{}x".format))
def test_any_text_survives_a_json_template_and_a_mapping(text):
    for reference in ('{"a\\"": "{s}"}', '{"a\\"": {s}}', {'a"': "s"}):
        assert json.loads(references(reference, {"s": text})[0]) == {'a"': text}


@pytest.mark.parametrize(
    ("template", "cell", "expected"),
    [
        ('{"n": {x}}', "7", '{"n": 7}'),
        ('{"n": {x}}', "007", '{"n": "007"}'),
        ('{"n": {x}}', True, '{"n": true}'),
        ('{"n": {x}}', ["a", "b"], '{"n": ["a", "b"]}'),
        ('{"n": {x}}', [], '{"n": []}'),
        ('{"n": "{x}"}', 7, '{"n": "7"}'),
        ("[{x}]", 'a "b"', '[a "b"]'),
        ('Say "{x}"', 'a "b"', 'Say "a "b""'),
        ("x", {"text": ["ü"], "urgent": False}, '{"text": ["ü"], "urgent": false}'),
        ("x", {"text": ["a"], "answer_start": [3]}, "a"),
    ],
)
def test_only_a_json_template_writes_its_cells_as_json(template, cell, expected):
    assert references(template, {"x": cell}) == [expected]


def test_a_mapping_gives_each_csv_column_one_kind(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text(
        'input,n,zip,ok,tags,s\nq,1,12345,TRUE,"[""a""]",7\nr,2.5,01234,false,,x\ns,,,,,y\nt,,,,,\n'
    )
    fields = {"n": "n", "zip": "zip", "ok": "ok", "tags": "tags", "s": "Re: {s}"}
    loaded = load_rows(DataConfig(path=path, reference=fields))
    assert [row.reference for row in loaded.rows] == [
        '{"n": 1, "zip": "12345", "ok": true, "tags": ["a"], "s": "Re: 7"}',
        '{"n": 2.5, "zip": "01234", "ok": false, "tags": [], "s": "Re: x"}',
        '{"n": null, "zip": null, "ok": null, "tags": [], "s": "Re: y"}',
    ]
    assert loaded.skipped == 1


def test_a_mapping_keeps_the_types_of_a_format_that_has_them():
    record = {"zip": "12345", "n": 3.0, "d": {"ok": False}}
    assert references({"zip": "zip", "n": "n", "ok": "d.ok"}, record) == [
        '{"zip": "12345", "n": 3, "ok": false}'
    ]
