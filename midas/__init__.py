"""MIDAS learns a house style from examples and finds the prompt that reproduces it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from midas.config.run import Config
    from midas.errors import InputError, MidasError, RunError
    from midas.orchestrator.compare import acompare, compare
    from midas.orchestrator.daily_use.run import Run
    from midas.orchestrator.meter import Progress
    from midas.orchestrator.orchestrator import Orchestrator
    from midas.result import Result

__all__ = [
    "Config",
    "InputError",
    "MidasError",
    "Orchestrator",
    "Progress",
    "Result",
    "Run",
    "RunError",
    "acompare",
    "compare",
]

# Imported on first use, so that the command and each actor load only what they need.
_HOMES = {
    "Config": "config.run",
    "InputError": "errors",
    "MidasError": "errors",
    "Orchestrator": "orchestrator.orchestrator",
    "Progress": "orchestrator.meter",
    "Result": "result",
    "Run": "orchestrator.daily_use.run",
    "RunError": "errors",
    "acompare": "orchestrator.compare",
    "compare": "orchestrator.compare",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'midas' has no attribute '{name}'")
    return getattr(import_module(f"midas.{_HOMES[name]}"), name)
