"""A user's own function as a metric."""

import asyncio
import importlib
import inspect
import reprlib
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

from midas.errors import InputError, suggest
from midas.evaluators.metrics.base import Case, Score, in_batches

Function = Callable[..., Any]

_BY_POSITION = ("output", "reference")
_BY_NAME = ("input", "context", "references", "row")


class CustomMetric:
    """Calls `function(output, reference)`, sync or async, for each reference and keeps the best."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._name = function_name(function)
        self._wanted = wanted_parameters(function)
        # One thread: the function may block, and need not be thread-safe.
        self._thread = ThreadPoolExecutor(max_workers=1)

    async def score(self, cases: Sequence[Case]) -> list[Score]:
        scores: list[Score] = []
        for batch in in_batches(cases):
            scores += await asyncio.gather(*map(self._best, batch))
        return scores

    async def _best(self, case: Case) -> Score:
        wanted = self._wanted.values()
        # A function that takes all the references combines them itself.
        each = "reference" in wanted and "references" not in wanted
        references = (case.references if each else case.references[:1]) or [""]
        scores = [self._read(await self._call(case, text)) for text in references]
        return max(scores, key=lambda score: score.value)

    async def _call(self, case: Case, reference: str) -> Any:
        value = await asyncio.wrap_future(self._thread.submit(self._start, case, reference))
        with self._explaining_errors():
            return await value if inspect.isawaitable(value) else value

    def _start(self, case: Case, reference: str) -> Any:
        # A copy, so that what a function does to its row is not seen by the next call.
        given = dict(case) | {"reference": reference, "row": deepcopy(case.row)}
        positional = [given[what] for at, what in self._wanted.items() if isinstance(at, int)]
        named = {at: given[what] for at, what in self._wanted.items() if isinstance(at, str)}
        # Caught in the thread, because a StopIteration cannot cross to the event loop.
        with self._explaining_errors():
            return self._function(*positional, **named)

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            raise InputError(
                f"the metric '{self._name}' raised {_describe(error)}; fix the function"
            ) from error

    def _read(self, result: Any) -> Score:
        value, feedback = result, None
        if isinstance(result, tuple | list) and len(result) == 2:
            if isinstance(result[1], str | None):
                value, feedback = result
        elif isinstance(result, Mapping) and "score" in result:
            value, feedback = result["score"], result.get("feedback")
        elif hasattr(result, "score"):
            value, feedback = result.score, getattr(result, "feedback", None)
        return Score(value=self._checked(value), feedback=str(feedback or "").strip())

    def _checked(self, value: Any) -> float:
        if getattr(value, "shape", None) == ():  # a NumPy or PyTorch scalar
            value = value.item()
        if isinstance(value, bool):
            return 100.0 * value
        if isinstance(value, int | float) and 0 <= value <= 100:
            return float(value)
        shown = " ".join(reprlib.repr(value).split())
        raise InputError(
            f"the metric '{self._name}' returned {shown}; "
            "return, alone or with a feedback text, a number from 0 to 100 or a bool"
        )


def import_function(path: str, what: str = "metric") -> Function:
    """The function that `module:function` names. The module may be in the current folder."""
    module_name, _, name = path.partition(":")
    # Last, so that a stray file there cannot stand in for an installed package.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"the {what} '{path}' does not import ({_describe(error)}); "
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


def wanted_parameters(function: Function) -> dict[int | str, str]:
    """What to pass at each position and under each name. Refuses a function that wants more.

    A parameter that is named after a part of the case gets it. The first two others get the output
    and the reference.
    """
    try:
        signature = inspect.signature(function)
    except ValueError:  # compiled functions may have no signature
        return dict(enumerate(_BY_POSITION))
    wanted: dict[int | str, str] = {}
    unplaced = list(_BY_POSITION)
    for position, (name, parameter) in enumerate(signature.parameters.items()):
        if parameter.kind is parameter.VAR_POSITIONAL:
            wanted |= dict(enumerate(unplaced, position))
            unplaced = []
        elif name in _BY_NAME:
            by_position = unplaced and parameter.kind < parameter.KEYWORD_ONLY
            wanted[position if by_position else name] = name
        elif position > 1 and parameter.default is not parameter.empty and name not in unplaced:
            unplaced = []  # A setting of the function's own, as in `f(output, row, strict=False)`.
        elif unplaced and parameter.kind < parameter.KEYWORD_ONLY:
            wanted[position] = unplaced.pop(0)
    try:
        if "output" not in wanted.values():
            raise TypeError("it takes no output")
        names = [at for at in wanted if isinstance(at, str)]
        signature.bind(*range(len(wanted) - len(names)), **dict.fromkeys(names))
    except TypeError as error:
        raise InputError(
            f"the metric '{function_name(function)}' cannot be called ({error}); give it the "
            f"parameter output, then any of reference, {', '.join(_BY_NAME)}"
        ) from error
    return wanted


def _describe(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:200]
