import subprocess
import sys

import pytest

from midas.config.models import ModelConfig
from midas.llm.catalog import known_info
from midas.llm.gateway import Gateway
from midas.llm.route import Route


@pytest.mark.parametrize(
    "name",
    [
        "openai/gpt-5.2",
        "claude-haiku-4-5",
        "anthropic/claude-sonnet-latest",
        "gemini/gemini-2.5-pro",
    ],
)
def test_prices_and_windows_are_litellms(name):
    theirs, ours = Gateway()._litellm.get_model_info(name), known_info(ModelConfig(model=name))
    assert ours.context_window == theirs["max_input_tokens"]
    assert ours.price.of(1, 1000) == pytest.approx(
        theirs["input_cost_per_token"] + 1000 * theirs["output_cost_per_token"]
    )


def test_a_look_up_does_not_import_litellm():
    code = (
        "import sys; from midas.llm.catalog import *; "
        "assert known_info(ModelConfig(model='openai/gpt-5.2')).price; "
        "assert 'litellm' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_dearest_price_allows_for_long_contexts_and_cache_writes():
    def dearest(name, tokens):
        route = Route(model=(model := ModelConfig(model=name)), info=known_info(model))
        return route.dearest_price(tokens).input / route.info.price.input

    assert dearest("gemini/gemini-2.5-pro", 1000) == 1
    assert dearest("gemini/gemini-2.5-pro", 300_000) == 2
    assert dearest("anthropic/claude-haiku-4-5", 1000) == pytest.approx(1.25)
