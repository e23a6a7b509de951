"""Turning a table's records into rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from midas.config.data import DataConfig
from midas.data.cells import readable
from midas.data.choices import Choices, lettered
from midas.data.tables import Record, Source, open_table, source_name
from midas.data.templates import Template, find_column, require_column
from midas.errors import InputError
from midas.rows import Row

_TEXT_KEYS = ("text", "content", "contents", "page_content", "passage", "body", "snippet")


@dataclass(frozen=True)
class Loaded:
    """The usable rows, and how many records lacked an input or a reference."""

    rows: list[Row]
    skipped: int


class RowMaker:
    """Makes rows of the records of a table with these columns.

    Without `references`, only the columns that fill a prompt are needed or read.
    """

    def __init__(self, config: DataConfig, columns: list[str], *, references: bool = True) -> None:
        _check_default_names(config, columns, references)
        self._input = Template(config.input, columns)
        self._context = Template(config.context, columns) if config.context else None
        self._passages = config.passages
        options = [require_column(name, columns) for name in config.choices]
        self._choices = Choices(options, config.first_choice) if options else None
        self._references = [Template(text, columns) for text in _references(config) if references]
        self._group, self._feedback = (
            require_column(name, columns) if name and references else None
            for name in (config.group, config.feedback)
        )

    def settle_choices(self, records: Iterable[Record]) -> None:
        """Read how the table writes its multiple-choice answers. Other tables are not read."""
        if self._choices and self._references:
            self._choices.settle(
                (answer, self._choices.options(record))
                for record in records
                for answer in self._answers(record)
            )

    def make(self, id: int, record: Record) -> Row | None:
        """The row, or None if its input or a needed reference is missing."""
        text, answers = self._input.fill_any(record), self._answers(record)
        if not text or (self._references and not answers):
            return None
        if self._choices:
            options = self._choices.options(record)
            text = f"{text}\n{lettered(options)}".strip()
            answers = [self._choices.letter(answer, options) for answer in answers]
        return Row(
            id=id,
            input=text,
            references=tuple(dict.fromkeys(answers)),
            context=self._context.fill_any(record, self._first_passages) if self._context else "",
            group=readable(record.get(self._group)) if self._group else "",
            feedback=readable(record.get(self._feedback)) if self._feedback else "",
        )

    def _answers(self, record: Record) -> list[str]:
        return [
            answer
            for template in self._references
            for alternative in _alternatives(template, record)
            if (answer := template.fill_all(alternative))
        ]

    def _first_passages(self, cell: Any) -> str:
        passages = [text for item in _items(cell) if (text := _passage(item))]
        return "\n\n".join(passages[: self._passages])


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
        wanted = [*_wanted_columns(config, references), *also]
        self.table = open_table(source, sheet=config.sheet, encoding=config.encoding, wanted=wanted)
        self._name = source_name(source)
        self._needed = "both an input and a reference" if references else "an input"
        try:
            self._maker = RowMaker(config, self.table.columns, references=references)
        except InputError as error:
            raise InputError(f"{self._name}: {error}") from None
        self._maker.settle_choices(self.table.records())

    def __iter__(self) -> Iterator[tuple[Record, Row | None]]:
        usable = False
        for position, record in enumerate(self.table.records()):
            try:
                row = self._maker.make(position, record)
            except InputError as error:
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


def _wanted_columns(config: DataConfig, references: bool) -> list[str]:
    labels = [*_references(config), config.group, config.feedback] if references else []
    return [name for name in (config.input, config.context, *config.choices, *labels) if name]


def _references(config: DataConfig) -> list[str]:
    return [config.reference] if isinstance(config.reference, str) else config.reference


def _check_default_names(config: DataConfig, columns: list[str], references: bool) -> None:
    if references and not config.reference:
        raise InputError("data.reference is empty; name a column, or give a template")
    roles = ("input", "reference") if references else ("input",)
    absent = [
        role for role in roles if getattr(config, role) == role and not find_column(role, columns)
    ]
    if absent:
        shown = ", ".join(" ".join(column.split())[:40] for column in columns[:30])
        raise InputError(
            f"there is no column called {' or '.join(map(repr, absent))}; with "
            f"{' and '.join(f'--{role}' for role in absent)}, choose from: {shown}"
        )


def _alternatives(template: Template, record: Record) -> list[Record]:
    """A record for each reference, where a template's only column holds a list of them."""
    column = template.columns[0]
    cell = record.get(column)
    if len(template.columns) > 1 or isinstance(cell, str):
        return [record]
    # SQuAD's layout keeps the answers' texts beside their offsets.
    if isinstance(cell, dict) and isinstance(cell.get("text"), list):
        cell = cell["text"]
    if not isinstance(cell, list):
        return [record]
    return [{column: item.get("text", item) if isinstance(item, dict) else item} for item in cell]


def _items(cell: Any) -> list[Any]:
    return cell if isinstance(cell, list) else [cell]


def _passage(item: Any) -> str:
    """A passage's title and text. An object with no known key for its text is shown whole."""
    if isinstance(item, dict):
        fields = {str(key).lower(): value for key, value in item.items()}
        if keys := [key for key in _TEXT_KEYS if key in fields]:
            text = next(filter(None, (readable(fields[key]) for key in keys)), "")
            return readable([fields.get("title"), text])
    return readable(item)
