import json
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from midas.data.tables import open_table
from midas.data.writers import excel, parquet
from midas.data.writing import SUFFIXES, check_writable, open_writer
from midas.errors import InputError


def write(path, records, **options):
    with open_writer(path, list(records[0]), **options) as writer:
        for record in records:
            writer.write(record)
    return path


def reread(path):
    return list(open_table(path).records())


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_text_comes_back_unchanged(tmp_path, suffix):
    texts = ["007", "NA", ' a,"b";\tc\nü 😀 ', "<r><t>a&b</t></r>", "https://a.example", "_x0041_"]
    records = [{"id": str(number), "Text ": text} for number, text in enumerate(texts)]
    assert reread(write(tmp_path / f"out{suffix}", records)) == records
    assert [path.name for path in tmp_path.iterdir()] == [f"out{suffix}"]


@pytest.mark.parametrize("suffix", [".xlsx", ".jsonl", ".json", ".parquet"])
def test_values_keep_their_types(tmp_path, suffix):
    records = [{"n": -3, "x": 0.5, "ok": True, "none": None}]
    assert repr(reread(write(tmp_path / f"out{suffix}", records))) == repr(records)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), open_writer(path, ["a"]) as writer:
        writer.write({"a": 1})
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


FORMULAS = ["=1+1", "+1+A1", "-2+3", "@SUM(A1)", "\t=1", "- a bullet"]


def test_csv_formulas_stay_text_and_numbers_are_unharmed(tmp_path):
    numbers = ["-5", "-0.25", "+3", "-1,5", "-1e-3", "-5%"]
    path = write(tmp_path / "out.csv", [{"=a": text} for text in FORMULAS + numbers])
    assert [record["'=a"] for record in reread(path)] == [f"'{each}" for each in FORMULAS] + numbers


def test_excel_formulas_are_text_cells(tmp_path):
    texts = [*FORMULAS, "{=1+1}"]
    book = openpyxl.load_workbook(write(tmp_path / "out.xlsx", [{"a": text} for text in texts]))
    assert [(cell.value, cell.data_type) for cell in book.active["A"][1:]] == [
        (text, "s") for text in texts
    ]


def test_what_excel_would_change_is_written_as_text(tmp_path):
    kept = {"day": date(2024, 2, 1), "at": datetime(2024, 2, 1, 9, 30)}
    odd = {"id": 10**17 + 1, "zoned": datetime(2024, 2, 1, tzinfo=UTC), "tags": ["ü"]}
    assert reread(write(tmp_path / "out.xlsx", [kept | odd])) == [
        kept | {"id": "100000000000000001", "zoned": "2024-02-01 00:00:00+00:00", "tags": '["ü"]'}
    ]


def test_excel_limits_are_errors(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"row 2, column 'a'.*32,767 characters"):
        write(tmp_path / "out.xlsx", [{"a": "x" * 32_768}])
    monkeypatch.setattr(excel, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="at most 3 rows"):
        write(tmp_path / "out.xlsx", [{"a": 1}] * 3)


def test_json_has_no_bare_infinity(tmp_path):
    path = write(tmp_path / "out.json", [{"a": [float("inf"), float("nan")]}])
    assert json.loads(path.read_text()) == [{"a": ["inf", None]}]


def test_csv_from_excel_keeps_its_separator_and_mark(tmp_path):
    source = tmp_path / "in.csv"
    source.write_bytes("a;b\r\nü;1,5\r\n".encode("utf-8-sig"))
    path = write(tmp_path / "out.csv", reread(source), like=open_table(source))
    assert path.read_bytes() == source.read_bytes()


@pytest.mark.parametrize("batch_rows", [1, 2])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([None, 3], [None, 3]),
        ([1, 2.5], [1.0, 2.5]),
        ([1, "x"], ["1", "x"]),
        ([2**60 + 1, 0.5], [str(2**60 + 1), "0.5"]),
        ([date(2024, 2, 1), datetime(2024, 2, 1, 9)], ["2024-02-01", "2024-02-01 09:00:00"]),
        ([[], ["a"]], [[], ["a"]]),
        ([[{"text": "a"}], ["b"]], ['[{"text": "a"}]', '["b"]']),
        ([{}, {}], ["{}", "{}"]),
    ],
)
def test_a_late_value_widens_a_parquet_column(tmp_path, monkeypatch, values, expected, batch_rows):
    monkeypatch.setattr(parquet, "_BATCH_ROWS", batch_rows)
    path = write(tmp_path / "out.parquet", [{"a": value} for value in values])
    assert pq.read_table(path)["a"].to_pylist() == expected


