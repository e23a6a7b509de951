"""A table's columns, and the part that the config gives to each."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from midas.config.data import DataConfig
from midas.data.chat import chat_column, conversations
from midas.data.inputs import locate_value
from midas.data.tables import Record, Source, about, open_table
from midas.data.templates import Template, find_column, listed_names, require_column
from midas.errors import InputError


class Columns:
    """The columns of the config's main table, or of another `source` that is read like it.

    `also` names further columns that the caller will read, which help to find the header.
    """

    def __init__(
        self,
        config: DataConfig,
        source: Source | None = None,
        *,
        references: bool = True,
        also: Sequence[str] = (),
    ) -> None:
        self._config = config
        self._source = config.source if source is None else source
        labels = [*reference_templates(config), config.group, config.feedback] if references else []
        wanted = [config.input, config.context, *config.choices, *config.needs.variables, *labels]
        self.table = open_table(
            self._source,
            sheet=config.sheet,
            encoding=config.encoding,
            wanted=[*filter(None, wanted), *also],
        )
        self.names: list[str] = self.table.columns

    def has(self, name: str) -> bool:
        """Whether it is a column, or a path that some record has."""
        return find_column(name, self.table) is not None

    def same(self, one: str, other: str) -> bool:
        """Whether these are two spellings of one column or path."""
        if not (self.has(one) and self.has(other)):
            return False
        places = ((_place(each, one), _place(each, other)) for each in self._telling(one, other))
        return all(first == second for first, second in places)

    def is_withheld(self, name: str) -> bool:
        """Whether the reference or the feedback uses it, a part of it, or something around it."""
        return self.has(name) and any(
            _overlap(_place(record, name), _place(record, label))
            for label in self.label_columns
            for record in self._telling(name, label)
        )

    @cached_property
    def input_columns(self) -> list[str]:
        """The columns and paths that `data.input` reads."""
        with about(self._source):
            return [] if self._lacks("input") else Template(self._config.input, self.table).columns

    @cached_property
    def chat_column(self) -> str | None:
        return chat_column(self.table) if self._lacks("input") else None

    @property
    def is_chat(self) -> bool:
        """Whether each record is a conversation, which gives the input."""
        return self.chat_column is not None

    @cached_property
    def system_message(self) -> str | None:
        """The system message that every conversation opens with."""
        with about(self._source):
            messages = (system for system, _ in self._conversations())
            first = next(messages, "")
            words = first.split()
            is_shared = first and all(each == first or each.split() == words for each in messages)
            return first if is_shared else None

    @property
    def answers_in_chat(self) -> bool:
        """Whether a conversation's last turn is its reference."""
        return self.is_chat and self._lacks("reference")

    @cached_property
    def has_reference(self) -> bool:
        """False for `reference: null`, and where it is left out and the table offers none."""
        if self.answers_in_chat:
            with about(self._source):
                return any(answer for _, answer in self._conversations())
        is_given = "reference" in self._config.model_fields_set
        return self._config.reference is not None and (is_given or not self._lacks("reference"))

    def check_defaults(self, *, labelled: bool) -> None:
        """Refuse a table that lacks a column which the config needs and does not name."""
        needed = {"input": not self._config.needs.variables, "reference": labelled}
        absent = [role for role in needed if needed[role] and self._lacks(role)]
        if absent and not self.is_chat:
            raise InputError(
                f"there is no column called {' or '.join(map(repr, absent))}; with "
                f"{' and '.join(f'--{role}' for role in absent)}, choose from: {self._listed()}"
            )

    def input_spec(self) -> dict[str, Any]:
        """How `read_inputs` is to read this table's records."""
        config, table = self._config, self.table
        variables = {name: find_column(name, table) for name in config.needs.variables}
        if absent := [name for name, column in variables.items() if column is None]:
            raise InputError(
                f"the prompt names {', '.join(map(repr, absent))}, but there is no such column; "
                f"the columns are: {self._listed()}"
            )
        chat = self.chat_column
        return {
            "input": None if self._lacks("input") else Template(config.input, table).parts,
            "context": Template(config.context, table).parts if config.context else None,
            "passages": config.passages,
            "choices": [require_column(name, table) for name in config.choices],
            "variables": variables,
            "chat": {"column": chat, "keeps_system": self._keeps_system()} if chat else None,
        }

    def _conversations(self) -> Iterable[tuple[str, str]]:
        return conversations(self.table, self.chat_column) if self.chat_column else ()

    def _keeps_system(self) -> bool:
        if self._config.needs.system_turns is not None:
            return self._config.needs.system_turns
        main = self if self._source is self._config.source else Columns(self._config)
        return main.system_message is None

    @cached_property
    def label_columns(self) -> list[str]:
        """The columns and paths that the reference and the feedback read."""
        texts = [] if self._lacks("reference") else reference_templates(self._config)
        with about(self._source):
            return [
                *(name for text in texts for name in Template(text, self.table).columns),
                *filter(None, [self._config.feedback]),
                *(
                    [f"{self.chat_column}.-1"]
                    if self.answers_in_chat and self.has_reference
                    else []
                ),
            ]

    def _lacks(self, role: str) -> bool:
        """Whether the setting is at its default, and no column has that name."""
        return getattr(self._config, role) == role and not self.has(role)

    def _telling(self, *names: str) -> Iterable[Record]:
        """The records that show where these names lead. For plain columns, the header does."""
        header = dict.fromkeys(self.names)
        is_plain = all(locate_value(header, name) for name in names)
        return [header] if is_plain else self.table.records()

    def _listed(self) -> str:
        return ", ".join(name[:40] for name in listed_names(self.table)[:30])


def input_spec(config: DataConfig) -> dict[str, Any]:
    """How `read_inputs` is to read a record like those of the config's main table."""
    columns = Columns(config)
    with about(config.source):
        columns.check_defaults(labelled=False)
        return columns.input_spec()


def reference_templates(config: DataConfig) -> list[str]:
    """Each column or template that `data.reference` holds."""
    if isinstance(config.reference, dict):
        return list(config.reference.values())
    return [config.reference] if isinstance(config.reference, str) else config.reference or []


def _place(record: Record, name: str) -> tuple[Any, ...]:
    found = locate_value(record, name)
    return found[0] if found else ()


def _overlap(one: tuple[Any, ...], other: tuple[Any, ...]) -> bool:
    return bool(one and other) and one[: len(other)] == other[: len(one)]
