"""The values in a table's cells, and their text."""

import math
from typing import Any

from midas.data import limits
from midas.data.inputs import as_text, readable, whole_as_int, whole_characters
from midas.errors import InputError

__all__ = ["CellTooLarge", "as_text", "json_safe", "plain", "readable", "whole_as_int"]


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
        return whole_characters(text)
    return text


def json_safe(value: Any) -> Any:
    """The value with all that JSON lacks, such as dates and infinities, as text."""
    if isinstance(value, dict):
        return {key: json_safe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_safe(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return value if value is None or isinstance(value, int) else as_text(value)
