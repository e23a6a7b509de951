"""The chat model that runs in this process. PyTorch is imported only when one is loaded."""

from midas.llm.embedded.model import EmbeddedModel
from midas.llm.embedded.request import Completion, PromptTooLong

__all__ = ["Completion", "EmbeddedModel", "PromptTooLong"]
