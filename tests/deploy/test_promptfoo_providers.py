import pytest

from midas.config.models import ModelConfig
from midas.deploy.promptfoo_providers import promptfoo_provider
from midas.result import Generation

URL = "http://127.0.0.1:9/v1"


def entry(name, temperature=0, **settings):
    generation = Generation(model=name, max_tokens=77, temperature=temperature)
    return promptfoo_provider(ModelConfig(model=name, **settings), generation)


@pytest.mark.parametrize(
    ("name", "id", "limit"),
    [
        ("gpt-5-mini", "openai:chat:gpt-5-mini", "max_completion_tokens"),
        ("azure/mine", "azure:chat:mine", "max_tokens"),
        ("claude-haiku-4-5", "anthropic:messages:claude-haiku-4-5", "max_tokens"),
        ("gemini/gemini-2.5-flash", "google:gemini-2.5-flash", "maxOutputTokens"),
        ("vertex_ai/gemini-2.5-flash", "vertex:chat:gemini-2.5-flash", "maxOutputTokens"),
        (
            "bedrock/converse/us.amazon.nova-v1:0",
            "bedrock:converse:us.amazon.nova-v1:0",
            "maxTokens",
        ),
        ("together_ai/maker/model", "togetherai:chat:maker/model", "max_tokens"),
        ("fireworks_ai/model", "fireworks:accounts/fireworks/models/model", "max_tokens"),
        ("ollama/llama3:8b", "ollama:chat:llama3:8b", "num_predict"),
    ],
)
def test_each_provider_has_promptfoos_name_and_keeps_the_limit(name, id, limit):
    provider, notes = entry(name)
    assert (provider["id"], provider["config"][limit], notes) == (id, 77, [])


def test_a_temperature_that_was_not_sent_gets_no_default():
    config = entry("openai/thinker", temperature=None)[0]["config"]
    assert "temperature" not in config
    assert config["omitDefaults"]


@pytest.mark.parametrize("name", ["groq/model", "together_ai/model", "unheard_of/model"])
def test_the_users_endpoint_is_called_and_not_given_another_key(name):
    provider, _ = entry(name, api_base=URL)
    assert provider["id"] == "openai:chat:model"
    assert (provider["config"]["apiBaseUrl"], provider["config"]["apiKey"]) == (URL, "no-key")


def test_params_are_passed_on_or_named_as_lost():
    params = {"top_p": 0.5, "seed": 3, "extra_body": {"min_p": 0.1}}
    config = entry("hosted_vllm/model", params=params)[0]["config"]
    assert (config["top_p"], config["passthrough"]) == (0.5, {"seed": 3, "min_p": 0.1})
    provider, (note,) = entry("gemini/model", params=params)
    assert provider["config"]["topP"] == 0.5
    assert note.endswith("seed, min_p.")
