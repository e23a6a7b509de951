"""How prompts are given: the user's own, and those that replace an agent's."""

from pathlib import Path
from typing import Any

from midas.config.section import Section


class PromptFile(Section):
    file: Path


PromptSource = str | list[dict[str, Any]] | PromptFile


class AgentPrompts(Section):
    """Each replaces an agent's instructions. Its material and its reply form are still added."""

    critic: str | PromptFile | None = None
    patterns: str | PromptFile | None = None
    scorer: str | PromptFile | None = None
