"""The rows of a table that an evaluation scores."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from midas.config.data import DataConfig
from midas.data.columns import Columns
from midas.data.inputs import readable, value_at
from midas.data.splits import row_keys
from midas.data.templates import find_column, require_column
from midas.deploy.deployment import Deployment
from midas.deploy.new_data import read_by_rival
from midas.deploy.snapshot import Snapshot, require_unchanged, snapshot_of
from midas.errors import InputError
from midas.prompt.binding import filling
from midas.rows import Row
from midas.store.folder import StoredRun

UNUSABLE = "left out: there is no input or no reference"
LEARNED = "left out: a run learned from it"


@dataclass(frozen=True)
class Selection:
    data: DataConfig
    by: str | None
    include_learned: bool


class Sample:
    """Every side gets the same rows, each read with its own run's columns. Ids count records."""

    def __init__(
        self, runs: Sequence[StoredRun], snapshots: Sequence[Snapshot], selection: Selection
    ) -> None:
        """The first snapshot is read as the run's own rows were, and the others by each side."""
        self._snapshots = snapshots
        self.table = table = snapshots[0].table
        group = selection.data.group or runs[0].config.data.group
        group_column = find_column(group, table) if group else None
        by_column = require_column(selection.by, table) if selection.by else None
        learned_keys = set[str]().union(*(run.setup.learned_keys() for run in runs))
        self.groups: dict[int, str] = {}
        """The group of each row that is scored."""
        self.breakdown: dict[str, list[int]] = {}
        """The rows for each value of the column `by`."""
        self.left_out: dict[int, str] = {}
        self.learned = 0
        readings = zip(table.records(), *(each.rows for each in snapshots), strict=True)
        for id, (record, *rows) in enumerate(readings):
            if not all(rows):
                self.left_out[id] = UNUSABLE
                continue
            name = readable(value_at(record, group_column)) if group_column else ""
            keys = (row_keys(row.model_copy(update={"group": name})) for row in rows)
            learned = any(each & learned_keys for each in keys)
            self.learned += learned
            if learned and not selection.include_learned:
                self.left_out[id] = LEARNED
                continue
            self.groups[id] = name
            if by_column:
                value = readable(value_at(record, by_column)) or "(empty)"
                self.breakdown.setdefault(value, []).append(id)
        if not self.groups and not self.learned:
            raise InputError("no row has what both sides need; check the columns they read")
        if not self.groups:
            raise InputError(
                f"the run learned from all {self.learned:,} rows, which flatter its prompt: "
                "give newer rows, or --include-learned"
            )

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def skipped(self) -> int:
        return sum(reason == UNUSABLE for reason in self.left_out.values())

    def rows(self, side: int = 0) -> Iterator[Row]:
        for own, row in zip(self._snapshots[0].rows, self._snapshots[1 + side].rows, strict=True):
            if own and row and own.id in self.groups:
                yield row.but(
                    references=own.references,
                    group=self.groups[own.id],
                    record=own.record or row.record,
                )


@contextmanager
def sample_of(
    sides: Sequence[Deployment], selection: Selection, *, whole_rows: bool
) -> Iterator[Sample]:
    run, data = sides[0].run, selection.data
    if not (run.setup.has_references or Columns(data).has_reference):
        data = data.unlabelled()
    also = [selection.by] if selection.by else []
    with ExitStack() as stack:
        own = filling(run.result.prompt, data, whole_rows=whole_rows)
        snapshots = [stack.enter_context(snapshot_of(own, references=True, also=also))]
        for side in sides:
            if side.scored_by:
                reading = read_by_rival(side.run, run, data)
            elif side.given_prompt:
                reading = filling(side.given_prompt, data)
            else:
                snapshots.append(snapshots[0])
                continue
            snapshots.append(stack.enter_context(snapshot_of(reading, references=False, also=also)))
        require_unchanged(data.source, snapshots[0].stamp)
        yield Sample([side.run for side in sides], snapshots, selection)
