"""The user's own function in the Generator's place. Its `ask` is the Generator."""

import asyncio
import inspect
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from typing import Any

from midas.agents.messages import Generate, Generated
from midas.data.inputs import as_text, locate_value, opened_json, readable
from midas.errors import InputError, suggest
from midas.mailbox import Failure, Mailbox, Responder
from midas.rows import Row

RAISED = "the program raised"
_ENDS_THE_JOB = ("budget", "fatal", "lost")


class CallFailed(Exception):
    """What `ask` raises in a program when the model gives no answer."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


class Program(Responder):
    """Runs where the user's code was loaded, so it may hold files, clients and closures."""

    def __init__(self, function: Callable[..., Any], generator: Mailbox, slots: int) -> None:
        super().__init__({Generate: self._generate})
        self._function, self._generator = function, generator
        self._threads = ThreadPoolExecutor(slots, thread_name_prefix="midas-program")
        self._slots = asyncio.Semaphore(slots)
        self.calls_per_row = 1
        """The most that any row has taken so far."""

    async def _generate(self, request: Generate) -> Generated | Failure:
        asked: list[Row] = []
        replies: list[Generated | Failure] = []

        async def ask(**variables: Any) -> str:
            row = _filled(request, variables)
            # The same question twice in a row's program is meant as a second draw.
            repeats = asked.count(row)
            asked.append(row)
            sample = f"{request.sample}/{repeats}" if repeats else request.sample
            replies.append(reply := await self._generator.ask(request.but(row=row, sample=sample)))
            if isinstance(reply, Failure):
                raise CallFailed(reply)
            return reply.output

        output: str | Failure
        try:
            async with self._slots:
                output = as_text(await self._call(_unlabelled(request.row), ask)).strip()
        except CallFailed as error:
            output = error.failure
        except (Exception, SystemExit) as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
            output = Failure(kind="raised", message=f"{RAISED} {cause}")
        self.calls_per_row = max(self.calls_per_row, len(asked))
        # Whatever the program made of it, an answer without its budget must not be scored.
        stops = [
            each for each in replies if isinstance(each, Failure) and each.kind in _ENDS_THE_JOB
        ]
        if stops:
            return stops[0]
        if isinstance(output, Failure):
            return output
        answers = [each for each in replies if isinstance(each, Generated)]
        return Generated(
            output=output,
            cut_off=any(each.cut_off for each in answers),
            carried_over=tuple(w for each in answers for w in each.carried_over if w in output),
            input_tokens=sum(each.input_tokens for each in answers),
            output_tokens=sum(each.output_tokens for each in answers),
        )

    async def _call(self, record: dict[str, Any], ask: Callable[..., Any]) -> Any:
        if _is_async(self._function):
            return await self._function(record, ask)
        loop = asyncio.get_running_loop()

        def blocking_ask(**variables: Any) -> Any:
            return asyncio.run_coroutine_threadsafe(ask(**variables), loop).result()

        def run() -> Any:
            try:
                return self._function(record, blocking_ask)
            except StopIteration as error:  # It cannot cross to the event loop.
                raise RuntimeError("StopIteration") from error

        return await loop.run_in_executor(self._threads, run)


def check_program(function: Callable[..., Any]) -> None:
    try:
        inspect.signature(function).bind("row", "ask")
    except TypeError as error:
        raise InputError(
            f"the program cannot be called ({error}); give it `row` and `ask`"
        ) from None


def _unlabelled(row: Row) -> dict[str, Any]:
    """The record as it would be in daily use. A program that saw the answer could pass it on."""
    places = [found[0] for name in row.labels if (found := locate_value(row.record, name))]
    record: dict[str, Any] = _without(deepcopy(row.record), places)
    return record


def _without(value: Any, places: list[tuple[Any, ...]]) -> Any:
    if not places:
        return value
    holder = opened_json(value)
    kept = {
        key: _without(inner, [place[1:] for place in places if place[0] == key])
        for key, inner in (holder.items() if isinstance(holder, dict) else enumerate(holder))
        if (key,) not in places
    }
    rest = kept if isinstance(holder, dict) else list(kept.values())
    return json.dumps(rest, ensure_ascii=False) if isinstance(value, str) else rest


def _is_async(function: Callable[..., Any]) -> bool:
    return any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))


def _filled(request: Generate, given: dict[str, Any]) -> Row:
    """The row with the variables that the program gives. The others are the row's own."""
    row, names = request.row, set(request.prompt.variables.values())
    texts = {name: readable(value) for name, value in given.items() if name in names}
    # `ask(**row)` is fine: the columns that the prompt does not name are not sent.
    for name in given.keys() - names - row.record.keys():
        raise TypeError(f"the prompt has no variable '{name}'; {suggest(name, sorted(names))}")
    for name in names - {"input", "context", *row.variables, *texts}:
        raise TypeError(f"ask needs a value for '{name}', which is no column")
    built_in = {name: texts.pop(name) for name in ("input", "context") if name in texts}
    return row.but(**built_in, variables=row.variables | texts, record={}, labels=())
