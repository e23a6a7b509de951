"""Makes the embedded models of this process compute in 8 bits, which is twice as fast on a CPU."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import torch

from midas.llm.embedded import engine, network

_BLOCK = 32


def use_int8() -> None:
    """Needs a CPU with bfloat16, and a C++ compiler. Call it before a model is loaded."""
    network._prepacked_product = _int8_product
    # Runs share this process, and each needs room for its own prompts.
    engine.MAX_BATCH, engine.MIN_CACHE_BYTES = 96, 3 * 2**30


@cache
def _hadamard(dtype: torch.dtype) -> torch.Tensor:
    signs = [[(-1) ** (a & b).bit_count() for a in range(_BLOCK)] for b in range(_BLOCK)]
    return torch.tensor(signs, dtype=dtype)


def _rotated(rows: torch.Tensor) -> torch.Tensor:
    """Spreads each outlier over its block. Rotating both sides scales a product by `_BLOCK`."""
    return (rows.reshape(-1, _BLOCK) @ _hadamard(rows.dtype)).view(-1, rows.shape[-1])


def _quantised(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Each row in steps of its own size, from 1 to 255 with 128 for zero."""
    step = rows.float().abs().amax(-1, keepdim=True).clamp_min(1e-20) / 127
    return (rows.float() * (1 / step) + 128.5).to(torch.uint8), step


_fused = torch.compile(_quantised, dynamic=True)


# Queries, keys and values are made from the same tensor.
@lru_cache(maxsize=1)
def _prepared(inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    return _fused(_rotated(inputs))


def _int8_product(weight: torch.Tensor, bias: torch.Tensor | None) -> Callable[..., Any]:
    levels, steps = _quantised(_rotated(weight.float()))
    packed = torch.ops.onednn.qlinear_prepack(
        (levels ^ 128).view(torch.int8), [256, levels.shape[1]]
    )
    scales, zeros = steps.flatten() / _BLOCK, torch.zeros(len(steps), dtype=torch.long)

    def product(inputs: torch.Tensor) -> torch.Tensor:
        if not inputs.numel():
            return inputs.new_empty(*inputs.shape[:-1], len(scales))
        rows, step = _prepared(inputs)
        outputs = torch.ops.onednn.qlinear_pointwise.default(
            rows, 1.0, 128, packed, scales, zeros, None, 1.0, 0, inputs.dtype, "none", [], ""
        )
        outputs = outputs.mul_(step.to(inputs.dtype)).view(*inputs.shape[:-1], -1)
        return outputs if bias is None else outputs + bias

    return product
