"""Write a table again with the winning prompt's output for every row."""

from collections.abc import Iterable
from contextlib import aclosing, closing
from dataclasses import dataclass
from pathlib import Path

from midas.config.data import DataConfig
from midas.data.tables import Table
from midas.data.writing import check_fits
from midas.deploy import review
from midas.deploy.batch import BatchProgress, Report, in_order
from midas.deploy.deployment import Deployment
from midas.deploy.destination import Destination, Written
from midas.deploy.outputs import COLUMNS, NO_INPUT, Output, OutputWriter
from midas.deploy.snapshot import Spool, snapshot_of


@dataclass(frozen=True)
class Applied(BatchProgress):
    """How a file went. `usage` includes the earlier attempts at it."""

    columns: tuple[str, ...]
    """The names given to the columns of outputs, broken rules and errors."""
    breaking_rules: int
    carried_over: int
    """Outputs with a name or number from an example. They count as breaking a rule."""
    guarded_cells: int
    """Cells of a CSV or TSV file that got an apostrophe, so as not to be read as formulas."""
    stopped_because: str
    resumable: bool
    """Whether the answers are kept, so that the same call pays only for the gaps."""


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
    with (
        destination.claimed(overwrite=overwrite),
        snapshot_of(data, references=False) as snapshot,
        closing(Spool[Output]()) as outputs,
    ):
        check_fits(out, snapshot.table)
        async with (
            deployment.batch(len(snapshot.rows), journal=destination.journal) as batch,
            batch.reporting(report),
        ):
            writer = OutputWriter(deployment, batch, repair=repair)
            async with aclosing(in_order(snapshot.rows, writer.write, batch.slots)) as answered:
                async for _, output in answered:
                    outputs.append(output)
                    batch.count(failed=bool(output.error))
            done = await batch.progress()
        destination.require_progress(done.rows - done.failed, batch.stop)
        written = _write(destination, snapshot.table, outputs)
        if resumable := any(output.error not in ("", NO_INPUT) for output in outputs):
            destination.leave_open(done.rows - done.failed)
        else:
            destination.finish()
        return Applied(
            **vars(done),
            columns=written.columns[: len(COLUMNS)],
            breaking_rules=sum(bool(output.broken_rules) for output in outputs),
            carried_over=sum(bool(output.carried_over) for output in outputs),
            guarded_cells=written.guarded_cells,
            stopped_because=batch.stop.message if batch.stop else "",
            resumable=resumable,
        )


def _write(destination: Destination, table: Table, outputs: Iterable[Output]) -> Written:
    cells = (output.cells for output in outputs)
    if not destination.is_workbook:
        return destination.write(table, COLUMNS, cells)
    names = (*COLUMNS, review.CORRECTION, review.COMMENT, review.CHECKSUM)
    for_review = ((*each, "", "", review.checksum(each[0])) for each in cells)
    return destination.write(table, names, for_review, hidden=[review.CHECKSUM])
