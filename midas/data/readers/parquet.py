"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from midas.data.readers.grid import name_columns
from midas.data.readers.table import Record, Table, plain_records
from midas.errors import InputError

_BATCH_ROWS = 256


def read_parquet(path: Path, wanted: set[str]) -> Table:
    """A table that is read a batch at a time and remembers its columns' types."""
    with _open(path) as file:
        schema = file.schema_arrow
    columns = name_columns(schema.names, wanted, str(path))

    def objects() -> Iterator[Record]:
        with _open(path) as file:
            for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
                yield from batch.rename_columns(columns).to_pylist()

    return Table(
        columns,
        lambda: plain_records(objects(), columns, str(path)),
        arrow_types=dict(zip(columns, schema.types, strict=True)),
    )


@contextmanager
def _open(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path} cannot be read as Parquet ({cause}); export it again") from None
