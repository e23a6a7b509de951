"""JSON Lines, a JSON list of records, or one object that wraps such a list."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO, cast

from midas.data import limits
from midas.data.chat import is_conversation
from midas.data.inputs import locate_value
from midas.data.readers.decoding import open_text
from midas.data.readers.table import Record, Table, table_of_objects
from midas.errors import InputError
from midas.text import fingerprint

_CHUNK = 1 << 20
_LONGEST_TOKEN = 16
# Files joined end to end keep each part's byte-order mark.
_SPACE = re.compile(r"[\s\ufeff]*")


def read_json(path: Path, encoding: str | None, wanted: set[str]) -> Table:
    """The layout comes from the content, whatever the file is called."""

    def objects() -> Iterator[Record]:
        with open_text(path, encoding) as file:
            yield from _Scanner(file, path).objects()

    first = list(islice(objects(), 2))
    if len(first) == 1 and (wrapped := _unwrap(first[0], wanted, path)):
        return table_of_objects(lambda: wrapped, str(path))
    return table_of_objects(objects, str(path))


def _unwrap(only: Record, wanted: set[str], path: Path) -> list[Record] | None:
    """The records inside a file's only object, unless that object is itself the one record."""
    if any("." in name and locate_value(only, name) for name in wanted):
        return None
    if only and all(isinstance(value, dict) for value in only.values()):
        raise InputError(
            f"{path} is one object of objects; save it as a list of records "
            "(in pandas, orient='records')"
        )
    if wanted & set(map(fingerprint, only)):
        return None
    lists = [
        key
        for key, value in only.items()
        if value and isinstance(value, list) and all(isinstance(item, dict) for item in value)
    ]
    if len(lists) > 1:
        raise InputError(f"{path} holds several lists of records, {lists}; save one to a file")
    records: list[Record] = only[lists[0]] if lists else []
    is_one_chat = is_conversation(records) and not wanted & set(map(fingerprint, records[0]))
    return None if is_one_chat else records


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> Record:
    found = dict(pairs)
    if len(found) < len(pairs):
        repeated = next(
            key for (key, _), kept in zip(pairs, [*found, None], strict=False) if key != kept
        )
        raise ValueError(f"the key {repeated!r} appears twice in one object")
    return found


class _Scanner:
    """Decodes one record at a time, so that a list of any length needs little memory."""

    def __init__(self, file: TextIO, path: Path) -> None:
        self._file, self._path = file, path
        self._decoder = json.JSONDecoder(object_pairs_hook=_without_repeated_keys)
        self._text, self._position, self._lines_before = "", 0, 0

    def objects(self) -> Iterator[Record]:
        while self._peek():
            if self._take("["):
                yield from self._rest_of_list()
            else:
                yield self._object()

    def _rest_of_list(self) -> Iterator[Record]:
        while not self._take("]"):
            yield self._object()
            if not self._take(",") and self._peek() != "]":
                raise self._error("not valid JSON (expecting ',' or ']'); correct or complete it")

    def _object(self) -> Record:
        if self._peek() != "{":
            raise self._error('expected a JSON object; write each record as {"column": "value"}')
        while True:
            try:
                found, self._position = self._decoder.raw_decode(self._text, self._position)
                return cast(Record, found)
            except json.JSONDecodeError as error:
                at_end = error.pos > len(self._text) - _LONGEST_TOKEN
                if not ((at_end or error.msg.startswith("Unterminated")) and self._read_more()):
                    self._position = error.pos
                    cause = error.msg.removesuffix(" at").removesuffix(" starting")
                    raise self._error(f"not valid JSON ({cause}); correct or complete it") from None
            except RecursionError:
                raise self._error(f"nested over {limits.NESTING} levels deep; flatten it") from None
            except ValueError as error:
                raise self._error(f"{error}; correct the record") from None

    def _peek(self) -> str:
        """The next character that is not a space, or nothing at the end of the file."""
        while True:
            if space := _SPACE.match(self._text, self._position):
                self._position = space.end()
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def _take(self, character: str) -> bool:
        found = self._peek() == character
        self._position += found
        return found

    def _read_more(self) -> bool:
        pending = len(self._text) - self._position
        if pending >= limits.RECORD_CHARACTERS:
            raise self._error(
                f"one object has over {limits.RECORD_CHARACTERS:,} characters; "
                "save the records as JSON Lines"
            )
        # Doubling keeps the retries on one long record linear in its length.
        more = self._file.read(min(max(_CHUNK, pending), limits.RECORD_CHARACTERS - pending))
        if more:
            self._lines_before += self._text.count("\n", 0, self._position)
            self._text, self._position = self._text[self._position :] + more, 0
        return bool(more)

    def _error(self, message: str) -> InputError:
        line = self._lines_before + self._text.count("\n", 0, self._position) + 1
        return InputError(f"{self._path}, line {line}: {message}")
