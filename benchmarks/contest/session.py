"""A system's side of a run: the endpoint, the metric, the budget, and reporting incumbents."""

import asyncio
import json
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks.contest.grading import Grader
from benchmarks.contest.records import Assignment, Entry, Submission, Usage
from benchmarks.tasks import Messages
from midas.evaluators.metrics.base import Score
from midas.rows import Row
from midas.text import estimate_tokens

Render = Callable[[str], Messages]
PATIENCE_SECONDS = 6 * 3600
"""A call can wait for minutes behind other runs that share a model, or for a slow critic."""
_DSPY_MARKER = re.compile(r"\[\[ ## \w+ ## \]\]")
_DIRECT = build_opener(ProxyHandler({}))


def output_in(reply: str) -> str:
    """The first field of a reply that has DSPy's markers; all of any other reply."""
    opening, *fields = _DSPY_MARKER.split(reply)
    return next((text.strip() for text in [*fields[:1], opening] if text.strip()), "")


class Session:
    """One system's run of one assignment."""

    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self._grader = Grader(assignment.task.objective, assignment.rows)
        self._threads = ThreadPoolExecutor(assignment.concurrency)
        self._incumbents: list[tuple[Usage, Render, int]] = []
        self._cost_at_last_step: float | None = None
        self._failure: Exception | None = None

    @property
    def row_tokens(self) -> float:
        """About how long an input and its reference are, for sizing settings to the budget."""
        return fmean(estimate_tokens(row.input + row.reference) for row in self.assignment.rows)

    def usage(self) -> Usage:
        return Usage(**_fetch(f"{self.assignment.url}/usage"))

    def report(self, render: Render, *, extra_tokens: int = 0) -> None:
        """Name a new incumbent. `extra_tokens` makes room for markup around its outputs."""
        max_tokens = self.assignment.task.max_tokens + extra_tokens
        self._incumbents.append((self.usage(), render, max_tokens))

    def can_take_another_step(self) -> bool:
        """Asked between a peer's steps: whether one more would end nearer to the budget.

        No step is cut short and wasted, so a peer ends a little under or over its budget.
        """
        # Peers log a failed call and go on, which would pass for a weak search.
        if self._failure:
            raise self._failure
        spent = self.usage().cost
        last_step = 0 if self._cost_at_last_step is None else spent - self._cost_at_last_step
        self._cost_at_last_step = spent
        return spent + last_step / 2 < self.assignment.trial.budget

    def grade(self, outputs: Sequence[str], rows: Sequence[Row]) -> list[Score]:
        """The outputs' grades on the task's objective."""
        return asyncio.run(self._grader.grade(outputs, rows))

    def generate(self, requests: Sequence[Messages]) -> list[str]:
        """The generator's replies, fetched concurrently."""
        return self._ask(requests, "generator", self.assignment.task.max_tokens, temperature=0)

    def criticise(self, requests: Sequence[Messages]) -> list[str]:
        """The critic's replies, fetched concurrently."""
        return self._ask(requests, "critic", self.assignment.trial.critic.max_tokens, temperature=1)

    def submission(self) -> Submission:
        """Stop the clock, then write out what each incumbent would ask for the test rows."""
        final, test_inputs = self.usage(), self.assignment.test_inputs
        entries = [
            Entry(usage=usage, requests=list(map(render, test_inputs)), max_tokens=max_tokens)
            for usage, render, max_tokens in self._incumbents
        ]
        return Submission(entries=entries, usage=final)

    def _ask(
        self, requests: Sequence[Messages], model: str, max_tokens: int, temperature: float
    ) -> list[str]:
        settings = {"model": model, "max_tokens": max_tokens, "temperature": temperature}

        def ask(messages: Messages) -> str:
            try:
                reply = _fetch(
                    f"{self.assignment.api_base}/chat/completions",
                    settings | {"messages": messages},
                )
            except HTTPError as error:
                # One prompt that is too long should not end a peer's run.
                if b"maximum context length" in (body := error.read()):
                    return ""
                error.add_note(body.decode())
                self._failure = error
                raise
            return str(reply["choices"][0]["message"]["content"]).strip()

        return list(self._threads.map(ask, requests))


def _fetch(url: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    with _DIRECT.open(Request(url, data, {"Content-Type": "application/json"})) as response:
        return json.load(response)
