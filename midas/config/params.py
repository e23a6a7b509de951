"""What `params` may hand to litellm. The config is stored in the run folder, so never a secret."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

VARIABLE_PREFIX = "os.environ/"
_GROUPS = ("extra_headers", "headers", "extra_body")
_SECRET_NAME = re.compile(
    r"(?<!cache_)key(?![a-z])|secret|password|credential|auth(?!or_)|cookie|signature"
    r"|(?<!eos_)(?<!bos_)(?<!pad_)(?<!stop_)token$",
    re.IGNORECASE,
)
_SECRET_HEADER_VALUE = re.compile(r"^(Bearer |Basic |sk-)|[A-Za-z0-9]{24}")
_OWN_SETTINGS = {"messages", "base_url", "n", "stream"}
_OTHER_LIMITS = re.compile(
    r"max_?(completion|output|new)?_?tokens(_to_sample)?|n(um)?_predict", re.I
)
_UNCOUNTED = {"best_of", "context_window_fallback_dict", "fallbacks", "model_list", "retry_policy"}


def check_params(params: Mapping[str, Any], own_settings: Collection[str]) -> None:
    """Refuse a secret, and whatever would get past the budget."""
    for group, name, value in _entries(params):
        suspect = "headers" in group and _SECRET_HEADER_VALUE.search(str(value))
        if name == "api_key" and not group:
            raise ValueError("'api_key' would be stored in the run folder; use api_key_env")
        if (suspect or _SECRET_NAME.search(name)) and not variable_in(value):
            raise ValueError(
                f"'{name}' would be stored in the run folder: put it in an environment "
                f"variable, and write {VARIABLE_PREFIX}NAME here"
            )
        if (group, name) == ("", "max_completion_tokens"):
            if not (isinstance(value, int) and value > 0):
                raise ValueError(f"'{name}' must be a whole number above 0")
        elif _OTHER_LIMITS.fullmatch(name):
            raise ValueError(f"'{name}' cannot be set under params: set the model's max_tokens")
        elif name in _UNCOUNTED:
            raise ValueError(f"'{name}' makes requests that no budget can count: leave it out")
        elif name in _OWN_SETTINGS or (name in own_settings and not group):
            raise ValueError(f"'{name}' cannot be set under params")


def variable_in(value: Any) -> str | None:
    """The environment variable that a value stands for."""
    refers = isinstance(value, str) and value.startswith(VARIABLE_PREFIX)
    return value.removeprefix(VARIABLE_PREFIX) if refers else None


def variables_in(params: Mapping[str, Any]) -> list[str]:
    return [name for _, _, value in _entries(params) if (name := variable_in(value))]


def filled(params: Mapping[str, Any], variables: Mapping[str, str]) -> dict[str, Any]:
    """The params with the values of the variables that they name. The others are left out."""
    result: dict[str, Any] = {}
    for name, value in params.items():
        if name in _GROUPS and isinstance(value, dict):
            result[name] = filled(value, variables)
        elif (variable := variable_in(value)) is None:
            result[name] = value
        elif variable in variables:
            result[name] = variables[variable]
    return result


def without_secrets(params: Mapping[str, Any]) -> dict[str, Any]:
    return filled(params, {})


def _entries(params: Mapping[str, Any], group: str = "") -> Iterator[tuple[str, str, Any]]:
    for name, value in params.items():
        if name in _GROUPS and isinstance(value, dict):
            yield from _entries(value, name)
        else:
            yield group, str(name), value
