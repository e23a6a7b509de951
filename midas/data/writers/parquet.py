"""Parquet output."""

import pickle
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from midas.data.cells import as_text
from midas.data.writers.text import AddRow

_BATCH_ROWS = 2000
_SAFE_MIXTURES = ({"int", "float"}, {"int", "long int"})


@contextmanager
def write_parquet(path: Path, columns: list[str], known: Mapping[str, Any]) -> Iterator[AddRow]:
    """A column keeps its `known` Arrow type if its values allow. One of mixed types is text."""
    with TemporaryFile(dir=path.parent) as file:
        spool = _Spool(file, [_Column(known.get(name)) for name in columns])
        yield spool.add
        spool.flush()
        types = [column.final_type() for column in spool.columns]
        schema = pa.schema(zip(columns, types, strict=True))
        with pq.ParquetWriter(path, schema) as writer:
            for batch in spool.batches():
                writer.write_batch(pa.record_batch(list(map(_array, batch, types)), schema=schema))


class _Column:
    """The narrowest type that holds every value seen so far."""

    def __init__(self, known: pa.DataType | None) -> None:
        self._known = known
        self._type = known or pa.null()
        self._kinds: set[str] = set()

    def see(self, values: tuple[Any, ...]) -> None:
        # Arrow would convert some mixtures with loss, such as a time of day among dates.
        self._kinds |= {_kind(value) for value in values if value is not None}
        if len(self._kinds) > 1 and self._kinds not in _SAFE_MIXTURES:
            self._type = pa.string()
        if self._type == pa.string():
            return
        try:
            found = pa.array(values, self._known).type
            schemas = [pa.schema([("value", each)]) for each in (self._type, found)]
            self._type = pa.unify_schemas(schemas, promote_options="permissive").types[0]
        except (pa.ArrowException, OverflowError, TypeError):
            self._type = pa.string()

    def final_type(self) -> pa.DataType:
        # Parquet cannot store an object without fields.
        is_untyped = self._type == pa.null() or "struct<>" in str(self._type)
        return pa.string() if is_untyped else self._type


class _Spool:
    """Holds rows on disk, because the schema comes first and the last row can still change it."""

    def __init__(self, file: IO[bytes], columns: list[_Column]) -> None:
        self.columns = columns
        self._file, self._batches = file, 0
        self._rows: list[list[Any]] = []

    def add(self, values: list[Any]) -> None:
        self._rows.append(values)
        if len(self._rows) == _BATCH_ROWS:
            self.flush()

    def flush(self) -> None:
        if not self._rows:
            return
        batch = list(zip(*self._rows, strict=True))
        for column, values in zip(self.columns, batch, strict=True):
            column.see(values)
        pickle.dump(batch, self._file)
        self._rows, self._batches = [], self._batches + 1

    def batches(self) -> Iterator[list[tuple[Any, ...]]]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._batches))


def _kind(value: Any) -> str:
    is_beyond_float = isinstance(value, int) and abs(value) > 2**53
    return "long int" if is_beyond_float else type(value).__name__


def _array(values: tuple[Any, ...], kind: pa.DataType) -> pa.Array:
    if kind == pa.string():
        values = tuple(None if value is None else as_text(value) for value in values)
    return pa.array(values, kind)
