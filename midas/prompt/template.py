"""A prompt: the user's messages, what must stay in them, and what a search has added."""

import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import computed_field, model_validator

from midas.frozen import Frozen
from midas.prompt import rendering
from midas.prompt.rendering import Message
from midas.prompt.wording import joined, revised_messages
from midas.rows import Row

RULES_HEADING = "House rules:"


class Examples(Frozen):
    """Which solved rows a prompt shows."""

    mode: Literal["none", "fixed", "similar", "fitting"] = "none"
    """`similar` goes by inputs alone; `fitting` also by how likely their outputs are to suit."""
    k: int = 0
    input_tokens: int | None = None
    """Where each example's input is cut. The row being solved is never cut."""
    embedding: str | None = None
    pool: Literal["own", "earlier"] = "own"
    """Whether they are this run's rows, or those of the run that it started from."""

    @property
    def retrieved(self) -> bool:
        """Whether each input gets its own."""
        return self.mode in ("similar", "fitting")

    def __str__(self) -> str:
        if self.mode == "none":
            return "no examples"
        cut = f", inputs cut to {self.input_tokens} tokens" if self.input_tokens else ""
        return f"{self.k} {self.mode} example{'s' * (self.k > 1)}{cut}"


class Draft(Frozen):
    """The parts of a prompt that a strategy may change."""

    wording: str
    """The messages as one text. Where there are several, a line such as `[system]` opens each."""
    guidance: tuple[str, ...] = ()
    """Learned rules, which are listed after the user's own."""
    examples: Examples = Examples()


class Prompt(Frozen):
    """`Prompt(template=…, system=…)` is short for those two messages."""

    messages: tuple[Message, ...]
    variables: dict[str, str] = {"{input}": "input", "{context}": "context"}
    """Each spelling that is filled, with what fills it. Every other brace is text."""
    keep: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()
    guidance: tuple[str, ...] = ()
    examples: Examples = Examples()
    answer_tag: str | None = None
    inputs: dict[str, Any] = {}
    """How the variables are read from a table's record."""

    @model_validator(mode="before")
    @classmethod
    def _from_texts(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        given = dict(given)
        system, template = given.pop("system", ""), given.pop("template", "")
        messages = rendering.with_system_text([{"role": "user", "content": template}], system)
        return {"messages": messages} | given

    @computed_field  # type: ignore[prop-decorator]
    @property
    def template(self) -> str:
        """The user message that asks for the output."""
        return self.whole[rendering.question_position(self.whole)]["content"]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def system(self) -> str:
        return self.whole[0]["content"] if self.whole[0]["role"] == "system" else ""

    @cached_property
    def whole(self) -> list[Message]:
        """The messages with the rules, and with any passage to keep that their wording lacks."""
        messages, wording = list(self.messages), joined(self.messages)
        rules = [rule for rule in self.rules if rule not in wording]
        # Learned text that quotes a variable must not become one.
        spelled = rendering.any_of([*self.variables, rendering.EXAMPLES])
        rules += (spelled.sub(lambda m: m[0].strip("{ }"), rule) for rule in self.guidance)
        listed = "".join(f"\n{n}. {rule}" for n, rule in enumerate(dict.fromkeys(rules), 1))
        paragraphs = [passage for passage in self.keep if passage not in wording]
        added = "\n\n".join([*paragraphs, RULES_HEADING + listed] if listed else paragraphs)
        if not added or len(messages) > 1:
            return rendering.with_system_text(messages, added)
        instruction, frame = rendering.split_instruction(messages[0]["content"], self.variables)
        return [messages[0] | {"content": f"{instruction}\n\n{added}\n\n{frame}".strip()}]

    @property
    def text(self) -> str:
        """The whole prompt as one text, without its examples."""
        return joined(self.whole)

    @cached_property
    def id(self) -> str:
        """The same for prompts that make the same requests."""
        own_pool = {"pool"} if self.examples.pool == "own" else None
        parts = [self.template, self.system, self.examples.model_dump_json(exclude=own_pool)]
        parts.append(self.answer_tag or "")
        if len(self.whole) > 1 + bool(self.system):
            parts.append(json.dumps(self.whole))
        return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:10]

    @property
    def is_static(self) -> bool:
        """Whether it is the same for every row, so that it can be pasted and cached."""
        return not self.examples.retrieved

    @property
    def draft(self) -> Draft:
        return Draft(wording=joined(self.messages), guidance=self.guidance, examples=self.examples)

    def revised(self, draft: Draft) -> Self:
        """This prompt with a strategy's changes. Its variables, passages and rules all stay."""
        messages = self.messages
        if draft.wording != joined(messages):
            messages = revised_messages(
                messages, draft.wording, self.variables, self.answer_tag, bool(draft.examples.k)
            )
        return self.but(messages=messages, guidance=draft.guidance, examples=draft.examples)

    @cached_property
    def form(self) -> dict[str, Any]:
        """All that rendering needs, as plain values."""
        return {
            "messages": self.whole,
            "variables": self.variables,
            "answer_tag": self.answer_tag,
            "examples": self.examples.model_dump(include={"mode", "k", "input_tokens"}),
            "inputs": self.inputs,
        }

    def request(self, row: Row, shown: Sequence[Row] = ()) -> list[Message]:
        return rendering.render(self.form, plain_row(row), list(map(plain_row, shown)))

    def answer_in(self, reply: str) -> str:
        return rendering.answer_in(self.form, reply)

    def closes_answer(self, reply: str) -> bool:
        """Whether a reply's answer has ended, whatever became of the text after it."""
        tag, text = (self.answer_tag or "").lower(), reply.lower()
        return bool(tag) and text.rfind(f"</{tag}>") > text.rfind(f"<{tag}>") >= 0


def plain_row(row: Row) -> dict[str, Any]:
    """A row as rendering and retrieval take it."""
    parts = {"context": row.context, "variables": row.variables, "history": row.history}
    parts |= {"group": row.group, "output": row.references[0] if row.references else ""}
    return {"input": row.input} | {name: value for name, value in parts.items() if value}
