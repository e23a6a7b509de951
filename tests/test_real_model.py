"""The whole product on a real model: Ray, litellm and the embedded SmolLM2-135M."""

from importlib.resources import files

import pytest

from midas import Config, Orchestrator


@pytest.mark.ray
def test_examples_teach_a_real_model_the_house_style(tmp_path):
    config = Config(
        data={
            "path": files("midas") / "demo/tickets.csv",
            "input": "ticket",
            "reference": "summary",
        },
        models={
            "default": {"model": "local/HuggingFaceTB/SmolLM2-135M-Instruct", "max_tokens": 40}
        },
        splits={"test": 12, "dev": 4},
        strategy="few-shot",
        objective="rouge1",
        out=tmp_path / "run",
    )
    result = Orchestrator(config).run()
    assert result.test.verdict == "better"
    assert result.test.best["format"] > result.test.seed["format"]
    assert result.usage.calls == 3 * 4 + 12 * len(
        {each.prompt.id for each in result.test.prompts.values()}
    )
