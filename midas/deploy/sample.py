"""The rows of a table that an evaluation scores."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from midas.config.data import DataConfig
from midas.data.inputs import readable, value_at
from midas.data.splits import row_keys
from midas.data.templates import find_column, require_column
from midas.deploy.deployment import Deployment
from midas.deploy.new_data import read_for
from midas.deploy.snapshot import Snapshot, require_unchanged, snapshot_of
from midas.errors import InputError
from midas.rows import Row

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
        self, sides: Sequence[Deployment], snapshots: Sequence[Snapshot], selection: Selection
    ) -> None:
        self._snapshots = snapshots
        self.table = table = snapshots[0].table
        group = selection.data.group or sides[0].run.config.data.group
        group_column = find_column(group, table) if group else None
        by_column = require_column(selection.by, table) if selection.by else None
        learned_keys = set[str]().union(*(side.run.setup.learned_keys() for side in sides))
        self.groups: dict[int, str] = {}
        """The group of each row that is scored."""
        self.breakdown: dict[str, list[int]] = {}
        """The rows for each value of the column `by`."""
        self.left_out: dict[int, str] = {}
        self.learned = 0
        readings = zip(table.records(), *(each.rows for each in snapshots), strict=True)
        for id, (record, *rows) in enumerate(readings):
            if None in rows:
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
        for own, row in zip(self._snapshots[0].rows, self._snapshots[side].rows, strict=True):
            if own and row and own.id in self.groups:
                labels = {"references": own.references, "group": self.groups[own.id]}
                yield row.model_copy(update=labels)


@contextmanager
def sample_of(sides: Sequence[Deployment], selection: Selection) -> Iterator[Sample]:
    also = [selection.by] if selection.by else []
    with ExitStack() as stack:
        snapshots = [
            stack.enter_context(
                snapshot_of(read_for(side, selection.data), references=not at, also=also)
            )
            for at, side in enumerate(sides)
        ]
        require_unchanged(selection.data.source, snapshots[0].stamp)
        yield Sample(sides, snapshots, selection)
