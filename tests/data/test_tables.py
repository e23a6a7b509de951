import csv
import io
import json

import numpy
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from midas.data import limits
from midas.data.readers import json_records, sparse
from midas.data.tables import open_table
from midas.errors import InputError

WANTED = ["{body}", "Subject: {subject}"]
RECORDS = [
    {"body": 'Läuft nicht, "Fehler";\nbitte helfen', "subject": "007"},
    {"body": "NA", "subject": "None"},
]
quick = settings(derandomize=True, database=None, max_examples=60, deadline=None)


def as_csv(records=RECORDS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(
        [["body", "subject"], *([each["body"], each["subject"]] for each in records)]
    )
    return text.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(name, content, wanted=WANTED, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(open_table(path, wanted=wanted, **options).records())

    return read


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


GRID = [["body", "subject"], *(list(each.values()) for each in RECORDS)]
LINES = "\n".join(map(json.dumps, RECORDS))
SAVED_AS = {
    "clean.csv": as_csv(),
    "mark.csv": as_csv().encode("utf-8-sig"),
    "utf16.csv": as_csv().encode("utf-16"),
    "utf32.csv": as_csv().encode("utf-32"),
    "unicode.txt": as_csv(delimiter="\t").encode("utf-16"),
    "semicolons.csv": as_csv(delimiter=";"),
    "tabs.csv": as_csv(delimiter="\t"),
    "commas.tsv": as_csv(),
    "hint.csv": "sep=;\r\n" + as_csv(delimiter=";"),
    "title.csv": "Tickets of May\n\n" + as_csv(),
    "padded-title.csv": "Tickets;\n;\n" + as_csv(delimiter=";"),
    "blank-rows.csv": "\n" + as_csv(lineterminator="\r\n\r\n") + ",\n",
    "trailing-separators.csv": as_csv(lineterminator=",,\n"),
    "typed.csv": 'body, subject\n"Läuft nicht, ""Fehler"";\nbitte helfen", "007"\nNA, None',
    "UPPER.CSV": as_csv(),
    "list.json": json.dumps(RECORDS, indent=2),
    "list.jsonl": json.dumps(RECORDS),
    "lines.json": LINES,
    "utf16.jsonl": (LINES + "\r\n\r\n").encode("utf-16"),
    "wrapped.json": json.dumps({"count": 2, "tickets": RECORDS}),
    "clean.xlsx": workbook(Tickets=GRID),
    "title.xlsx": workbook(Tickets=[["May"], [], *([None, *row] for row in GRID)]),
    "sheets.xlsx": workbook(Empty=[], Notes=[["Exported in May"]], Tickets=GRID),
}


@pytest.mark.parametrize("wanted", [WANTED, []], ids=["wanted", "blind"])
@pytest.mark.parametrize("name", SAVED_AS)
def test_a_file_reads_like_the_clean_one(read, name, wanted):
    assert read(name, SAVED_AS[name], wanted) == RECORDS


REFUSED = {
    "windows.csv": (as_csv().encode("cp1252"), "line 2: not utf-8.*data.encoding or --encoding"),
    "unmarked.csv": (as_csv().encode("utf-16-le"), "line 1: not utf-8.*utf-16-le"),
    "open-quote.csv": ('body,subject\na,b\n"c,d\ne,f\n', "line 3: a quote is not closed"),
    "closed-later.csv": ('body,subject\n"a,b\n"c",d\n', "line 2: a quote is not closed"),
    "long-row.csv": ('body,subject\n"a\nb",c\nd,e,f\n', "line 4: 3 cells under a header of 2"),
    "twice.csv": ("body,subject,body\na,b,c\n", "2 columns called 'body'; say which"),
    "empty.csv": ("\n", "is empty"),
    "empty.xlsx": ("", "is empty"),
    "empty.json": ("[]", "no records"),
    "broken.jsonl": (LINES + '\n{"body": }', "line 3: not valid JSON"),
    "cut.json": (json.dumps(RECORDS)[:-1], "not valid JSON"),
    "strings.json": ('["a"]', "expected a JSON object"),
    "twice.jsonl": ('{"body": 1, "x": 2, "body": 3}', "'body' appears twice"),
    "by-column.json": ('{"body": {"0": "a"}, "subject": {"0": "b"}}', "orient='records'"),
    "two-lists.json": (json.dumps({"train": RECORDS, "test": RECORDS}), "several lists"),
    "deep.jsonl": ('{"body": ' + "[" * 33 + "]" * 33 + "}", "record 1: .*nested over 32"),
    "deeper.jsonl": ('{"body": ' + "[" * 100_000, "nested over 32"),
    "sheets.xlsx": (workbook(May=GRID, June=GRID), "'May', 'June'.*--sheet"),
    "sparse.xlsx": (workbook(May=[{at: 1} for at in range(1, 1100)]), "delete stray cells"),
    "text.xlsx": (as_csv(), "cannot be read as a workbook"),
    "text.parquet": (as_csv(), "cannot be read as Parquet"),
    "tickets.pdf": ("", "unknown format"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(read, name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=cause) as refusal:
        read(name, content)
    assert name in str(refusal.value) and "\n" not in str(refusal.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*gone\.csv"):
        open_table(tmp_path / "gone.csv")


def test_a_named_encoding_is_used_unless_the_file_declares_one(read):
    assert read("a.csv", as_csv().encode("cp1252"), encoding="cp1252") == RECORDS
    assert read("a.csv", as_csv().encode("utf-8-sig"), encoding="cp1252") == RECORDS
    with pytest.raises(InputError, match="unknown encoding 'ansi-ish'"):
        read("a.csv", as_csv(), encoding="ansi-ish")


def test_a_named_sheet_is_used(read):
    content = workbook(May=GRID[:2], June=GRID)
    assert read("a.xlsx", content, sheet="june") == RECORDS
    with pytest.raises(InputError, match="did you mean 'June'"):
        read("a.xlsx", content, sheet="Jun")


def test_wanted_columns_find_the_header_under_a_wide_preamble(read):
    assert read("a.csv", "Exported by,Ana\nSubject,May\n" + as_csv()) == RECORDS


def test_a_value_that_equals_a_wanted_name_is_no_header(read):
    assert len(read("a.csv", "a,b\n1,2\nbody,3\n4,5\n")) == 3


def test_no_cell_is_lost_to_an_empty_or_repeated_header(read):
    assert read("a.csv", ",body,tag,tag,tag (2)\n0,a,x,y,z\n1,b\n") == [
        {"column 1": "0", "body": "a", "tag": "x", "tag (3)": "y", "tag (2)": "z"},
        {"column 1": "1", "body": "b", "tag": None, "tag (3)": None, "tag (2)": None},
    ]


def test_a_key_that_first_appears_late_is_a_column(read):
    records = read("a.jsonl", '{"body": "a"}\n' * 5000 + '{"body": "b", "note": 1}')
    assert (records[0], records[-1]) == ({"body": "a", "note": None}, {"body": "b", "note": 1})


def test_half_an_emoji_becomes_a_replacement_character(read):
    assert read("a.jsonl", r'{"body": "cut \ud83d"}') == [{"body": "cut \ufffd"}]


def test_excel_whole_numbers_and_errors_read_as_they_are_shown(read):
    [record] = read("a.xlsx", workbook(A=[["body", "subject", 2024], [7.0, "#N/A", 7.5]]))
    assert repr(record) == "{'body': 7, 'subject': '#N/A', '2024': 7.5}"


def test_parquet_can_be_read_twice(tmp_path):
    pq.write_table(pa.Table.from_pylist(RECORDS * 300), tmp_path / "a.parquet")
    table = open_table(tmp_path / "a.parquet")
    assert list(table.records()) == list(table.records()) == RECORDS * 300


def test_records_in_memory_have_plain_values():

    table = open_table([{0: float("nan"), "tags": numpy.array(["a"]), "n": numpy.int64(3)}])
    assert repr(list(table.records())) == "[{'0': None, 'tags': ['a'], 'n': 3}]"


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_a_long_cell_reads_and_one_past_the_limit_is_refused(read, name):
    save = as_csv if name == "a.csv" else json.dumps
    records = [{"body": "word " * 400_000, "subject": "b"}]
    assert read(name, save(records)) == records
    with pytest.raises(InputError, match="over 10,000,000 characters"):
        read(name, save([{"body": "x" * (limits.CELL_CHARACTERS + 1), "subject": "b"}]))


@pytest.mark.parametrize(
    ("limit", "name", "cause"),
    [
        ("FILE_BYTES", "clean.csv", "split it into parts"),
        ("WORKBOOK_BYTES", "clean.xlsx", "unpacks to over"),
        ("RECORD_CHARACTERS", "clean.csv", "over 20 characters"),
        ("RECORD_CHARACTERS", "lines.json", "over 20 characters"),
    ],
)
def test_a_file_past_a_limit_is_refused(read, monkeypatch, limit, name, cause):
    monkeypatch.setattr(limits, limit, 20)
    with pytest.raises(InputError, match=cause):
        read(name, SAVED_AS[name])


cells = st.text(st.sampled_from(',;\t|"\r\n aü\\{'), max_size=8)
tables = st.lists(
    st.fixed_dictionaries({"body": cells.map("x{}".format), "subject": cells}), min_size=1
)


@quick
@given(tables, st.sampled_from(",;\t|"), st.sampled_from([WANTED, []]))
def test_any_cells_survive_any_separator(tmp_path_factory, records, delimiter, wanted):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(as_csv(records, delimiter=delimiter).encode())
    assert list(open_table(path, wanted=wanted).records()) == records


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5), st.lists, max_leaves=4
)


@quick
@given(st.lists(st.fixed_dictionaries({"body": values}), min_size=1), st.integers(1, 40))
def test_json_reads_the_same_wherever_a_chunk_ends(tmp_path_factory, records, chunk):
    path = tmp_path_factory.getbasetemp() / "any.json"
    path.write_text(json.dumps(records, indent=1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_records, "_CHUNK", chunk)
        assert list(open_table(path).records()) == records


@quick
@given(st.text(st.sampled_from('[]{}":,;\n\r\0 a1'), max_size=30), st.sampled_from(["csv", "json"]))
def test_any_text_is_read_or_refused(tmp_path_factory, text, suffix):
    path = tmp_path_factory.getbasetemp() / f"noise.{suffix}"
    path.write_bytes(text.encode())
    try:
        table = open_table(path)
        assert all(list(record) == table.columns for record in table.records())
    except InputError as refusal:
        assert path.name in str(refusal)


@pytest.mark.parametrize("address", ["CP1048576", "XFD7000", "XFD1048576"])
@pytest.mark.parametrize("searched_bytes", [0, 10**6], ids=["declared", "searched"])
def test_a_far_stray_cell_adds_no_empty_area(read, monkeypatch, address, searched_bytes):
    monkeypatch.setattr(sparse, "_ALWAYS_SEARCHED_BYTES", searched_bytes)
    book, content = openpyxl.load_workbook(io.BytesIO(workbook(May=GRID))), io.BytesIO()
    book.active[address] = "stray"
    book.save(content)
    assert read("a.xlsx", content.getvalue()) == [
        *(record | {"column 18": None} for record in RECORDS),
        {"body": None, "subject": None, "column 18": "stray"},
    ]
