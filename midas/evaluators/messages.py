"""The messages that evaluators take and give."""

from midas.evaluators.metrics.base import Case, Score
from midas.frozen import Frozen
from midas.llm.calls import Phase
from midas.mailbox import Request
from midas.prompt.template import Prompt
from midas.rows import Row


class Outcome(Frozen):
    """What a prompt wrote for a row, and how that scored."""

    row: int
    output: str
    scores: dict[str, float]
    explanation: str = ""
    """The judge's reasons and the metrics' feedback."""
    cut_off: bool = False
    carried_over: tuple[str, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Evaluate(Request[Outcome]):
    """Run a prompt on a row and score the output on the named metrics."""

    prompt: Prompt
    row: Row
    metrics: tuple[str, ...]
    phase: Phase = "search"
    sample: str = ""
    """Tells apart requests that must not share an output."""


class Measure(Request[Score | None]):
    """None comes back where the metric needs a reference and the case has none."""

    metric: str
    case: Case
