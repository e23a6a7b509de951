"""Turning a table's records into rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from midas.config.data import DataConfig
from midas.data.cells import json_safe
from midas.data.choices import Choices
from midas.data.columns import Columns
from midas.data.inputs import choice_texts, read_inputs, readable, value_at
from midas.data.references import reference_reader
from midas.data.tables import Record, Source, about, source_name
from midas.data.templates import require_column
from midas.errors import InputError
from midas.rows import Row


@dataclass(frozen=True)
class Loaded:
    """The usable rows, and how many records lacked an input or a reference."""

    rows: list[Row]
    skipped: int


class RowMaker:
    """Makes rows of a table's records.

    Without `references`, only the columns that fill a prompt are needed or read.
    """

    def __init__(self, config: DataConfig, columns: Columns, *, references: bool = True) -> None:
        self.labelled = references and config.reference is not None
        columns.check_defaults(labelled=self.labelled)
        self._spec = columns.input_spec()
        self._answers = reference_reader(config, columns) if self.labelled else lambda _: []
        self._choices = Choices(config.first_choice) if config.choices and self.labelled else None
        self._further = [
            (field, require_column(name, columns.table))
            for field, name in (("group", config.group), ("feedback", config.feedback))
            if name and references
        ]
        self._whole_rows = config.needs.whole_rows
        self._labels = tuple(columns.label_columns) if self._whole_rows and references else ()

    def settle_choices(self, records: Iterable[Record]) -> None:
        """Read how the table writes its multiple-choice answers. Other tables are not read."""
        if self._choices:
            self._choices.settle(
                (answer, choice_texts(self._spec["choices"], record))
                for record in records
                for answer in self._answers(record)
            )

    def make(self, id: int, record: Record) -> Row | None:
        """The row, or None if its input or a needed reference is missing."""
        fields, answers = read_inputs(self._spec, record), self._answers(record)
        if not fields["input"] or (self.labelled and not answers):
            return None
        if self._choices:
            options = choice_texts(self._spec["choices"], record)
            answers = [self._choices.letter(answer, options) for answer in answers]
        fields["id"] = id
        fields["references"] = tuple(dict.fromkeys(answers) if len(answers) > 1 else answers)
        fields["record"] = json_safe(record) if self._whole_rows else {}
        fields["labels"] = self._labels
        for field, column in self._further:
            fields[field] = readable(value_at(record, column))
        return Row.model_validate(fields)


class RowReader:
    """Each record of a table with its row, or None. A table with no usable row is an error.

    `also` names further columns that the caller will read, which help to find the header.
    """

    def __init__(
        self,
        config: DataConfig,
        source: Source,
        *,
        references: bool = True,
        also: Sequence[str] = (),
    ) -> None:
        columns = Columns(config, source, references=references, also=also)
        self.table, self._name = columns.table, source_name(source)
        with about(source):
            self._maker = RowMaker(config, columns, references=references)
            self._maker.settle_choices(self.table.records())
        self._needed = "both an input and a reference" if self._maker.labelled else "an input"

    def __iter__(self) -> Iterator[tuple[Record, Row | None]]:
        usable = False
        for position, record in enumerate(self.table.records()):
            try:
                row = self._maker.make(position, record)
            except ValueError as error:
                raise InputError(f"{self._name}, record {position + 1}: {error}") from None
            usable |= row is not None
            yield record, row
        if not usable:
            raise InputError(
                f"{self._name} has no row with {self._needed}; check the columns you named"
            )


def stream_rows(
    config: DataConfig, source: Source, *, references: bool = True
) -> Iterator[Row | None]:
    """A row, or None, for each record in order."""
    return (row for _, row in RowReader(config, source, references=references))


def load_rows(
    config: DataConfig, source: Source | None = None, *, references: bool = True
) -> Loaded:
    """Every usable row of a table, by default the config's main one. Ids count records from 0."""
    table = config.source if source is None else source
    made = list(stream_rows(config, table, references=references))
    rows = [row for row in made if row is not None]
    return Loaded(rows, len(made) - len(rows))
