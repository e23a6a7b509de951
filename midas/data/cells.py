"""The values in a table's cells, and their text."""

import json
import re
from typing import Any

from midas.data import limits
from midas.errors import InputError

_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


class CellTooLarge(InputError):
    """A cell is past a limit. The reader that meets it adds the place."""


def plain(value: Any, depth: int = 0) -> Any:
    """A value within the limits, in Python's own types, with None for every kind of missing."""
    if isinstance(value, str):
        return _plain_text(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, float):
        return None if value != value else float(value)
    if isinstance(value, dict | list | tuple) and depth >= limits.NESTING:
        raise CellTooLarge(f"a cell is nested over {limits.NESTING} levels deep; flatten it")
    if isinstance(value, dict):
        return {str(key): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [plain(item, depth + 1) for item in value]
        # Arrow reads and writes a map's entries as tuples.
        return tuple(items) if isinstance(value, tuple) and depth else items
    return plain(value.tolist(), depth + 1) if hasattr(value, "tolist") else value


def _plain_text(text: str) -> str:
    if len(text) > limits.CELL_CHARACTERS:
        raise CellTooLarge(f"a cell has over {limits.CELL_CHARACTERS:,} characters; shorten it")
    try:
        text.encode()
    except UnicodeEncodeError:
        # JSON can hold half of an emoji, which no request or file can carry.
        return _HALF_CHARACTER.sub("\ufffd", text)
    return text


def as_text(value: Any) -> str:
    """A value written out in full: lists and objects as JSON, None as nothing."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    return str(value)


def readable(value: Any) -> str:
    """A value as a model sees it: trimmed, with plain line breaks, a list's items as lines."""
    if not isinstance(value, str):
        if isinstance(value, list):
            return "\n".join(filter(None, map(readable, value)))
        # One missing value turns a data frame's whole numbers into floats.
        value = "" if value == {} else as_text(whole_as_int(value))
    text: str = value.strip()
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def whole_as_int(value: Any) -> Any:
    """7.0 as 7, and any other value as it is."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if is_whole else value
