from types import SimpleNamespace

import numpy as np
import pytest

from midas.evaluators.diversity import Diversity, measure_diversity


def test_means_over_prompts_and_pairs():
    diversity = measure_diversity(["red red fox", "Red dog", "owl"])
    assert diversity.length == 2
    assert diversity.vocabulary == pytest.approx(5 / 3)
    assert diversity.rouge_l == pytest.approx(40 / 3)
    assert diversity.cosine == pytest.approx(2 / 10**0.5 / 3)


def test_an_embedder_supplies_the_cosine():
    embedder = SimpleNamespace(embed=lambda texts: np.array([[1, 0], [0.6, 0.8]]))
    assert measure_diversity(["fox", "dog"], embedder).cosine == pytest.approx(0.6)


@pytest.mark.parametrize(("prompts", "size"), [([], 0), (["red fox"], 2)])
def test_no_pairs(prompts, size):
    expected = Diversity(length=size, vocabulary=size, rouge_l=None, cosine=None)
    assert measure_diversity(prompts) == expected
