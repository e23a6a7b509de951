"""Text for a terminal or a pipe."""

import re
import sys

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Users' and models' text without the characters that would command a terminal."""
    return _CONTROL_CHARACTERS.sub("", text)


def say(text: str) -> None:
    """Tell the user something that is not the command's result."""
    print(printable(text), file=sys.stderr)


def aligned(table: list[list[str]]) -> list[str]:
    """The lines of a table, with labels to the left and figures to the right."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in table
    ]
