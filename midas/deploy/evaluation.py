"""What an evaluation found."""

from pydantic import computed_field

from midas.evaluators.confusions import Confusion
from midas.frozen import Frozen
from midas.llm.calls import Usage
from midas.verdict.statistics import Comparison, Interval


class Scored(Frozen):
    """Each metric's mean over some rows, with its 95% interval."""

    rows: int
    scores: dict[str, float]
    intervals: dict[str, Interval]


class Side(Scored):
    """One prompt and model on all the rows."""

    model: str
    failed_rows: int
    """Rows whose calls failed, or were not made once the job had stopped. They have no score."""
    cut_off: int
    carried_over: int
    """Outputs with a name or number from an example that their own input lacks."""
    confusions: dict[str, Confusion]
    """By the path of each label, or under "" where the whole answer is one."""


class Change(Comparison):
    """One metric, from the other side to this one. A row that only one failed is 0 for it."""

    before: float
    after: float


class WorseRow(Frozen):
    record: int
    """Its place in the table, from 1."""
    input: str
    reference: str
    output_before: str
    output_after: str
    error: str
    before: float
    after: float


class Against(Change):
    """The objective's change from the other side, and what lies behind it."""

    other: Side
    changes: dict[str, Change]
    worse_rows: tuple[WorseRow, ...]
    """Those that lost most, the worst first."""


class Shortfall(Frozen):
    name: str
    score: float
    """With failed rows as 0, so that failures cannot help to pass."""
    threshold: float


class Evaluation(Side):
    objective: str
    groups: dict[str, Scored]
    skipped_rows: int
    """Rows without an input or a reference."""
    learned_rows: int
    """Rows that a run learned from. They flatter its prompt, so they count only on request."""
    against: Against | None
    """None also where the job stopped before both sides were done."""
    shortfalls: tuple[Shortfall, ...]
    notes: tuple[str, ...]
    stopped_because: str
    resumable: bool
    """Whether the answers are kept, so that the same call pays only for the gaps."""
    usage: Usage
    """It includes the earlier attempts."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        """Whether it finished, met every threshold, and is not worse than the other side."""
        worse = self.against is not None and self.against.verdict == "worse"
        return not (self.stopped_because or self.shortfalls or worse)
