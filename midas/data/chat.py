"""Recognising a table of conversations."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from midas.data.inputs import chat_role, opened_json, split_chat
from midas.data.readers.table import Table
from midas.errors import InputError
from midas.text import fingerprint

_COLUMN_NAMES = ("messages", "conversation", "conversations")
_RECORDS_READ = 200


def is_conversation(cell: Any) -> bool:
    turns = opened_json(cell)
    return (
        isinstance(turns, list) and all(map(chat_role, turns)) and "user" in map(chat_role, turns)
    )


def chat_column(table: Table) -> str | None:
    """The column that holds each record's chat turns, if there is one."""
    for column in table.columns:
        if fingerprint(column) in _COLUMN_NAMES and any(
            is_conversation(record[column]) for record in islice(table.records(), _RECORDS_READ)
        ):
            return column
    return None


def conversations(table: Table, column: str) -> Iterator[tuple[str, str]]:
    """The system message and the answer of each record that has a request. Either may be empty."""
    for number, record in enumerate(table.records(), 1):
        try:
            system, _, request, answer = split_chat(record[column])
        except ValueError as error:
            raise InputError(f"record {number}: {error}") from None
        if request:
            yield system, answer
