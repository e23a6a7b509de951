"""MIDAS learns a house style from examples and finds the prompt that reproduces it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from midas.comparison.models import acompare_models, compare_models
    from midas.comparison.strategies import acompare, compare
    from midas.config.run import Config
    from midas.deploy.run import Run
    from midas.engine.meter import Progress
    from midas.errors import InputError, MidasError, RunError
    from midas.orchestrator.orchestrator import Orchestrator
    from midas.result import Result
    from midas.strategies import Draft, Examples, Search, Strategy

__all__ = [
    "Config",
    "Draft",
    "Examples",
    "InputError",
    "MidasError",
    "Orchestrator",
    "Progress",
    "Result",
    "Run",
    "RunError",
    "Search",
    "Strategy",
    "acompare",
    "acompare_models",
    "compare",
    "compare_models",
]

# Imported on first use, so that the command and each actor load only what they need.
_HOMES = {
    "Config": "config.run",
    "Draft": "strategies",
    "Examples": "strategies",
    "Search": "strategies",
    "Strategy": "strategies",
    "InputError": "errors",
    "MidasError": "errors",
    "Orchestrator": "orchestrator.orchestrator",
    "Progress": "engine.meter",
    "Result": "result",
    "Run": "deploy.run",
    "RunError": "errors",
    "acompare": "comparison.strategies",
    "acompare_models": "comparison.models",
    "compare_models": "comparison.models",
    "compare": "comparison.strategies",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'midas' has no attribute '{name}'")
    return getattr(import_module(f"midas.{_HOMES[name]}"), name)
