"""A prompt and its model as a promptfoo config."""

import json
import re

import yaml

from midas.config.models import ModelConfig
from midas.deploy.blanks import Blanks
from midas.result import Generation

_PROVIDERS = {
    "openai": "openai:chat",
    "hosted_vllm": "openai:chat",
    "local": "openai:chat",
    "anthropic": "anthropic:messages",
    "ollama_chat": "ollama:chat",
    "gemini": "google",
}
# Promptfoo cannot load the embedded model, so the config expects a server for it.
_LOCAL_SERVER = "http://127.0.0.1:8000/v1"
_NUNJUCKS_TAG = re.compile(r"\{[{%#]|#\}|\{\Z")


def promptfoo_config(blanks: Blanks, model: ModelConfig, generation: Generation) -> str:
    messages = blanks.spelled(lambda name: f"{{{{{name}}}}}", _as_nunjucks)
    settings = {
        "temperature": generation.temperature,
        "max_tokens": generation.max_tokens,
        "apiBaseUrl": _LOCAL_SERVER if model.embedded else model.api_base,
        "apiKeyEnvar": model.api_key_env,
    } | model.params
    given = {key: value for key, value in settings.items() if value is not None}
    label = f"midas-{blanks.prompt.id}"
    config = {
        "description": label,
        "prompts": [{"label": label, "raw": json.dumps(messages, ensure_ascii=False)}],
        "providers": [{"id": _provider_id(model.model), "config": given}],
        "tests": [{"vars": {name: f"Put the {name} here." for name in blanks.names}}],
    }
    return yaml.safe_dump(config, sort_keys=False, allow_unicode=True).rstrip()


def _provider_id(model: str) -> str:
    provider, _, name = model.partition("/")
    if not name:
        provider, name = "anthropic" if model.startswith("claude") else "openai", model
    return f"{_PROVIDERS.get(provider, provider)}:{name}"


def _as_nunjucks(text: str) -> str:
    """Promptfoo reads prompts as Nunjucks templates, so the text's own tags become strings."""
    return _NUNJUCKS_TAG.sub(lambda tag: f"{{{{ '{tag[0]}' }}}}", text)
