"""Keeping a CSV cell from being run as a formula, and getting its exact text back."""

import re
from collections.abc import Iterable

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"\s*[+-]?(\d[\d.,]*|\.\d+)([eE][+-]?\d+)?%?\s*")
_OWN_COLUMN = re.compile(r"broken_rules(_\d+)?")


def is_own_table(columns: Iterable[str]) -> bool:
    """Whether MIDAS wrote it. A column is the only sign that survives being saved by Excel."""
    return any(map(_OWN_COLUMN.fullmatch, columns))


def is_like_formula(text: str) -> bool:
    """A bullet such as "- fixed" counts: Excel would show #NAME? in its place."""
    return bool(_FORMULA.match(text) and not _NUMBER.fullmatch(text))


def guarded(text: str) -> str:
    """The text, behind an apostrophe if it is like a formula or would pass for a guarded one."""
    return f"'{text}" if is_like_formula(text.lstrip("'")) else text


def unguarded(text: str) -> str:
    """The text that `guarded` was given."""
    return text[1:] if text[:1] == "'" and is_like_formula(text.lstrip("'")) else text
