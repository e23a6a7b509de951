"""The words that changed between two texts, and long texts with their middle omitted."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import regex
from rapidfuzz.distance import Indel

# Unicode's word boundaries, which also part the characters of Chinese and Japanese.
_BOUNDARY = regex.compile(r"\b", regex.WORD | regex.V1)
_CONTEXT = 160


class Piece(NamedTuple):
    kind: Literal["kept", "removed", "added", "omitted"]
    text: str


def difference(old: str, new: str) -> list[Piece]:
    """Both texts in reading order, with each removed stretch ahead of what replaced it."""
    old_words, new_words = _BOUNDARY.split(old), _BOUNDARY.split(new)
    pieces: list[Piece] = []
    old_at = new_at = 0
    for block in Indel.opcodes(old_words, new_words).as_matching_blocks():
        kept = "".join(old_words[block.a : block.a + block.size])
        # A lone space that both texts share would chop a rewritten phrase into single words.
        if kept == " ":
            continue
        pieces += [
            Piece("removed", "".join(old_words[old_at : block.a])),
            Piece("added", "".join(new_words[new_at : block.b])),
            Piece("kept", kept),
        ]
        old_at, new_at = block.a + block.size, block.b + block.size
    return [piece for piece in pieces if piece.text]


def abridged(pieces: Iterable[Piece]) -> list[Piece]:
    """The changes with the text around them. The middle of a long unchanged stretch is omitted."""
    return [
        part
        for piece in pieces
        for part in (shortened(piece.text, 2 * _CONTEXT) if piece.kind == "kept" else [piece])
    ]


def shortened(text: str, length: int) -> list[Piece]:
    """About `length` characters from the two ends of a text, unless that saves too little."""
    half = length // 2
    if len(text) <= length + _CONTEXT:
        return [Piece("kept", text)]
    end = len(text) - half
    return [Piece("kept", text[:half]), Piece("omitted", text[half:end]), Piece("kept", text[end:])]
