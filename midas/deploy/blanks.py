"""A prompt's messages with blanks where a row's own texts go."""

import re
from collections.abc import Callable

from midas.llm.calls import ChatMessage
from midas.prompt.pool import ReadyPrompt
from midas.rows import Row

# A private-use character tells a blank from text like "{input}" in a fixed example.
_BLANK = re.compile(r"\ue000(\w+)\ue000")


def _blank(name: str) -> str:
    return f"\ue000{name}\ue000"


class Blanks:
    """Fixed examples are written out. One example of blanks stands for the retrieved ones."""

    def __init__(self, prompt: ReadyPrompt) -> None:
        self.prompt = prompt
        if prompt.examples.retrieved:
            prompt = prompt.but(examples=prompt.examples.model_copy(update={"input_tokens": None}))
            self._shown = [_blank_example(context=any(row.context for row in prompt.pool.rows))]
        else:
            self._shown = prompt.pool.pick(prompt.examples, _blank("input"))
        self._uncut = prompt
        self._marked = prompt.messages(_blank("input"), _blank("context"), self._shown)
        text = "\n".join(message["content"] for message in self._marked)
        self.names: list[str] = list(dict.fromkeys(_BLANK.findall(text)))
        self.renamed = ""
        """What is added to each placeholder's name so that the prompt's own text has none."""
        while any(placeholder in text for placeholder in self.placeholders.values()):
            self.renamed += "_"

    @property
    def placeholders(self) -> dict[str, str]:
        return {name: f"{{{name}{self.renamed}}}" for name in self.names}

    @property
    def messages(self) -> list[ChatMessage]:
        return self.spelled(self.placeholders.__getitem__)

    @property
    def example_block(self) -> str | None:
        """One example as text, where the template lists them instead of showing earlier turns."""
        if "{examples}" not in self._uncut.template:
            return None
        alone = self._uncut.but(template="{examples}", system="").messages("", "", self._shown)
        return _spell(alone[0]["content"], self.placeholders.__getitem__, str)

    def spelled(
        self, placeholder: Callable[[str], str], literal: Callable[[str], str] = str
    ) -> list[ChatMessage]:
        """The messages in a template language: how it writes a blank, and how plain text."""
        return [
            ChatMessage(role=each["role"], content=_spell(each["content"], placeholder, literal))
            for each in self._marked
        ]


def _spell(text: str, placeholder: Callable[[str], str], literal: Callable[[str], str]) -> str:
    parts = _BLANK.split(text)
    return "".join(placeholder(part) if at % 2 else literal(part) for at, part in enumerate(parts))


def _blank_example(*, context: bool) -> Row:
    return Row(
        id=0,
        input=_blank("example_input"),
        references=(_blank("example_output"),),
        context=_blank("example_context") if context else "",
    )
