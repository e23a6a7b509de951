import random

import pytest

from midas.llm.embedded.blocks import BLOCK_TOKENS, BlockPool, block_names


def test_full_pool_drops_the_end_of_the_oldest_prompt():
    length = 3 * BLOCK_TOKENS
    old, new = block_names([1] * length), block_names([2] * length)
    pool = BlockPool(length + BLOCK_TOKENS)
    pool.release(old_blocks := pool.claim(old, length))
    pool.release(new_blocks := pool.claim(new, length))
    assert pool.claim(new, length) == new_blocks
    pool.release(new_blocks)
    assert [block in old_blocks for block in pool.claim(old, length)] == [True, False, False]


def test_same_block_after_another_start_has_another_name():
    block = [0] * BLOCK_TOKENS
    assert block_names([1] * BLOCK_TOKENS + block)[1] != block_names([2] * BLOCK_TOKENS + block)[1]


@pytest.mark.parametrize("seed", range(5))
def test_sequences_share_a_slot_only_for_the_same_start_and_none_is_lost(seed):
    chance, pool, held = random.Random(seed), BlockPool(20 * BLOCK_TOKENS), []
    for _ in range(300):
        prompt = [bit for bit in chance.choices((0, 1), k=chance.randrange(6)) for _ in range(7)]
        names = block_names(prompt)
        if blocks := pool.claim(names, len(prompt) + chance.randrange(1, 30)):
            held.append((blocks, names + [object() for _ in blocks[len(names) :]]))
        else:
            pool.release(held.pop(chance.randrange(len(held)))[0])
        owners = {}
        for blocks, contents in held:
            for block, content in zip(blocks, contents, strict=True):
                assert owners.setdefault(block.slots, content) == content
    for blocks, _ in held:
        pool.release(blocks)
    assert len({block.slots for block in pool.claim([], pool.tokens)}) == 20
