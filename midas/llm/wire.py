"""The messages that a gateway takes."""

from typing import Any

from pydantic import SecretStr

from midas.config.models import ModelConfig
from midas.llm.calls import ChatMessage, Completion, ModelInfo
from midas.mailbox import Request


class Describe(Request[ModelInfo]):
    """Look a model up, or load it if it is embedded. Nothing is sent to a provider."""

    model: ModelConfig


class Send(Request[Completion]):
    """One attempt at a call. `arguments` are litellm's."""

    messages: list[ChatMessage]
    arguments: dict[str, Any]
    key: SecretStr | None = None

    @property
    def output_limit(self) -> int:
        return int(self.arguments.get("max_tokens") or self.arguments["max_completion_tokens"])
