"""Join a reviewed table's corrections and comments to a run's rows."""

from pathlib import Path

from midas.config.data import DataConfig
from midas.data.splits import input_key, row_keys
from midas.deploy.review import read_review
from midas.errors import InputError
from midas.rows import Row, Splits


def with_review(
    splits: Splits, path: Path | None, data: DataConfig
) -> tuple[Splits, tuple[int, ...], tuple[Row, ...]]:
    """The splits, the ids of the corrected rows, and the rows that have only a comment.

    Corrections come first in train, so every race scores them, and they replace older references.
    """
    if path is None:
        return splits, (), ()
    first = 1 + max(row.id for _, rows in splits for row in rows)
    reviewed = [row.but(id=first + at) for at, row in enumerate(read_review(path, data))]
    if not reviewed:
        raise InputError(f"{path} has no correction and no comment: fill in those columns")
    corrected = {input_key(row): row for row in reviewed if row.references}
    learned = {key for row in reviewed for key in row_keys(row)}
    kept = {
        name: tuple(
            row
            for row in rows
            if input_key(row) not in corrected
            and not (name in ("dev", "test") and row_keys(row) & learned)
        )
        for name, rows in splits
    }
    kept["train"] = (*corrected.values(), *kept["train"])
    comments = tuple(row for row in reviewed if not row.references)
    return Splits(**kept), tuple(row.id for row in corrected.values()), comments
