"""Keeps the keys and values of recent prompts, so that a shared start is read once."""

from array import array
from collections import OrderedDict
from hashlib import blake2b

import torch

BLOCK_TOKENS = 8


def block_names(tokens: list[int]) -> list[bytes]:
    """A name for each whole block of tokens, which also stands for all the tokens before it."""
    digest = blake2b(digest_size=16)
    names = []
    for end in range(BLOCK_TOKENS, len(tokens) + 1, BLOCK_TOKENS):
        digest.update(array("q", tokens[end - BLOCK_TOKENS : end]))
        names.append(digest.digest())
    return names


class PrefixCache:
    """Blocks of keys and values by name. The least recently used go first."""

    def __init__(self, max_tokens: int) -> None:
        self._max_blocks = max_tokens // BLOCK_TOKENS
        self._blocks: OrderedDict[bytes, torch.Tensor] = OrderedDict()

    def restore(self, names: list[bytes], memory: torch.Tensor, filled: int) -> int:
        """Copy in the known blocks that follow the filled positions; return how many now are."""
        for index in range(filled // BLOCK_TOKENS, len(names)):
            if names[index] not in self._blocks:
                break
            _block(memory, index).copy_(self._blocks[names[index]])
            filled = (index + 1) * BLOCK_TOKENS
        return filled

    def store(self, names: list[bytes], memory: torch.Tensor, filled: int) -> None:
        """Keep the blocks within the filled positions."""
        names = names[: min(filled // BLOCK_TOKENS, self._max_blocks)]
        # Backwards, so that a block outlives those after it, which are useless without it.
        for index, name in reversed(list(enumerate(names))):
            if name not in self._blocks:
                self._blocks[name] = _block(memory, index).clone()
            self._blocks.move_to_end(name)
        while len(self._blocks) > self._max_blocks:
            self._blocks.popitem(last=False)


def _block(memory: torch.Tensor, index: int) -> torch.Tensor:
    return memory.narrow(-2, index * BLOCK_TOKENS, BLOCK_TOKENS)
