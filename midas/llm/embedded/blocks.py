"""Lends out the key-value cache in blocks, so that a start that prompts share is held once."""

from array import array
from collections import OrderedDict
from dataclasses import dataclass
from hashlib import blake2b
from itertools import takewhile

BLOCK_TOKENS = 8


@dataclass(eq=False)
class Block:
    """Neighbouring slots of the cache, one a token. A block with a name may be shared."""

    slots: range
    name: bytes | None = None
    users: int = 0
    is_written: bool = False


def block_names(tokens: list[int]) -> list[bytes]:
    """A name for each whole block of tokens, which also stands for all the tokens before it."""
    digest = blake2b(digest_size=16)
    names = []
    for end in range(BLOCK_TOKENS, len(tokens) + 1, BLOCK_TOKENS):
        digest.update(array("q", tokens[end - BLOCK_TOKENS : end]))
        names.append(digest.digest())
    return names


class BlockPool:
    """A fixed number of blocks. One that is given back keeps its content until it is needed."""

    def __init__(self, tokens: int) -> None:
        blocks = [Block(range(at, at + BLOCK_TOKENS)) for at in range(0, tokens, BLOCK_TOKENS)]
        self.tokens = len(blocks) * BLOCK_TOKENS
        self._idle = OrderedDict.fromkeys(blocks)
        self._named: dict[bytes, Block] = {}

    def claim(self, names: list[bytes], tokens: int) -> list[Block] | None:
        """The blocks for a sequence that starts with `names`, or None if too few are idle."""
        count = -(-tokens // BLOCK_TOKENS)
        blocks = [self._named[name] for name in takewhile(self._named.__contains__, names)]
        if count - sum(block.users > 0 for block in blocks) > len(self._idle):
            return None
        for block in blocks:
            self._idle.pop(block, None)
        for index in range(len(blocks), count):
            blocks.append(self._reuse(names[index] if index < len(names) else None))
        for block in blocks:
            block.users += 1
        return blocks

    def release(self, blocks: list[Block]) -> None:
        # Backwards, so that a block outlives those after it, which are useless without it.
        for block in reversed(blocks):
            block.users -= 1
            if not block.users:
                self._idle[block] = None
                self._idle.move_to_end(block, last=block.name is not None)

    def _reuse(self, name: bytes | None) -> Block:
        old, _ = self._idle.popitem(last=False)
        if old.name:
            del self._named[old.name]
        block = Block(old.slots, name)
        if name:
            self._named[name] = block
        return block
