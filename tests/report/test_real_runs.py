"""The page of a whole run against the simulated models."""

import html
import re

import pytest

from midas.store.folder import StoredRun
from tests.report.reading import section
from tests.scripted import Models


def shared_words(output, reference):
    ours, theirs = set(output.split()), set(reference.split())
    return len(ours & theirs) / len(ours | theirs)


def page_of(folder):
    return html.unescape((folder / "report.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize("strategy", ["race", "midas", "crispo", "opro", "zera"])
def test_the_page_shows_each_request_to_the_critic_and_offers_prompt_txt(strategy, tmp_path):
    models = Models()
    page = page_of(models.run(tmp_path, strategy=strategy).folder)
    asked = [seen.body["messages"][-1]["content"] for seen in models.seen if seen.role == "critic"]
    assert asked
    assert all(page.count(request) == asked.count(request) for request in asked)
    offered = re.search(r'id="pasted-text"[^>]*>(.*?)</div>', page, re.DOTALL)[1]
    stored = (tmp_path / "prompt.txt").read_text(encoding="utf-8")
    assert re.sub("</?bdi>", "", offered) + "\n" == stored


def test_a_metric_from_0_to_1_keeps_its_decimals(tmp_path):
    test = Models().run(tmp_path, objective=shared_words).test
    detail, seed = StoredRun(tmp_path).detail, test.seed["shared_words"]
    assert f"{seed:.3f} → 1.000" in section(detail, "verdict")
    assert f"Gain +{test.gain:.3f}" in section(detail, "verdict")
    assert f"objective {seed:.3f} 1.000 rouge1 40.0 100.0" in section(detail, "scores")
    assert "1.000 on 18 search rows" in section(detail, "candidates")
    assert "After 1.000" in section(detail, "rows")
