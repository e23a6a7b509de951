"""The messages that a gateway takes."""

from typing import Any

from midas.config.models import ModelConfig
from midas.llm.calls import ChatMessage, Completion, ModelInfo
from midas.llm.credentials import Credentials
from midas.mailbox import Request


class Describe(Request[ModelInfo]):
    """Look a model up. Nothing is sent to a provider."""

    model: ModelConfig
    credentials: Credentials = Credentials()


class Load(Request[None]):
    """Load an embedded model now, which its first call would do otherwise."""

    model: ModelConfig


class Send(Request[Completion]):
    """One attempt at a call. `arguments` are litellm's."""

    messages: list[ChatMessage]
    arguments: dict[str, Any]
    credentials: Credentials = Credentials()
    cached_messages: int = 0
    """How many leading messages to mark for the provider's prompt cache."""
    listed_price: bool = False
    """Whether litellm's list is to price the reply."""
    slots: tuple[str, int] | None = None
    """A server and how many requests it takes at once, if the gateway is to hold the rest."""

    @property
    def output_limit(self) -> int:
        return int(self.arguments.get("max_tokens") or self.arguments["max_completion_tokens"])
