"""What passes between the referee and a system, and what is kept of a finished run."""

import hashlib
import json
from statistics import fmean
from typing import Any

from benchmarks.tasks import Messages, Task
from midas.frozen import Frozen
from midas.rows import Row

PEERS = ("gepa", "mipro", "capo")
HALF = 0.5


class Usage(Frozen):
    """What a run has spent so far, as the server counts it."""

    calls: int = 0
    tokens: int = 0
    critic_calls: int = 0
    critic_tokens: int = 0
    cost: float = 0
    """In generator tokens."""
    seconds: float = 0
    slot_use: float = 0


class CriticTerms(Frozen):
    """What the critic costs and can take. They are the same for every system."""

    price: float = 1
    """Of one token, in generator tokens."""
    context_window: int = 200_000
    max_tokens: int = 4000


class Trial(Frozen):
    """One system on one task with one seed."""

    system: str
    """A name, or a name, a colon and settings as JSON."""
    task: str
    seed: int
    budget: int
    """The cost that it may spend."""
    rows: int
    test_rows: int
    models: str
    """Tells trials on different backends apart."""
    critic: CriticTerms = CriticTerms()
    timed: bool = False
    """Whether seconds are compared. Only then is Ray worth its share of the machine."""

    @property
    def name(self) -> str:
        digest = hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:8]
        return f"{self.task}-{self.system_name}-{self.seed}-{digest}"

    @property
    def system_name(self) -> str:
        return self.system.partition(":")[0]


class Assignment(Frozen):
    """All that a system is given. Only its name and settings differ between systems."""

    trial: Trial
    task: Task
    url: str
    concurrency: int
    rows: tuple[Row, ...]
    """Every row to learn from, in a random order."""
    test_inputs: tuple[str, ...]
    generator: str = ""
    """The generator's own name, which a user's config would hold."""

    @property
    def api_base(self) -> str:
        return f"{self.url}/v1"

    @property
    def settings(self) -> dict[str, Any]:
        return dict(json.loads(self.trial.system.partition(":")[2] or "{}"))


class Entry(Frozen):
    """A prompt that a system held to be its best, as its requests for the test rows."""

    usage: Usage
    requests: list[Messages]
    max_tokens: int


class Submission(Frozen):
    """A system's incumbents in order, and what it had spent when it ended."""

    entries: list[Entry]
    usage: Usage


class Point(Frozen):
    """An incumbent's score on each test row, and what had been spent on finding it."""

    usage: Usage
    scores: list[float]

    @property
    def score(self) -> float:
        return fmean(self.scores)


class Outcome(Frozen):
    """A refereed run. Its first point is the seed prompt and its last is the system's answer."""

    trial: Trial
    objective: str
    usage: Usage
    checkpoints: tuple[float, ...] | None = None
    """The shares of the budget at which the incumbent was scored; None for every incumbent."""
    points: list[Point]
    last_request: Messages
    """What the answer looks like, on one test row."""

    @property
    def final(self) -> Point:
        return self.points[-1]

    @property
    def at_half(self) -> Point:
        return self.at(HALF * self.trial.budget)

    def at(self, cost: float) -> Point:
        """The last scored incumbent that this cost had bought."""
        return [point for point in self.points if point.usage.cost <= cost][-1]
