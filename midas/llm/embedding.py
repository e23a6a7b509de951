"""Texts as unit vectors, for comparing their meaning."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from midas.llm.encoder import Encoder

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_TEXTS_AT_ONCE = 64


class Embedder:
    """A Hugging Face encoder with mean pooling."""

    def __init__(self, name: str = DEFAULT_MODEL) -> None:
        self._encoder = Encoder(name)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row of length 1 for each text."""
        means = np.empty((len(texts), self._encoder.model.config.hidden_size), dtype=np.float32)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            part = slice(start, start + _TEXTS_AT_ONCE)
            means[part] = [
                vectors.mean(dim=0).numpy()
                for _, vectors in self._encoder.token_vectors(texts[part])
            ]
        means /= np.linalg.norm(means, axis=1, keepdims=True)
        return means
