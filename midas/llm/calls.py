"""The messages that agents send to reach a model, and what calls cost."""

from typing import Literal, Self

from midas.config.models import Price, Role
from midas.frozen import Frozen
from midas.mailbox import Request

Phase = Literal["search", "final"]
"""Only `final` calls may spend what the budget holds back."""


ChatMessage = dict[str, str]
"""Has the keys `role` and `content`."""


class Completion(Frozen):
    """A model's answer, without its reasoning text."""

    text: str
    input_tokens: int
    output_tokens: int
    cut_off: bool = False
    reasoned: bool = False
    refusal: str = ""
    """Why the model or its filter declined. The dispatcher turns such an answer into a failure."""
    usd: float | None = None
    """The bill, where the provider or litellm's list tells it."""
    cached_tokens: int = 0
    """The input tokens that were read from the provider's prompt cache."""
    cache_write_tokens: int = 0
    cache_saved_usd: float = 0


class Call(Request[Completion]):
    """One question for a role's model. Equal calls are paid for once."""

    role: Role
    messages: list[ChatMessage]
    max_tokens: int
    temperature: float = 0
    phase: Phase = "search"
    sample: str = ""
    """Tells apart calls that are meant as separate draws."""
    opening: str = ""
    """How the reply must start, and below where it ends: the embedded model is held to both."""
    closing: str = ""
    fixed_messages: int = 0
    """How many leading messages are the same for every row, so that a provider may cache them."""


def greeting(role: Role, phase: Phase = "search") -> Call:
    """The cheapest call that shows whether a model answers."""
    hello = ChatMessage(role="user", content="Reply with OK.")
    return Call(role=role, messages=[hello], max_tokens=16, phase=phase)


class ModelInfo(Frozen):
    """What is known about a model before it is called."""

    context_window: int | None = None
    price: Price | None = None
    most_output_tokens: int | None = None
    dearest_prices: dict[int, Price] = {}
    """The highest rates that may apply, by the number of input tokens above which they do."""
    needs_cache_marks: bool = False
    takes_temperature: bool = True
    limit_name: str = "max_tokens"
    """What the provider calls the limit on a reply's tokens."""
    thinking_budget: int = 0
    """The tokens of thinking that `params` ask for, which count against that limit."""
    key_variables: tuple[str, ...] = ()
    """The environment variables in which its provider's key is usually found."""
    key_missing: bool = False
    """Whether it needs a key that the environment lacks."""


class Sampling(Frozen):
    """The settings that really reach a model."""

    temperature: float | None
    limit_name: str
    reasoning_room: int
    fixed_limit: int | None

    def limit(self, max_tokens: int) -> int:
        """The limit that is sent for a reply of this length, where the context has room for it."""
        return self.fixed_limit or max_tokens + self.reasoning_room


class GetModelInfo(Request[ModelInfo]):
    role: Role


class Cost(Frozen):
    """An amount of model use. `usd` is None where a price is unknown."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float | None = 0.0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @classmethod
    def of_call(cls, input_tokens: int, output_tokens: int, price: Price | None) -> Self:
        usd = price.of(input_tokens, output_tokens) if price else None
        return cls(calls=1, input_tokens=input_tokens, output_tokens=output_tokens, usd=usd)

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            usd=None if self.usd is None or other.usd is None else self.usd + other.usd,
        )

    def __mul__(self, times: int) -> "Cost":
        return Cost(
            calls=self.calls * times,
            input_tokens=self.input_tokens * times,
            output_tokens=self.output_tokens * times,
            usd=None if self.usd is None else self.usd * times,
        )

    def __str__(self) -> str:
        dollars = "" if not self.usd else f", ${self.usd:,.{2 if self.usd >= 1 else 4}f}"
        return f"{self.calls:,} calls, {self.tokens:,} tokens{dollars}"


class Usage(Cost):
    """All that a run has spent. Every request that arrived is a call, answered or not."""

    by_role: dict[str, Cost] = {}
    failed_calls: dict[str, int] = {}
    """Requests without an answer, by kind. Most were tried again."""
    cached_tokens: int = 0
    """The input tokens that providers read from their prompt caches."""
    cache_saved_usd: float = 0
    """What those caches took off the bill, less what writing to them cost."""

    @classmethod
    def total(
        cls,
        by_role: dict[str, Cost],
        failed_calls: dict[str, int],
        cached_tokens: int = 0,
        cache_saved_usd: float = 0,
    ) -> Self:
        total = sum(by_role.values(), Cost()) if by_role else Cost(usd=None)
        return cls(
            **dict(total),
            by_role=by_role,
            failed_calls=failed_calls,
            cached_tokens=cached_tokens,
            cache_saved_usd=cache_saved_usd,
        )
