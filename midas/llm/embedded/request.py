"""What goes into the embedded model, and what comes out."""

from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field

from midas.errors import InputError
from midas.frozen import Frozen


class PromptTooLong(InputError):
    """The prompt and the longest reply allowed do not fit the model's window together."""


class Completion(Frozen):
    """A reply. It is `cut_off` if it reached `max_tokens` before it ended."""

    text: str
    input_tokens: int
    output_tokens: int
    cut_off: bool


@dataclass(frozen=True)
class Request:
    """One call, as it crosses from the event loop to the model's thread."""

    messages: list[dict[str, str]]
    max_tokens: int
    temperature: float
    seed: int | None
    stop: tuple[str, ...]
    outcome: Future[Completion] = field(default_factory=Future)

    def settle(self, outcome: Completion | Exception) -> None:
        """Answer the caller, unless it has cancelled in the meantime."""
        with suppress(InvalidStateError):
            if isinstance(outcome, Exception):
                self.outcome.set_exception(outcome)
            else:
                self.outcome.set_result(outcome)
