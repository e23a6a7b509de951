import sys

import numpy as np
import pytest

from midas.errors import InputError
from midas.llm.embedding import Embedder
from tests.tiny_encoder import WINDOW, save_tiny_encoder


@pytest.fixture(scope="module")
def embedder(tmp_path_factory):
    return Embedder(save_tiny_encoder(tmp_path_factory.mktemp("encoder")))


def test_unit_vectors_do_not_depend_on_their_batch(embedder):
    texts = ["a much longer text", "", "short", *(["filler " * 20] * 70)]
    vectors = embedder.embed(texts)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    for index in (0, 1, 2, -1):
        assert vectors[index] == pytest.approx(embedder.embed([texts[index]])[0], abs=1e-5)


def test_the_end_of_a_long_text_counts(embedder):
    first, second = embedder.embed(["a " * WINDOW + ending for ending in ("cats", "dogs")])
    assert first @ second < 0.9999


def test_no_texts(embedder):
    assert embedder.embed([]).shape == (0, 16)


def test_a_folder_without_a_model(tmp_path):
    pytest.importorskip("torch")
    with pytest.raises(InputError, match=r"^cannot load the model .*folder$"):
        Embedder(str(tmp_path))


def test_without_pytorch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="'local' extra"):
        Embedder()
