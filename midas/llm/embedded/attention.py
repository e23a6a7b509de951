"""Attention over several sequences laid end to end in one row, so that nothing is padding."""

from dataclasses import dataclass, field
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
    """The position of the first of them. `memory` is filled up to here."""
    memory: torch.Tensor
    """The sequence's keys and values: [layer, key or value, head, position, feature]."""
    predictions: int
    """How many of the last tokens need logits."""
    _masks: dict[int | None, torch.Tensor | None] = field(default_factory=dict, init=False)

    @property
    def end(self) -> int:
        return self.start + len(self.tokens)

    def mask(self, window: int | None, group: int) -> torch.Tensor | None:
        """What each token may not see, repeated for the query heads that share a key head."""
        if window not in self._masks:
            positions = torch.arange(self.end, device=self.memory.device)
            distance = positions[self.start :, None] - positions
            hidden = (distance < 0) | (distance >= (window or self.end))
            mask = self.memory.new_zeros(hidden.shape).masked_fill_(hidden, -torch.inf)
            self._masks[window] = mask.repeat_interleave(group, dim=0) if hidden.any() else None
        return self._masks[window]


def attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    *,
    spans: list[Span],
    scaling: float | None = None,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    """An attention function for transformers: each span attends to its own memory."""
    key_heads, features = key.shape[1], key.shape[3]
    group = query.shape[1] // key_heads
    lengths = [len(span.tokens) for span in spans]
    # Query heads that share a key head become rows of one head, which reads its memory once.
    rows = query.unflatten(1, (key_heads, group)).transpose(2, 3).flatten(2, 3)
    queries = rows.split([length * group for length in lengths], dim=2)
    additions = torch.cat([key, value]).split(lengths, dim=2)
    outputs = []
    for span, asked, added in zip(spans, queries, additions, strict=True):
        memory = span.memory[module.layer_idx, :, :, : span.end]
        memory[:, :, span.start :] = added
        keys, values = memory.chunk(2)
        mask = span.mask(sliding_window, group)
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
