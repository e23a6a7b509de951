"""The words that changed between two texts."""

from typing import Literal, NamedTuple

import regex
from rapidfuzz.distance import Indel

# Unicode's word boundaries, which also part the characters of Chinese and Japanese.
_BOUNDARY = regex.compile(r"\b", regex.WORD | regex.V1)


class Piece(NamedTuple):
    kind: Literal["kept", "removed", "added"]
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
