import openpyxl
import pytest

from midas import InputError
from midas.data.writing import SUFFIXES
from midas.deploy.review import read_review
from tests.provider import tickets
from tests.runs import read, save

NEW = [{"input": row["input"], "comment": "the customer's own"} for row in tickets(5, start=500)]


def edit(path, changes):
    book = openpyxl.load_workbook(path)
    columns = [cell.value for cell in book.active[1]]
    for (record, column), value in changes.items():
        book.active.cell(record + 2, columns.index(column) + 1).value = value
    book.save(path)


def test_a_workbook_gives_its_corrections_edited_outputs_and_comments(run, tmp_path):
    run.apply(NEW, path := tmp_path / "done.xlsx")
    written = read(path)[3]["output"]
    assert openpyxl.load_workbook(path).active.column_dimensions["H"].hidden
    changes = {
        (0, "correction"): "Subject: corrected",
        (0, "comment_2"): "Too long.",
        (1, "output"): "Subject: edited",
        (3, "comment_2"): "Name the floor.",
        (4, "output"): None,
    }
    edit(path, changes)
    corrected, edited, commented = read_review(path, run.data(path))
    assert (corrected.references, corrected.feedback) == (("Subject: corrected",), "Too long.")
    assert (edited.id, edited.input) == (1, NEW[1]["input"])
    assert (edited.references, edited.feedback) == (("Subject: edited",), "")
    assert commented.references == ()
    assert commented.feedback == f'Name the floor.\n(Said of the output: "{written}")'


@pytest.mark.parametrize("output", ["007", "=1+1", "a\r\nb", "a\x07b", "a _x000D_ b", "Grüße 😀"])
def test_a_workbook_that_was_only_saved_again_has_no_review(run, provider, tmp_path, output):
    provider.reply = lambda _: output
    run.apply(NEW[:1], path := tmp_path / "done.xlsx")
    edit(path, {})
    with pytest.raises(InputError, match="'correction' and 'comment_2'"):
        read_review(path, run.data(path))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_any_format_takes_a_column_of_corrections(run, tmp_path, suffix):
    run.apply(NEW, tmp_path / "done.csv")
    records = [each | {"Correction": "", "desk": "day"} for each in read(tmp_path / "done.csv")]
    records[2]["Correction"] = "Subject: corrected"
    path = save(tmp_path / f"reviewed{suffix}", records)
    (row,) = read_review(path, run.data(path, group="desk"))
    assert (row.id, row.reference, row.feedback, row.group) == (2, "Subject: corrected", "", "day")


def test_a_reviewed_row_without_an_input_is_not_dropped_in_silence(run, tmp_path):
    records = [{"input": "a", "correction": ""}, {"input": "", "correction": "b"}]
    path = save(tmp_path / "reviewed.csv", records)
    with pytest.raises(InputError, match="record 2 is reviewed but has no input"):
        read_review(path, run.data(path))