def test_parquet_keeps_the_column_types_of_its_source(tmp_path):
    source = pa.table(
        {
            "small": pa.array([1], pa.int8()),
            "absent": pa.array([None], pa.date32()),
            "price": pa.array([Decimal("1.50")], pa.decimal128(9, 2)),
            "labels": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int32())),
            "at": pa.array([0], pa.timestamp("ms", "UTC")),
            "queue": pa.array(["IT"]).dictionary_encode(),
        }
    )
    pq.write_table(source, tmp_path / "in.parquet")
    table = open_table(tmp_path / "in.parquet")
    path = write(tmp_path / "out.parquet", list(table.records()), like=table)
    assert pq.read_table(path) == source


@pytest.mark.parametrize(
    ("name", "cause"),
    [("out.pdf", "use one of .csv"), ("gone/out.csv", "no folder"), ("dir.csv", "not a file")],
)
def test_a_path_that_cannot_be_written_is_refused(tmp_path, name, cause):
    (tmp_path / "dir.csv").mkdir()
    with pytest.raises(InputError, match=cause):
        check_writable(tmp_path / name)


def test_no_value_is_dropped_for_want_of_a_column(tmp_path):
    with pytest.raises(KeyError, match="'b'"):
        write(tmp_path / "out.csv", [{"a": 1}, {"b": 2}])
    with (
        pytest.raises(InputError, match="two columns called 'a'"),
        open_writer(tmp_path / "out.csv", ["a", "a"]),
    ):
        pass


pieces = st.sampled_from([*"'=-+@ \t\r\n\",;1aü\x01\ufeff", "\r\n", "_x000D_", "<r>", "</r>"])


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(derandomize=True, database=None, max_examples=15, deadline=None)
@given(texts=st.lists(st.lists(pieces, min_size=1, max_size=5).map("".join), min_size=1))
@example(texts=[*FORMULAS, "'=1", "''- a", "'tis", "'-5", "'", " ", "a\r\nb"])
def test_a_table_of_outputs_reads_back_exactly(tmp_path_factory, suffix, texts):
    records = [{"=id": "x", "output": text, "broken_rules": "none"} for text in texts]
    assert reread(write(tmp_path_factory.getbasetemp() / f"out{suffix}", records)) == records


def test_apostrophes_in_a_table_that_midas_did_not_write_are_kept(tmp_path):
    (tmp_path / "in.csv").write_text("input,output\n'=1,'- a\n")
    assert reread(tmp_path / "in.csv") == [{"input": "'=1", "output": "'- a"}]


def test_a_workbook_is_laid_out_for_reading(tmp_path):
    records = [{"id": n, "body": "word " * 90, "comment": "", "check": "ab"} for n in range(3)]
    sheet = openpyxl.load_workbook(write(tmp_path / "out.xlsx", records, hidden=["check"])).active
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:D4")
    columns = [sheet.column_dimensions[letter] for letter in "ABCD"]
    assert [(int(each.width), each.hidden) for each in columns] == [
        (8, False),
        (60, False),
        (40, False),
        (9, True),
    ]
    assert sheet["A1"].font.b and sheet["B2"].alignment.wrap_text
    assert columns[2].alignment.wrap_text and columns[2].number_format == "@"


def test_the_draft_of_a_killed_writer_is_cleared(tmp_path):
    (tmp_path / ".out.csv.midas-draft").mkdir()
    (tmp_path / ".out.csv.midas-draft" / "out.csv").write_text("half")
    write(tmp_path / "out.csv", [{"a": 1}])
    assert list(tmp_path.iterdir()) == [tmp_path / "out.csv"]
