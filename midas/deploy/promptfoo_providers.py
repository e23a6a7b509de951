"""A litellm model and its settings as one of promptfoo's providers."""

from dataclasses import dataclass, field, replace
from typing import Any

from midas.config.models import ModelConfig
from midas.config.params import without_secrets
from midas.result import Generation

# Promptfoo cannot load the embedded model, so the config expects a server for it.
_LOCAL_SERVER = "http://127.0.0.1:8000/v1"
_NEVER_IN_THE_BODY = {"max_completion_tokens", "extra_body", "extra_headers", "headers"}


@dataclass(frozen=True)
class _Dialect:
    """What one of promptfoo's providers calls the settings."""

    prefix: str
    limits: tuple[str, ...] = ("max_tokens",)
    params: dict[str, str] = field(default_factory=dict)
    """By litellm's name."""
    body: str | None = None
    """The key whose settings go into the request as they are. "" is the config itself."""
    takes_url: bool = True
    omits_defaults: bool = False


def _same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def _like_openai(prefix: str, **params: str) -> _Dialect:
    # It reads only the limit that it thinks the model takes.
    limits = ("max_tokens", "max_completion_tokens")
    return _Dialect(prefix, limits, _same("top_p") | params, "passthrough", omits_defaults=True)


_GOOGLE = {"top_p": "topP", "top_k": "topK", "stop": "stopSequences"}
_OPENAI = _like_openai("openai:chat")
_PROXY = _like_openai("litellm:chat")
_OLLAMA = _Dialect(
    "ollama:chat",
    ("num_predict",),
    _same("top_p", "top_k", "seed", "stop", "num_ctx", "repeat_penalty", "think"),
    takes_url=False,
)
_DIALECTS = {
    **dict.fromkeys(("openai", "hosted_vllm", "lm_studio", "llamafile", "local"), _OPENAI),
    **{
        name: replace(_like_openai(name), takes_url=False)
        for name in ("deepseek", "groq", "perplexity", "xai")
    },
    "openrouter": _like_openai("openrouter"),
    "azure": _like_openai("azure:chat", api_version="apiVersion"),
    "fireworks_ai": _like_openai("fireworks"),
    "huggingface": _like_openai("huggingface:chat"),
    "litellm_proxy": _PROXY,
    "together_ai": _Dialect("togetherai:chat", body="", takes_url=False),
    "cerebras": _Dialect("cerebras", ("max_completion_tokens",), body="", takes_url=False),
    "mistral": _Dialect("mistral:chat", params={"top_p": "top_p", "seed": "random_seed"}),
    "anthropic": _Dialect("anthropic:messages", params=_same("top_p", "top_k", "thinking")),
    "gemini": _Dialect("google", ("maxOutputTokens",), _GOOGLE),
    "vertex_ai": _Dialect(
        "vertex:chat",
        ("maxOutputTokens",),
        _GOOGLE | {"vertex_project": "projectId", "vertex_location": "region"},
        takes_url=False,
    ),
    "bedrock": _Dialect(
        "bedrock:converse",
        ("maxTokens",),
        {"top_p": "topP", "stop": "stopSequences", "aws_region_name": "region"},
        takes_url=False,
    ),
    "ollama": _OLLAMA,
    "ollama_chat": _OLLAMA,
}


def promptfoo_provider(
    model: ModelConfig, generation: Generation
) -> tuple[dict[str, Any], list[str]]:
    """An entry of `providers`, and notes on what it cannot say."""
    dialect, name, notes = _dialect_of(model)
    config: dict[str, Any] = dict.fromkeys(dialect.limits, generation.max_tokens)
    if generation.temperature is not None:
        config["temperature"] = generation.temperature
    elif dialect.omits_defaults:
        config["omitDefaults"] = True
    url = _LOCAL_SERVER if model.embedded else model.api_base
    given = {"apiBaseUrl": url, "apiKeyEnvar": model.api_key_env}
    place = {key: value for key, value in given.items() if value}
    if dialect is _OPENAI and url and not model.api_key_env:
        # Otherwise promptfoo sends OPENAI_API_KEY to that server.
        place["apiKey"] = "no-key"
    lost = [] if dialect.takes_url else [*place.values()]
    config |= place if dialect.takes_url else {}
    if dialect is _OLLAMA and model.context_window:
        config["num_ctx"] = model.context_window
    lost += _add_params(config, dialect, without_secrets(model.params))
    if lost:
        notes.append(f"Promptfoo's {dialect.prefix} has no place here for: {', '.join(lost)}.")
    return {"id": f"{dialect.prefix}:{name}", "config": config}, notes


def _dialect_of(model: ModelConfig) -> tuple[_Dialect, str, list[str]]:
    name = model.model.partition("/")[2] or model.model
    if model.provider == "bedrock":
        name = name.removeprefix("converse/").removeprefix("invoke/")
    if model.provider == "fireworks_ai" and "/" not in name:
        name = f"accounts/fireworks/models/{name}"
    if dialect := _DIALECTS.get(model.provider):
        # Such a provider would call its maker's host in place of the user's.
        elsewhere = model.api_base and not dialect.takes_url and dialect.body is not None
        return _OPENAI if elsewhere else dialect, name, []
    if model.api_base:
        return _OPENAI, name, ["The config calls the endpoint in OpenAI's format."]
    return _PROXY, model.model, [f"The config reaches {model.model} through a litellm proxy."]


def _add_params(config: dict[str, Any], dialect: _Dialect, params: dict[str, Any]) -> list[str]:
    """Gives the names of those that this provider cannot send."""
    headers = params.get("extra_headers", {}) | params.get("headers", {})
    rest = {name: value for name, value in params.items() if name not in _NEVER_IN_THE_BODY}
    config |= {key: rest.pop(name) for name, key in dialect.params.items() if name in rest}
    rest |= params.get("extra_body", {})
    if dialect.body is not None and rest:
        config |= {dialect.body: rest} if dialect.body else rest
    if dialect.body and headers:
        config["headers"] = headers
    return [*(rest if dialect.body is None else ()), *(() if dialect.body else headers)]
