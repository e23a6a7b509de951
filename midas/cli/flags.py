"""Turn flags into settings."""

from argparse import Namespace
from typing import Any

from midas.config.models import ModelConfig, ModelsConfig
from midas.config.run import Config, read_settings, validated
from midas.errors import InputError

_DATA = ("input", "reference", "context", "group", "feedback", "sheet", "encoding")
_MODEL = ("model", "api_base", "api_key_env", "max_concurrency")
_BUDGET = ("calls", "tokens", "usd", "minutes")
_TOP = ("prompt", "objective", "policy", "seed", "strategy", "start_from", "out")


def _given(options: Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def data_flags(options: Namespace) -> dict[str, Any]:
    given = _given(options, _DATA)
    if len(given.get("reference", ())) == 1:
        given["reference"] = given["reference"][0]
    return given


def model_flags(options: Namespace) -> dict[str, Any]:
    return _given(options, _MODEL)


def budget_flags(options: Namespace) -> dict[str, Any]:
    return _given(options, _BUDGET)


def config_from(options: Namespace) -> Config:
    """The config file's settings, if there is one, overridden by the flags."""
    settings = read_settings(options.config) if options.config else {}
    if not (options.data or "data" in settings):
        raise InputError("name a data file, or give --config; `midas init DATA` writes a config")
    if options.data:
        data = _section(settings, "data")
        settings["data"] = {key: data[key] for key in data.keys() - {"path", "rows", "train"}}
        settings["data"]["path"] = options.data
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
    return Config.parse(settings | _given(options, _TOP))


def _section(settings: dict[str, Any], name: str) -> dict[str, Any]:
    section = settings.get(name) or {}
    if not isinstance(section, dict):
        raise InputError(f"config: {name}: give keys and values under it, not a single value")
    return section
