"""A prompt and its model as a promptfoo config."""

import json
import re
from collections.abc import Iterable

import yaml

from midas.config.models import ModelConfig
from midas.deploy.promptfoo_providers import promptfoo_provider
from midas.prompt.exporting import StaticPrompt
from midas.prompt.pool import ReadyPrompt
from midas.result import Generation

_NUNJUCKS_TAG = re.compile(r"\{[{%#]|#\}|\{\Z")


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def promptfoo_config(
    prompt: ReadyPrompt, model: ModelConfig, generation: Generation
) -> tuple[str, list[str]]:
    """The YAML, and notes on what it cannot say."""
    static = StaticPrompt(prompt)
    names = _identifiers(static.placeholders)
    messages = static.spelled(lambda name: f"{{{{{names[name]}}}}}", _as_nunjucks)
    provider, notes = promptfoo_provider(model, generation)
    label = f"midas-{prompt.id}"
    # Promptfoo takes a single line with a slash, a backslash or a star for a file pattern.
    raw = json.dumps(messages, ensure_ascii=False, indent=2)
    config = {
        "description": label,
        "prompts": [{"label": label, "raw": raw}],
        "providers": [provider],
        "tests": [{"vars": {names[name]: f"Put the {name} here." for name in names}}],
    }
    return yaml.dump(config, Dumper=_Dumper, sort_keys=False, allow_unicode=True).rstrip(), notes


def _identifiers(names: Iterable[str]) -> dict[str, str]:
    """Nunjucks has no variable with a space or a dash, and reads a dot as a step into an object."""
    found: dict[str, str] = {}
    for name in names:
        identifier = re.sub(r"\W|^(?=\d)", "_", name)
        while identifier in found.values():
            identifier += "_"
        found[name] = identifier
    return found


def _as_nunjucks(text: str) -> str:
    """Promptfoo reads prompts as Nunjucks templates, so the text's own tags become strings."""
    return _NUNJUCKS_TAG.sub(lambda tag: f"{{{{ '{tag[0]}' }}}}", text)
