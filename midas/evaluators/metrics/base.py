"""The interface that every metric has."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

from midas.frozen import Frozen
from midas.rows import Row

_BATCH_SIZE = 16


class Case(Frozen):
    """One output, with all that it may be measured against."""

    input: str
    output: str
    references: tuple[str, ...]
    context: str = ""
    row: dict[str, Any] = {}
    """All of the row's columns, where a user's function asks for them."""

    @classmethod
    def of(cls, row: Row, output: str) -> "Case":
        return cls(
            input=row.input,
            output=output,
            references=row.references,
            context=row.context,
            row=row.record,
        )


class Score(Frozen):
    """A score, where a metric has more to say than the number."""

    value: float
    parts: dict[str, float] = {}
    """The scores that it is made of, reported as `metric.part`."""
    feedback: str = ""

    @classmethod
    def of(cls, result: "float | Score") -> "Score":
        return result if isinstance(result, Score) else cls(value=result)

    def named(self, metric: str) -> dict[str, float]:
        """The score and its parts, under the names that they are reported by."""
        parts = {f"{metric}.{part}": value for part, value in self.parts.items()}
        return {metric: self.value} | parts


class Metric(Protocol):
    """A measure of outputs."""

    async def score(self, cases: Sequence[Case]) -> Sequence[float | Score]:
        """One score from 0 to 100 for each case, in order."""


@dataclass(frozen=True)
class BestReference:
    """A quick comparison of an output with a reference. The closest reference counts."""

    compare: Callable[[str, str], float]

    async def score(self, cases: Sequence[Case]) -> list[float]:
        return [
            max([self.compare(case.output, text) for text in case.references], default=0.0)
            for case in cases
        ]


class BlockingMetric(ABC):
    """A slow metric. It works off the event loop, one batch at a time."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(max_workers=1)

    async def score(self, cases: Sequence[Case]) -> list[float]:
        scores: list[float] = []
        for batch in in_batches(cases):
            scores += await asyncio.wrap_future(self._thread.submit(self._score, batch))
        return scores

    @abstractmethod
    def _score(self, cases: Sequence[Case]) -> list[float]: ...


def in_batches(cases: Sequence[Case]) -> Iterator[Sequence[Case]]:
    """A few cases at a time, which bounds memory and lets a cancelled call stop soon."""
    return (cases[start : start + _BATCH_SIZE] for start in range(0, len(cases), _BATCH_SIZE))
