"""Turn flags into settings."""

from argparse import Namespace
from typing import Any

from midas.config.models import ModelConfig, ModelsConfig
from midas.config.run import Config, read_settings, validated
from midas.errors import InputError
from midas.prompt.source import prompt_source

_DATA = ("input", "reference", "context", "group", "feedback", "sheet", "encoding")
_MODEL = ("model", "api_base", "api_key_env", "max_concurrency")
_BUDGET = ("calls", "tokens", "usd", "minutes")
_TOP = ("add", "keep", "program", "objective", "policy", "seed", "strategy", "start_from", "out")
# What a run that starts from another does not take over.
_OF_ONE_RUN = {"prompt", "keep", "policy", "splits", "out", "add", "learn_from"}
_OF_ONE_FILE = {"dev", "test", "feedback", "sheet", "encoding"}


def _given(options: Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def data_flags(options: Namespace) -> dict[str, Any]:
    given = _given(options, _DATA)
    if len(given.get("reference", ())) == 1:
        given["reference"] = given["reference"][0]
    return given


def data_arguments(options: Namespace) -> list[str]:
    """The data flags as they would be typed again."""
    return [
        f"--{name}=" + value.replace("\n", "\\n")
        for name, given in _given(options, _DATA).items()
        for value in (given if isinstance(given, list) else [given])
    ]


def model_flags(options: Namespace) -> dict[str, Any]:
    given = _given(options, _MODEL)
    for model, price in options.prices or ():
        if model in ("", options.model):
            given["price"] = price
        elif not getattr(options, "models", None):
            raise InputError(f"--price names {model}, which is not --model")
    return given


def budget_flags(options: Namespace) -> dict[str, Any]:
    return _given(options, _BUDGET)


def config_from(options: Namespace) -> Config:
    """The settings of the config file or of the earlier run, overridden by the flags."""
    settings = _base_settings(options)
    has_table = (options.config or getattr(options, "add", None)) and "data" in settings
    if not (options.data or has_table):
        raise InputError("name a data file, or give --config; `midas init DATA` writes a config")
    if options.data:
        columns = _without(_section(settings, "data"), {"rows", "train"})
        settings["data"] = columns | {"path": options.data}
    overrides = {
        "data": data_flags(options),
        "budget": budget_flags(options),
        "ray": {"address": options.ray_address} if options.ray_address else {},
    }
    for name, given in overrides.items():
        settings[name] = _section(settings, name) | given
    if given := model_flags(options):
        models = validated(ModelsConfig, _section(settings, "models"))
        default = validated(ModelConfig, given).inheriting(models.default)
        settings["models"] = models.model_copy(update={"default": default})
        settings["models"].model_fields_set.add("default")
    if options.prompt is not None:
        settings["prompt"] = prompt_source(options.prompt)
    return Config.parse(settings | _given(options, _TOP))


def _base_settings(options: Namespace) -> dict[str, Any]:
    earlier = getattr(options, "start_from", None)
    if options.config:
        # The earlier winner is the prompt to beat, and a flag overrides the file.
        return _without(read_settings(options.config), {"prompt", "keep"} if earlier else set())
    if not earlier:
        return {}
    from midas.store.folder import StoredRun

    stored = StoredRun(earlier).settings
    return _without(stored, _OF_ONE_RUN) | {"data": _without(stored["data"], _OF_ONE_FILE)}


def _without(settings: dict[str, Any], keys: set[str]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in keys}


def _section(settings: dict[str, Any], name: str) -> dict[str, Any]:
    section = settings.get(name) or {}
    if not isinstance(section, dict):
        raise InputError(f"config: {name}: give keys and values under it, not a single value")
    return section
