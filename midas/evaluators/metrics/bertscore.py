"""BERTScore F1 on bert-score, without IDF weights or baseline rescaling.

bert-score supplies each model's layer and the matching. The tokens are made here, because under
transformers 5 it loses RoBERTa's leading space, fails on empty text and cuts long text.
"""

from collections.abc import Sequence

import torch
from bert_score.utils import greedy_cos_idf, model2layers

from midas.errors import InputError
from midas.evaluators.metrics.base import BlockingMetric, Case
from midas.llm.encoder import Encoder

_Tokens = tuple[list[int], torch.Tensor]


class BertScore(BlockingMetric):
    """How closely the output's tokens match the nearest reference's in meaning."""

    def __init__(self, name: str, layer: int | None = None) -> None:
        super().__init__()
        self._encoder = Encoder(name)
        _keep_layers(self._encoder.model, name, layer or _usual_layer(name))
        self._lead = " " if self._encoder.model.config.model_type in ("roberta", "gpt2") else ""
        tokenizer = self._encoder.tokenizer
        self._markers = {tokenizer.cls_token_id, tokenizer.sep_token_id}

    def _score(self, cases: Sequence[Case]) -> list[float]:
        texts = sorted({text for case in cases for text in (case.output, *case.references)})
        encoded = self._encoder.token_vectors(
            [(self._lead + text.strip()).rstrip() for text in texts]
        )
        tokens = dict(zip(texts, encoded, strict=True))
        return [
            max(
                (self._match(tokens[case.output], tokens[text]) for text in case.references),
                default=0.0,
            )
            for case in cases
        ]

    def _match(self, output: _Tokens, reference: _Tokens) -> float:
        if self._markers.issuperset(output[0]) or self._markers.issuperset(reference[0]):
            return 0.0
        _, _, f1 = greedy_cos_idf(*self._as_batch(*reference), *self._as_batch(*output))
        return min(max(100 * float(f1), 0.0), 100.0)

    def _as_batch(self, ids: list[int], vectors: torch.Tensor) -> list[torch.Tensor]:
        """Vectors, mask and weights for a batch of one. bert-score changes them in place."""
        weights = torch.tensor([[float(token not in self._markers) for token in ids]])
        return [vectors[None].clone(), torch.ones_like(weights), weights]


def _usual_layer(name: str) -> int:
    """The layer that bert-score found best. It lists older models without their publisher."""
    if layer := model2layers.get(name) or model2layers.get(name.rpartition("/")[2]):
        return int(layer)
    raise InputError(f"BERTScore has no usual layer for '{name}'; set bertscore_layer")


def _keep_layers(model: torch.nn.Module, name: str, count: int) -> None:
    """Drop the layers above the one that is compared."""
    total = model.config.num_hidden_layers
    if count > total:
        raise InputError(f"'{name}' has {total} layers; set bertscore_layer to that or fewer")
    stacks = [
        module
        for module in model.modules()
        if isinstance(module, torch.nn.ModuleList) and len(module) == total
    ]
    if model.config.is_encoder_decoder or not stacks:
        raise InputError(f"BERTScore cannot use '{name}'; choose an encoder like BERT or RoBERTa")
    del stacks[0][count:]
