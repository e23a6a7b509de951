"""Loads a transformers model and runs its forward pass on spans."""

from pathlib import Path
from typing import Any

import joblib
import torch
from transformers import AttentionInterface, AutoModelForCausalLM
from transformers.utils import logging

from midas.llm.embedded.attention import Span, Step, attend
from midas.llm.embedded.packing import pack_linear_layers, packed_product
from midas.llm.loading import load_pretrained


class Network:
    """A causal language model whose keys and values are kept by the caller."""

    def __init__(self, folder: Path) -> None:
        # Ray limits an actor to one thread. joblib knows about affinity and container quotas.
        torch.set_num_threads(joblib.cpu_count(only_physical_cores=True))
        logging.disable_progress_bar()
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._dtype = fastest_dtype(self._device)
        product = packed_product(self._dtype) if self._device.type == "cpu" else None
        self._model = load_pretrained(
            AutoModelForCausalLM,
            folder,
            dtype="auto" if product and self._dtype == torch.float32 else self._dtype,
            trust_remote_code=False,
            use_safetensors=True,
        )
        self._model.requires_grad_(False).to(self._device)
        self.weight_bytes = sum(weight.nbytes for weight in self._model.parameters())
        if product:
            pack_linear_layers(self._model, product)
        if self._dtype == torch.float32:
            self._model.float()
        self._layers, self._heads, self._features = self._probe_attention()
        self._use_attention(attend)
        self.bytes_per_token: int = self.new_cache(1).nbytes
        ends = self._model.generation_config.eos_token_id
        self.end_tokens: set[int | None] = set(ends) if isinstance(ends, list) else {ends}

    def new_cache(self, tokens: int) -> torch.Tensor:
        """Room for the keys and values of this many tokens."""
        shape = (self._layers, tokens, 2, self._heads, self._features)
        return torch.empty(shape, dtype=self._dtype, device=self._device)

    def forward(self, spans: list[Span], cache: torch.Tensor) -> list[torch.Tensor]:
        """Add each span's tokens to the cache, and return the logits that it asks for."""
        tokens: list[int] = []
        positions: list[int] = []
        predicted: list[int] = []
        for span in spans:
            tokens += span.tokens
            positions += range(span.start, span.end)
            predicted += range(len(tokens) - span.predictions, len(tokens))
        logits = self._model(
            input_ids=self._tensor(tokens)[None],
            position_ids=self._tensor(positions)[None],
            logits_to_keep=self._tensor(predicted),
            use_cache=False,
            step=Step(spans, cache),
        ).logits[0]
        return list(logits.float().cpu().split([span.predictions for span in spans]))

    def _tensor(self, numbers: list[int]) -> torch.Tensor:
        return torch.tensor(numbers, dtype=torch.long, device=self._device)

    def _use_attention(self, function: Any) -> None:
        name = f"midas_{function.__name__}"
        AttentionInterface.register(name, function)
        self._model.set_attn_implementation(name)

    def _probe_attention(self) -> tuple[int, int, int]:
        """Count layers, key heads and features, and refuse what `attend` would get wrong."""
        seen: list[tuple[int, torch.Size, torch.Size]] = []
        config = self._model.config.get_text_config()
        kinds = set(getattr(config, "layer_types", None) or ())
        if self._model.is_backend_compatible() and kinds <= {"full_attention", "sliding_attention"}:
            self._use_attention(_probe)
            self._model(input_ids=self._tensor([0])[None], use_cache=False, seen=seen)
        layers = [layer for layer, *_ in seen]
        shapes = {shape for _, *pair in seen for shape in pair}
        if len(shapes) != 1 or layers != list(range(config.num_hidden_layers)):
            raise ValueError(f"{config.model_type} does not use plain attention in every layer")
        _, heads, _, features = shapes.pop()
        return len(layers), heads, features


def _probe(module: Any, query: Any, key: Any, value: Any, *_: Any, **options: Any) -> Any:
    """Note each plain layer. Models share registered functions, so the list comes with the call."""
    extras = [options.get(name) for name in ("softcap", "s_aux", "position_bias")]
    if "seen" in options and all(extra is None for extra in extras):
        options["seen"].append((module.layer_idx, key.shape, value.shape))
    return value.new_zeros(1, 1, query.shape[1], value.shape[3]), None


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it, as its emulation is slower than float32."""
    if device.type == "cuda":
        is_fast = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_fast = torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_fast else torch.float32
