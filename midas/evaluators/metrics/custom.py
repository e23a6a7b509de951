"""A user's own function as a metric."""

import asyncio
import importlib
import inspect
import reprlib
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from midas.errors import InputError, suggest
from midas.evaluators.metrics.base import Case, in_batches

Function = Callable[..., Any]

_OPTIONAL_PARAMETERS = ("input", "context", "references")


class CustomMetric:
    """Calls `function(output, reference)`, sync or async, for each reference and keeps the best."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._name = function_name(function)
        self._wanted = wanted_parameters(function)
        # One thread: the function may block, and need not be thread-safe.
        self._thread = ThreadPoolExecutor(max_workers=1)

    async def score(self, cases: Sequence[Case]) -> list[float]:
        scores: list[float] = []
        for batch in in_batches(cases):
            scores += await asyncio.gather(*map(self._best, batch))
        return scores

    async def _best(self, case: Case) -> float:
        # A function that takes all the references combines them itself.
        references = case.references[:1] if "references" in self._wanted else case.references
        return max([self._checked(await self._call(case, text)) for text in references or [""]])

    async def _call(self, case: Case, reference: str) -> Any:
        value = await asyncio.wrap_future(self._thread.submit(self._start, case, reference))
        with self._explaining_errors():
            return await value if inspect.isawaitable(value) else value

    def _start(self, case: Case, reference: str) -> Any:
        extras = {name: getattr(case, name) for name in self._wanted}
        # Caught in the thread, because a StopIteration cannot cross to the event loop.
        with self._explaining_errors():
            return self._function(case.output, reference, **extras)

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            raise InputError(
                f"the metric '{self._name}' raised {_describe(error)}; fix the function"
            ) from error

    def _checked(self, value: Any) -> float:
        if getattr(value, "shape", None) == ():  # a NumPy or PyTorch scalar
            value = value.item()
        if isinstance(value, bool):
            return 100.0 * value
        if isinstance(value, int | float) and 0 <= value <= 100:
            return float(value)
        shown = " ".join(reprlib.repr(value).split())
        raise InputError(
            f"the metric '{self._name}' returned {shown}; return a number from 0 to 100, or a bool"
        )


def import_function(path: str) -> Function:
    """The function that `module:function` names. The module may be in the current folder."""
    module_name, _, name = path.partition(":")
    # Last, so that a stray file there cannot stand in for an installed package.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"the metric '{path}' does not import ({_describe(error)}); "
            "write module:function, for a module that is installed or in the current folder"
        ) from error
    functions: dict[str, Function] = dict(inspect.getmembers(module, callable))
    if name not in functions:
        raise InputError(f"'{module_name}' has no function '{name}'; {suggest(name, functions)}")
    return functions[name]


def unwrapped(function: Function) -> Function:
    """The function itself, without any `functools.partial` around it."""
    return unwrapped(function.func) if isinstance(function, partial) else function


def function_name(function: Function) -> str:
    """The function's name, or the class's for an object that can be called."""
    return str(getattr(unwrapped(function), "__name__", type(function).__name__))


def wanted_parameters(function: Function) -> list[str]:
    """Which fields of a case the function asks for. Refuses one that cannot be called."""
    try:
        signature = inspect.signature(function)
        wanted = [name for name in _OPTIONAL_PARAMETERS if name in signature.parameters]
        signature.bind("output", "reference", **dict.fromkeys(wanted))
    except TypeError as error:
        raise InputError(
            f"the metric '{function_name(function)}' cannot be called ({error}); give it the "
            f"parameters output, reference, then any of {', '.join(_OPTIONAL_PARAMETERS)}"
        ) from error
    except ValueError:  # compiled functions may have no signature
        return []
    return wanted


def _describe(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:200]
