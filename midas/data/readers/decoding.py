"""Opening a text file: by its byte-order mark, else in the stated encoding, else as UTF-8."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from midas.errors import InputError

_MARKED = ("utf-8-sig", "utf-16", "utf-32")
_REMEDY = "save it as UTF-8, or name its encoding with data.encoding or --encoding"


def marked_encoding(path: Path) -> str | None:
    """The encoding that the file's byte-order mark declares."""
    with path.open("rb") as file:
        name = json.detect_encoding(file.read(4))
    return name if name in _MARKED else None


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    """The file with its line breaks as they are. Bytes that do not decode are an InputError."""
    codec = marked_encoding(path) or encoding or "utf-8"
    try:
        "".encode(codec)
    except LookupError:
        raise InputError(f"unknown encoding '{codec}'; use a name such as cp1252") from None
    try:
        with path.open(encoding=codec, errors="replace") as file:
            if "\0" in file.readline(100):
                raise InputError(f"{path}, line 1: not {codec} text; {_REMEDY}, such as utf-16-le")
        with path.open(encoding=codec, newline="") as file:
            yield file
    except UnicodeDecodeError:
        line = _first_bad_line(path, codec)
        raise InputError(
            f"{path}, line {line}: not {codec} text; {_REMEDY}, such as cp1252"
        ) from None
    except UnicodeError:
        raise InputError(f"{path} has no byte-order mark; name {codec}-le or {codec}-be") from None


def _first_bad_line(path: Path, codec: str) -> int:
    line = 1
    with path.open(encoding=codec, errors="replace") as file:
        for chunk in iter(partial(file.read, 1 << 20), ""):
            good, bad, _ = chunk.partition("\ufffd")
            line += good.count("\n")
            if bad:
                break
    return line
