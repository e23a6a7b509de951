"""A prompt, and the chat messages that it makes of an input."""

import hashlib
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, Self

from midas.frozen import Frozen
from midas.llm.calls import ChatMessage
from midas.rows import Row
from midas.text import clip

PLACEHOLDER = re.compile(r"\{(input|context|examples)\}")
_ROW_PLACEHOLDER = re.compile(r"\{(?:input|context)\}")


class Examples(Frozen):
    """Which solved rows a prompt shows."""

    mode: Literal["none", "fixed", "similar", "fitting"] = "none"
    """`similar` goes by inputs alone; `fitting` also by how likely their outputs are to suit."""
    k: int = 0
    input_tokens: int | None = None
    """Where each example's input is cut. The row being solved is never cut."""
    embedding: str | None = None

    @property
    def retrieved(self) -> bool:
        """Whether each input gets its own."""
        return self.mode in ("similar", "fitting")

    def __str__(self) -> str:
        if self.mode == "none":
            return "no examples"
        cut = f", inputs cut to {self.input_tokens} tokens" if self.input_tokens else ""
        return f"{self.k} {self.mode} example{'s' * (self.k > 1)}{cut}"


class Prompt(Frozen):
    """A template with `{input}`, and optionally `{context}` and `{examples}`."""

    template: str
    system: str = ""
    examples: Examples = Examples()
    answer_tag: str | None = None

    @cached_property
    def id(self) -> str:
        parts = (self.template, self.system, self.examples.model_dump_json(), self.answer_tag or "")
        return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:10]

    @property
    def wording(self) -> str:
        """The system message and the template, as one text."""
        return f"{self.system}\n\n{self.template}".strip()

    def but(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return type(self)(
            **{name: getattr(self, name) for name in type(self).model_fields} | changes
        )

    def messages(self, input: str, context: str, shown: Sequence[Row]) -> list[ChatMessage]:
        """The request for one input. Examples fill `{examples}`, or else are earlier turns."""
        system, turns = self.system, []
        if not shown or "{examples}" in self.template:
            listing = "\n\n".join(self._listed(example) for example in shown)
            question = _fill(self.template, input=input, context=context, examples=listing)
        else:
            # Said once and first, the instruction is a prefix that providers can cache.
            instruction, frame = split_instruction(self.template)
            system = f"{system}\n\n{instruction}".strip()
            for example in shown:
                asked = _fill(
                    frame, input=self.cut(example.input), context=self.cut(example.context)
                )
                turns.append(ChatMessage(role="user", content=asked))
                turns.append(ChatMessage(role="assistant", content=self._answer(example)))
            question = _fill(frame, input=input, context=context)
        opening = [ChatMessage(role="system", content=system)] if system else []
        return [*opening, *turns, ChatMessage(role="user", content=question)]

    def answer_in(self, reply: str) -> str:
        """The part of a reply that is the output: what its last closed tag holds, if any."""
        if self.answer_tag:
            tag = re.escape(self.answer_tag)
            opened = re.split(f"<{tag}>", reply, flags=re.IGNORECASE)[1:]
            pieces = [re.split(f"</{tag}>", each, flags=re.IGNORECASE) for each in opened]
            closed = [each for each in pieces if len(each) > 1]
            reply = (closed or pieces)[-1][0] if pieces else reply
        return reply.strip()

    def closes_answer(self, reply: str) -> bool:
        """Whether a reply's answer has ended, whatever became of the text after it."""
        tag, text = (self.answer_tag or "").lower(), reply.lower()
        return bool(tag) and text.rfind(f"</{tag}>") > text.rfind(f"<{tag}>") >= 0

    def cut(self, text: str) -> str:
        """An example's input or context as this prompt shows it."""
        return clip(text, self.examples.input_tokens) if self.examples.input_tokens else text

    def _answer(self, example: Row) -> str:
        tag = self.answer_tag
        return f"<{tag}>{example.reference}</{tag}>" if tag else example.reference

    def _listed(self, example: Row) -> str:
        context = f"Context: {self.cut(example.context)}\n" if example.context else ""
        return f"{context}Input: {self.cut(example.input)}\nOutput: {self._answer(example)}"


def _fill(template: str, **values: str) -> str:
    # One pass, so that a placeholder inside the data stays text.
    return PLACEHOLDER.sub(lambda found: values[found[1]], template)


def split_instruction(template: str) -> tuple[str, str]:
    """The paragraphs before the row's first placeholder, and the rest."""
    first = _ROW_PLACEHOLDER.search(template)
    cut = template.rfind("\n\n", 0, first.start() if first else len(template))
    return (template[:cut].strip(), template[cut:].strip()) if cut > 0 else ("", template)


def with_placeholders(text: str, *, context: bool) -> str:
    """The text as a usable template: each placeholder that the data needs, and no other."""
    text = text.strip() if context else text.replace("{context}", "").strip()
    if "{input}" not in text:
        text += "\n\n{input}"
    if context and "{context}" not in text:
        line_start = text.rfind("\n", 0, text.index("{input}")) + 1
        text = f"{text[:line_start]}{{context}}\n\n{text[line_start:]}"
    return text.strip()


def without_placeholders(template: str) -> str:
    """The wording of a template alone."""
    return re.sub(r"\n{3,}", "\n\n", PLACEHOLDER.sub("", template)).strip()
