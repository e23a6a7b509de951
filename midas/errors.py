"""The errors that a user can act on. Each message is one line: the cause, then the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class MidasError(Exception):
    """Base of every error that MIDAS raises on purpose."""

    exit_status = 1


class InputError(MidasError, ValueError):
    """The data, the config or the command is wrong."""

    exit_status = 2


class RunError(MidasError):
    """A run could not go on. What it paid for is in its journal."""


def suggest(name: str, valid: Iterable[str]) -> str:
    """The remedy for a misspelt name: the nearest valid one, or else the choices."""
    choices = list(valid)
    if nearest := get_close_matches(name, choices, n=1):
        return f"did you mean '{nearest[0]}'?"
    shown = ", ".join(choices[:30]) + (", …" if len(choices) > 30 else "")
    return f"choose from: {shown}"


def missing_extra(feature: str) -> InputError:
    """The error for a feature that needs PyTorch in an install without it."""
    return InputError(
        f"{feature} needs PyTorch: install midas-prompt with its 'local' extra "
        "(pip install '.[local]' in a clone)"
    )
