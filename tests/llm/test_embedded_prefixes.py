import pytest

torch = pytest.importorskip("torch")

from midas.llm.embedded.prefixes import BLOCK_TOKENS, PrefixCache, block_names  # noqa: E402


def test_full_cache_drops_the_end_of_the_oldest_prompt():
    length = 3 * BLOCK_TOKENS
    old, new = block_names([1] * length), block_names([2] * length)
    stored, restored = torch.rand(length, 1), torch.zeros(length, 1)
    cache = PrefixCache(max_tokens=length + BLOCK_TOKENS)
    cache.store(old, stored, length)
    cache.store(new, stored, length)
    assert cache.restore(old, restored, 0) == BLOCK_TOKENS
    assert cache.restore(new, restored, 0) == length
    assert torch.equal(restored, stored)


def test_same_block_after_another_start_has_another_name():
    block = [0] * BLOCK_TOKENS
    assert block_names([1] * BLOCK_TOKENS + block)[1] != block_names([2] * BLOCK_TOKENS + block)[1]
