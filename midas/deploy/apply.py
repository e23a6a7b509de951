"""Write a table again with the winning prompt's output for every row."""

from contextlib import aclosing
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from midas.config.data import DataConfig
from midas.data.loading import RowReader
from midas.data.writing import Writer, check_fits, open_writer
from midas.deploy.batch import Batch, BatchProgress, Deployment, Report, in_order
from midas.deploy.destination import Destination
from midas.deploy.outputs import OutputWriter
from midas.errors import InputError, RunError
from midas.text import fingerprint

_ADDED_COLUMNS = ("output", "broken_rules", "error")


@dataclass(frozen=True)
class Applied(BatchProgress):
    """How a file went. `usage` includes the earlier attempts at it."""

    columns: tuple[str, ...]
    """The names given to the columns of outputs, broken rules and errors."""
    breaking_rules: int
    guarded_cells: int
    """Cells of a CSV or TSV file that got an apostrophe, so as not to be read as formulas."""
    stopped_because: str
    resumable: bool
    """Whether the same call could fill gaps."""


async def apply_to_file(
    deployment: Deployment,
    data: DataConfig,
    out: Path,
    *,
    repair: bool,
    overwrite: bool,
    report: Report | None,
) -> Applied:
    destination = Destination(out, data.source)
    with destination.claimed(overwrite=overwrite):
        # Read through first, so that a bad table costs nothing.
        reader = RowReader(data, data.source, references=False)
        size = sum(1 for _ in reader)
        check_fits(out, reader.table)
        async with (
            deployment.batch(size, journal=destination.journal) as batch,
            batch.reporting(report),
        ):
            writer = OutputWriter(deployment, batch, repair=repair)
            applied = await _write_file(reader, writer, batch, destination)
        if applied.resumable:
            destination.leave_open(applied.rows - applied.failed)
        else:
            destination.finish()
    return applied


async def _write_file(
    reader: RowReader, writer: OutputWriter, batch: Batch, destination: Destination
) -> Applied:
    table, path = reader.table, destination.path
    added = tuple(_unused(name, table.columns) for name in _ADDED_COLUMNS)
    try:
        with open_writer(path, [*table.columns, *added], like=table) as file:
            breaking_rules = await _write_rows(reader, writer, batch, file)
            done = await batch.progress()
            # A stopped attempt does not reach the later rows that an earlier one has answered.
            if batch.stop and done.rows - done.failed <= destination.earlier_outputs:
                raise RunError(f"nothing new was written to {path}: {batch.stop.message}")
    except OSError as error:
        raise RunError(
            f"cannot write {path} ({error.strerror}): the same command goes on"
        ) from None
    except InputError as error:
        error.add_note("Keep the name before the suffix, and nothing is paid for twice")
        raise
    return Applied(
        **vars(done),
        columns=added,
        breaking_rules=breaking_rules,
        guarded_cells=file.guarded_cells,
        stopped_because=batch.stop.message if batch.stop else "",
        resumable=batch.worth_repeating,
    )


async def _write_rows(reader: RowReader, writer: OutputWriter, batch: Batch, file: Writer) -> int:
    """Gives the number of outputs that break a house rule."""
    added, breaking_rules = file.columns[-len(_ADDED_COLUMNS) :], 0
    async with aclosing(in_order(reader, lambda pair: writer.write(pair[1]), batch.slots)) as done:
        async for (record, _), output in done:
            cells = (output.text, "\n".join(output.broken_rules), output.error)
            file.write(record | dict(zip(added, cells, strict=True)))
            batch.count(failed=bool(output.error))
            breaking_rules += bool(output.broken_rules)
    return breaking_rules


def _unused(name: str, columns: list[str]) -> str:
    """The user's own column of that name is kept, so ours gets a number."""
    taken = set(map(fingerprint, columns))
    names = (name if number == 1 else f"{name}_{number}" for number in count(1))
    return next(each for each in names if each not in taken)
