"""What passes between the referee and a system, and what is kept of a finished run."""

from statistics import fmean
from typing import Any

from benchmarks.tasks import Task
from midas.config.data import SplitSizes
from midas.frozen import Frozen
from midas.rows import Row

PEERS = ("gepa", "mipro", "capo")


class Usage(Frozen):
    """What a run has spent so far, as the server counts it."""

    calls: int = 0
    tokens: int = 0
    seconds: float = 0
    slot_use: float = 0


class Assignment(Frozen):
    """All that a system is given. Only its name and settings differ between systems."""

    system: str
    settings: dict[str, Any]
    task: Task
    sizes: SplitSizes
    seed: int
    budget: int
    url: str
    concurrency: int
    examples: tuple[Row, ...]
    dev: tuple[Row, ...]


class Entry(Frozen):
    """A prompt that a system held to be its best, as its requests for the test rows."""

    usage: Usage
    requests: list[list[dict[str, str]]]
    max_tokens: int


class Submission(Frozen):
    """A system's incumbents in order, and what it had spent when it ended."""

    entries: list[Entry]
    usage: Usage


class Point(Frozen):
    """An incumbent's ROUGE-1 on each test row, and what had been spent on finding it."""

    usage: Usage
    scores: list[float]

    @property
    def score(self) -> float:
        return fmean(self.scores)


class Outcome(Frozen):
    """A refereed run. Its first point is the seed prompt and its last is the system's answer."""

    system: str
    task: str
    seed: int
    usage: Usage
    points: list[Point]
    last_request: list[dict[str, str]]
    """What the answer looks like, on one test row."""

    @property
    def final(self) -> Point:
        return self.points[-1]

    @property
    def by_peer(self) -> bool:
        return self.system.partition(":")[0] in PEERS
