"""Read the corrections and comments that a reviewer left in a table that `apply` wrote."""

import hashlib
import re
from pathlib import Path

from midas.config.data import DataConfig
from midas.data.inputs import readable, value_at
from midas.data.loading import RowReader
from midas.data.tables import Record
from midas.data.templates import find_column
from midas.errors import InputError
from midas.rows import Row
from midas.text import fingerprint

OUTPUT, CORRECTION, COMMENT, CHECKSUM = "output", "correction", "comment", "output_checksum"

# Spreadsheet programs drop or escape these when they save.
_UNSTABLE = re.compile(r"[\x00-\x08\x0b-\x1f]|_x00[01][0-9A-F]_")


def checksum(output: str) -> str:
    """Shows later whether an output was edited, without keeping what was edited out."""
    text = _UNSTABLE.sub("", readable(output))
    return "#" + hashlib.sha256(text.encode()).hexdigest()[:8]


def read_review(path: Path, data: DataConfig) -> list[Row]:
    """The reviewed rows, read with the columns of `data`. Ids count the table's records from 0.

    A correction is its row's reference, and a comment its feedback. A row with only a comment
    has no reference, so its feedback quotes the output that was commented on.
    """
    reader = RowReader(data, path, references=False, also=[OUTPUT, CORRECTION, COMMENT])
    columns = _review_columns(reader.table.columns)
    group = find_column(data.group, reader.table) if data.group else None
    rows = []
    for number, (record, row) in enumerate(reader, 1):
        correction, feedback = _remarks(record, columns)
        if not (correction or feedback):
            continue
        if row is None:
            raise InputError(f"{path}, record {number} is reviewed but has no input: restore it")
        reviewed = {
            "references": (correction,) if correction else (),
            "feedback": feedback,
            "group": readable(value_at(record, group)) if group else "",
        }
        rows.append(row.model_copy(update=reviewed))
    if not rows:
        raise InputError(
            f"{path} has no corrections or comments: write them in columns called "
            f"'{columns.get(CORRECTION, CORRECTION)}' and '{columns.get(COMMENT, COMMENT)}', "
            f"to the right of '{columns.get(OUTPUT, OUTPUT)}'"
        )
    return rows


def _review_columns(columns: list[str]) -> dict[str, str]:
    """Ours are the last of their names. Those left of the output came with the user's table."""
    found: dict[str, str] = {}
    for column in columns:
        name = re.sub(r"_\d+$", "", fingerprint(column))
        if name == OUTPUT:
            found.clear()
        if name in (OUTPUT, CORRECTION, COMMENT, CHECKSUM):
            found[name] = column
    return found


def _remarks(record: Record, columns: dict[str, str]) -> tuple[str, str]:
    """A record's correction and feedback."""
    output, correction, comment, as_written = (
        readable(record[columns[name]]) if name in columns else ""
        for name in (OUTPUT, CORRECTION, COMMENT, CHECKSUM)
    )
    if not correction and as_written and as_written != checksum(output):
        correction = output
    if comment and output and not correction:
        return "", f'{comment}\n(Said of the output: "{output}")'
    return correction, comment
