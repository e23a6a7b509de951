"""A run's config as it is stored, and what may change when the run goes on."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from midas.agents.program import check_program
from midas.config.models import ROLES
from midas.config.run import Config
from midas.errors import InputError
from midas.evaluators.metrics.custom import Function, function_name, import_function, unwrapped
from midas.evaluators.metrics.registry import NAMES, MetricSpec, check_metric, metric_name, resolve

REPORTED_METRICS = ("rouge1", "rouge2", "rougeL", "format")
_TABLES = ("path", "rows", "train", "dev", "test")
# These say where things are and how much may be spent, not what is searched for.
_MAY_CHANGE = re.compile(
    rf"(budget|ray|out|policy|start_from|learn_from|add|prompt\.file|agent_prompts\.\w+\.file|data\.({'|'.join(_TABLES)}))\b"
    r"|models\.\w+\.(api_base|api_key_env|price|max_concurrency|\w+_per_minute|timeout|retries|outage_minutes)"
)


def objective_specs(config: Config) -> dict[MetricSpec, float]:
    """The objective's metrics and weights; empty for `auto`."""
    if isinstance(config.objective, dict):
        return config.objective
    return {} if config.objective == "auto" else {config.objective: 1.0}


def metrics_by_name(specs: list[MetricSpec]) -> dict[str, MetricSpec]:
    """Checked metrics under the names that their scores will have."""
    named: dict[str, MetricSpec] = {}
    for spec in map(resolve, specs):
        check_metric(spec)
        shadows = callable(spec) and metric_name(spec) in NAMES
        if shadows or named.setdefault(metric_name(spec), spec) != spec:
            raise InputError(f"two metrics are called '{metric_name(spec)}': rename your function")
    return named


def program_of(config: Config) -> Function | None:
    """The user's function, checked. A stored run knows it by its module and name."""
    given = config.program
    function = import_function(given, "program") if isinstance(given, str) else given
    if function:
        check_program(function)
    return function


def strategy_name(config: Config) -> str:
    return _import_path(config.strategy)


def storable(config: Config) -> dict[str, Any]:
    """The settings that were given, without rows from memory and with functions by name."""
    stored: dict[str, Any] = json.loads(json.dumps(_plain(config, exclude_unset=True), default=str))
    return stored


def refuse_changes(stored: Config, given: Config, roles_answered: set[str]) -> None:
    """Going on under other settings would mix two searches in one result."""
    before, after = (dict(_leaves(_compared(config))) for config in (stored, given))
    # A model that never answered, such as a misspelt one, has left no mark on the search.
    untried = tuple(f"models.{role}." for role in ROLES if role not in roles_answered)
    for name in before | after:
        may_change = _MAY_CHANGE.match(name) or name.startswith(untried)
        if before.get(name) != after.get(name) and not may_change:
            raise InputError(
                f"the setting '{name}' has changed since this run began "
                f"(it was {before.get(name)!r}): change it back, or start a new run"
            )


def _compared(config: Config) -> dict[str, Any]:
    models = {role: config.models.of(role).model_dump() for role in ROLES}
    return _plain(config, exclude_unset=False) | {"models": models}


def _plain(config: Config, *, exclude_unset: bool) -> dict[str, Any]:
    apart: Any = {"objective": True, "metrics": True, "strategy": True, "program": True}
    apart["data"] = set(_TABLES)
    settings = config.model_dump(mode="json", exclude_unset=exclude_unset, exclude=apart)
    for name in _TABLES:
        if (table := getattr(config.data, name)) is not None:
            settings["data"][name] = str(table.resolve()) if isinstance(table, Path) else []
    weights = {_import_path(spec): weight for spec, weight in objective_specs(config).items()}
    objective = weights if len(weights) > 1 else next(iter(weights), "auto")
    settings |= {
        "strategy": strategy_name(config),
        "program": config.program and _import_path(config.program),
    }
    return settings | {"objective": objective, "metrics": list(map(_import_path, config.metrics))}


def _import_path(spec: MetricSpec) -> str:
    return spec if isinstance(spec, str) else f"{unwrapped(spec).__module__}:{function_name(spec)}"


def _leaves(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict) and key != "objective":
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
