"""litellm's list of models, read from its file, since importing litellm takes seconds."""

import json
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from midas.config.models import EMBEDDED_PREFIX, ModelConfig, Price
from midas.llm.calls import ModelInfo

_RATE = re.compile(
    r"(?P<side>input|output)_cost_per_(?:reasoning_)?token|(?P<cache>cache_creation)_input_token_cost"
)
_CONDITIONS = re.compile(r"(?:_above_(?P<thousands>\d+)k_tokens)?(?:_(?P<tier>[a-z]+))?")
# Ollama sets memory aside for the whole window, so a model's own maximum would be too much.
_OLLAMA_WINDOW = 8192
CACHE_WRITE_SURCHARGE = 0.25
"""What providers add for a token written to their cache, for prices that do not say."""

Entry = dict[str, Any]


def known_info(model: ModelConfig) -> ModelInfo:
    """A model's price and limits, from the config or else from the list."""
    if model.embedded:
        from midas.llm.embedded.files import context_window, locate

        own_window = context_window(locate(model.model.removeprefix(EMBEDDED_PREFIX)))
        free = Price(input=0, output=0)
        return ModelInfo(
            context_window=model.context_window or own_window, price=model.price or free
        )
    entry, tier = _entry(model), model.params.get("service_tier")
    window = entry.get("max_input_tokens")
    if is_ollama(model):
        window = model.params.get("num_ctx") or min(window or _OLLAMA_WINDOW, _OLLAMA_WINDOW)
    marks = _needs_cache_marks(model, entry)
    price = model.price or _price(entry, tier)
    dearest = _dearest_prices(entry, tier) if price and not model.price else {}
    if model.price and marks:
        written = model.price.input * (1 + CACHE_WRITE_SURCHARGE)
        dearest = {0: Price(input=written, output=model.price.output)}
    return ModelInfo(
        context_window=model.context_window or window,
        price=price,
        most_output_tokens=entry.get("max_output_tokens"),
        dearest_prices=dearest,
        needs_cache_marks=marks,
    )


def is_ollama(model: ModelConfig) -> bool:
    return model.provider in ("ollama", "ollama_chat")


def provider_of(model: ModelConfig) -> str:
    """The provider to which litellm sends a model, also one that is named without it."""
    listed = "/" not in model.model and _entry(model).get("litellm_provider")
    return re.split("-|_converse", listed)[0] if listed else model.provider


@cache
def _entries() -> dict[str, Entry]:
    package = find_spec("litellm")
    assert package and package.origin
    path = Path(package.origin).with_name("model_prices_and_context_window_backup.json")
    entries: dict[str, Entry] = json.loads(path.read_bytes())
    return entries


def _entry(model: ModelConfig) -> Entry:
    entries = _entries()
    entry = entries.get(model.model) or entries.get(model.model.partition("/")[2]) or {}
    return entries.get(entry.get("alias_of", ""), entry)


def _price(entry: Entry, tier: str | None) -> Price | None:
    read, written = (
        entry.get(f"{side}_cost_per_token_{tier}", entry.get(f"{side}_cost_per_token"))
        for side in ("input", "output")
    )
    if read is None or written is None:
        return None
    return Price(input=read * 1e6, output=written * 1e6)


def _dearest_prices(entry: Entry, tier: str | None) -> dict[int, Price]:
    """Writing to the cache, a service tier and a long context may each cost more."""
    rates = []
    for name, rate in entry.items():
        kind = _RATE.match(name)
        terms = kind and _CONDITIONS.fullmatch(name, kind.end())
        if kind and terms and terms["tier"] in (None, tier):
            rates.append((int(terms["thousands"] or 0) * 1000, kind["side"] or "input", rate * 1e6))

    def highest(side: str, tokens: int) -> float:
        return float(max(rate for above, of, rate in rates if of == side and above <= tokens))

    return {
        tokens: Price(input=highest("input", tokens), output=highest("output", tokens))
        for tokens in {above for above, _, _ in rates}
    }


def _needs_cache_marks(model: ModelConfig, entry: Entry) -> bool:
    """Claude caches only what is marked. Other models cache unasked, or refuse the marks."""
    provider = provider_of(model)
    hosts_claude = provider in ("bedrock", "vertex_ai", "azure_ai", "openrouter")
    caches = "claude" in model.model and entry.get("supports_prompt_caching", False)
    return provider == "anthropic" or (hosts_claude and caches)
