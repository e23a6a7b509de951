"""Attention over several sequences laid end to end in one row, so that nothing is padding."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention

FEW_ROWS = 32
"""Below this many query rows, one fused call costs less than several plain ones."""
TILE_ROWS = 192
"""The attention scores of this many rows stay in the processor's cache."""


@dataclass
class Span:
    """The tokens that one sequence feeds to one forward pass."""

    tokens: list[int]
    start: int
    """The position of the first of them. The cache holds all that comes before."""
    slots: torch.Tensor
    """Where in the cache each position of the sequence is kept."""
    predictions: int
    """How many of the last tokens need logits."""
    _masks: dict[int | None, torch.Tensor | None] = field(default_factory=dict, init=False)

    @property
    def end(self) -> int:
        return self.start + len(self.tokens)

    def mask(self, window: int | None, group: int, like: torch.Tensor) -> torch.Tensor | None:
        """What each token may not see, repeated for the query heads that share a key head."""
        if window not in self._masks:
            positions = torch.arange(self.end, device=like.device)
            distance = positions[self.start :, None] - positions
            hidden = (distance < 0) | (distance >= (window or self.end))
            mask = like.new_zeros(hidden.shape).masked_fill_(hidden, -torch.inf)
            self._masks[window] = mask.repeat_interleave(group, dim=0) if hidden.any() else None
        return self._masks[window]


@dataclass
class Step:
    """One forward pass. `cache` is [layer, slot, key or value, head, feature]."""

    spans: list[Span]
    cache: torch.Tensor

    @cached_property
    def written(self) -> torch.Tensor:
        slots = [span.slots[span.start : span.end] for span in self.spans]
        return torch.cat(slots).to(self.cache.device)

    @cached_property
    def gathered(self) -> torch.Tensor:
        """Room for one layer's keys and values of one sequence, in the order of its positions."""
        return self.cache.new_empty(max(span.end for span in self.spans), *self.cache.shape[2:])

    @cached_property
    def to_gather(self) -> list[torch.Tensor]:
        """Each span's slots, less the start that the span before it has already gathered."""
        slots = [span.slots[: span.end] for span in self.spans]
        rest = [own[_common_length(before, own) :] for before, own in pairwise(slots)]
        return [each.to(self.cache.device) for each in (slots[0], *rest)]


def _common_length(first: torch.Tensor, second: torch.Tensor) -> int:
    return int((first[: len(second)] == second[: len(first)]).cumprod(0).sum())


def attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    *,
    step: Step,
    scaling: float | None = None,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    """An attention function for transformers: each span attends to its own slots."""
    key_heads, features = key.shape[1], key.shape[3]
    group = query.shape[1] // key_heads
    # Query heads that share a key head become rows of one head, which reads its keys once.
    rows = query.unflatten(1, (key_heads, group)).transpose(2, 3).flatten(2, 3)
    queries = rows.split([len(span.tokens) * group for span in step.spans], dim=2)
    cache = step.cache[module.layer_idx]
    # All are written first, since a span may share slots that another fills in this same pass.
    cache.index_copy_(0, step.written, torch.cat([key, value]).permute(2, 0, 1, 3))
    outputs = []
    for span, asked, slots in zip(step.spans, queries, step.to_gather, strict=True):
        torch.index_select(cache, 0, slots, out=step.gathered[span.end - len(slots) : span.end])
        keys, values = step.gathered[: span.end].permute(1, 2, 0, 3).chunk(2)
        mask = span.mask(sliding_window, group, cache)
        outputs.append(_weigh(asked, keys, values, mask, scaling or features**-0.5))
    output = torch.cat(outputs, dim=2).view(1, key_heads, -1, group, features)
    return output.transpose(1, 2).flatten(2, 3), None


def _weigh(
    queries: torch.Tensor,
    keys: torch.Tensor,
    values: torch.Tensor,
    mask: torch.Tensor | None,
    scale: float,
) -> torch.Tensor:
    if mask is None or len(mask) < FEW_ROWS or not (mask.is_cpu and mask.dtype == torch.bfloat16):
        return scaled_dot_product_attention(queries, keys, values, mask, scale=scale)
    # On a CPU the fused kernel gains nothing from bfloat16. Plain products run twice as fast.
    keys, values = keys.contiguous().mT, values.contiguous()
    tiles = zip((queries * scale).split(TILE_ROWS, dim=2), mask.split(TILE_ROWS), strict=True)
    return torch.cat([(tile @ keys).add_(hide).softmax(-1) @ values for tile, hide in tiles], dim=2)
