"""Ask a model for a reply of a given form, within its context."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from midas.agents.messages import WorkedCase
from midas.agents.replies import quote_data
from midas.config.models import ModelsConfig, Role
from midas.llm.calls import Call, ChatMessage, Completion, GetModelInfo, Phase
from midas.mailbox import Failure, Mailbox
from midas.rows import Row
from midas.text import clip, estimate_tokens

ParsedT = TypeVar("ParsedT")

_ASSUMED_WINDOW = 8192
# Our token counts are estimates, so part of the window stays empty.
_WINDOW_FILL = 0.8
_SMALLEST_CASE, _LARGEST_CASE = 160, 900
_FEWEST_CASES = 8
_TRIES = 2
_SHRINKS = 3


@dataclass(frozen=True)
class Question(Generic[ParsedT]):
    """A request that can be written for any amount of room, and the way to read its reply."""

    role: Role
    write: Callable[[int], str]
    read: Callable[[Completion], ParsedT | None]
    reminder: str
    max_tokens: int
    temperature: float = 0
    opening: str = ""
    closing: str = ""
    second_opening: str = ""
    """An easier start for the second try, where there is one."""
    phase: Phase = "search"
    sample: str = ""
    least_reply: int = 0
    """The tokens that a reply must be allowed, such as those of a prompt that it repeats."""
    fits_budget: bool = False
    """Whether it is better asked with fewer cases than not at all, where the budget is short."""


def room_in(window: int | None, reply_tokens: int) -> int:
    """The tokens that a request may hold."""
    return int(((window or _ASSUMED_WINDOW) - reply_tokens) * _WINDOW_FILL)


class ModelClient:
    """Puts questions to the roles' models. A reply that cannot be read is asked for once more."""

    def __init__(self, models: ModelsConfig, calls: Mailbox) -> None:
        self._models = models
        self._calls = calls
        self._windows: dict[Role, int] = {}

    async def room(self, role: Role, max_tokens: int) -> int:
        """The tokens that a request to this role may hold."""
        if role not in self._windows:
            info = await self._calls.ask(GetModelInfo(role=role))
            known = None if isinstance(info, Failure) else info.context_window
            self._windows[role] = known or _ASSUMED_WINDOW
        return room_in(self._windows[role], self._reply_limit(role, max_tokens))

    async def ask(self, question: Question[ParsedT]) -> ParsedT | Failure:
        for attempt in range(_TRIES):
            completion = await self._call_within_context(question, again=attempt > 0)
            if isinstance(completion, Failure):
                return completion
            if (parsed := question.read(completion)) is not None:
                return parsed
        return Failure(kind="unparsable", message=f"the {question.role}'s reply had the wrong form")

    async def _call_within_context(
        self, question: Question[ParsedT], *, again: bool
    ) -> Completion | Failure:
        role = question.role
        room = await self.room(role, question.max_tokens)
        limit = self._reply_limit(role, question.max_tokens)
        if not self._models.of(role).max_tokens:
            limit = max(limit, question.least_reply)
        temperature = self._models.of(role).temperature
        for _ in range(_SHRINKS + 1):
            text = question.write(room) + (f"\n\n{question.reminder}" if again else "")
            call = Call(
                role=role,
                messages=[ChatMessage(role="user", content=text)],
                max_tokens=limit,
                temperature=question.temperature if temperature is None else temperature,
                phase=question.phase,
                sample=question.sample,
                opening=(again and question.second_opening) or question.opening,
                closing=question.closing,
            )
            reply = await self._calls.ask(call)
            kind = reply.kind if isinstance(reply, Failure) else None
            if kind == "budget" and question.fits_budget:
                room = min(room, estimate_tokens(text)) * 3 // 4
                continue
            if kind != "too_long":
                break
            # The server knows its window better than we do.
            room = min(room, estimate_tokens(text)) // 2
            self._windows[role] = min(self._windows[role], 2 * room + call.max_tokens)
        return reply

    def _reply_limit(self, role: Role, wanted: int) -> int:
        model = self._models.of(role)
        # A small model that runs on past a few paragraphs is repeating itself, slowly.
        usual = wanted // 4 if model.embedded else wanted
        return model.max_tokens or min(usual, self._windows[role] // 3)


def write_cases(
    cases: Sequence[WorkedCase],
    room: int,
    *,
    input_tokens: int | None = None,
    labels: Sequence[str] = (),
) -> str:
    """As many of the cases as fit the room, each cut to its share."""
    shown = cases[: max(1, room // _SMALLEST_CASE)]
    share = max(room // max(1, len(shown)), 60) - 30
    return "\n".join(_write_case(case, share, input_tokens or share, labels) for case in shown)


def _write_case(case: WorkedCase, room: int, input_tokens: int, labels: Sequence[str]) -> str:
    texts = {
        "context": clip(_context_of(case.row), input_tokens),
        "input": clip(case.row.input, input_tokens),
        "output": case.output,
        "target": case.row.reference if case.row.references else "",
        "feedback": case.feedback,
    }
    # Shortest first, so that the long texts share what the short ones leave.
    for done, name in enumerate(sorted(texts, key=lambda name: len(texts[name]))):
        texts[name] = clip(texts[name], max(8, room // (len(texts) - done)))
        room -= estimate_tokens(texts[name])
    parts = (f"<{name}>{quote_data(text, labels)}</{name}>" for name, text in texts.items() if text)
    return "<case>\n" + "\n".join(parts) + "\n</case>"


def _context_of(row: Row) -> str:
    """All that the model was given beside the input."""
    turns = (f"{turn['role']}: {turn['content']}" for turn in row.history)
    named = (f"{name}: {text}" for name, text in row.variables.items() if text not in row.input)
    return "\n".join(filter(None, (row.context, *turns, *named)))


def write_grouped(cases: Sequence[WorkedCase], room: int, *, numbered: bool = False) -> str:
    """The first cases that fit whole, but for long inputs, with each kind's under its heading."""
    groups: dict[str, list[str]] = {}
    share = min(_LARGEST_CASE, max(_SMALLEST_CASE, room // _FEWEST_CASES))
    for case in cases:
        text = (
            _write_case(case, share, share, ()).removeprefix("<case>\n").removesuffix("\n</case>")
        )
        if case.kind:
            text = re.sub(r"</?input>|\n<(output|target)>[^<]*</\1>", "", text)
        label = f' id="{case.row.id}"' * numbered
        text = f"<case{label}>{text}</case>" if numbered or not case.kind or "\n" in text else text
        room -= estimate_tokens(text)
        if room < 0 and groups:
            break
        groups.setdefault(case.kind, []).append(text)
    return "\n".join(
        "\n".join([f"## {quote_data(kind)}", *texts] if kind else texts)
        for kind, texts in sorted(groups.items(), key=lambda group: -len(group[1]))
    )


def with_instructions(template: str, instructions: str | None) -> str:
    """An agent's template with the user's text in place of its first paragraph."""
    if instructions is None:
        return template
    own = instructions.strip().replace("{", "{{").replace("}", "}}")
    return "\n\n".join([own, template.partition("\n\n")[2]])


def fill(template: str, room: int, cases: Callable[[int], str], /, **parts: str) -> str:
    """A request from its template, with the room that its other parts leave given to the cases."""
    left = room - estimate_tokens(template.format(cases="", **parts))
    parts["cases"] = cases(left)
    paragraphs = (paragraph.format(**parts) for paragraph in template.split("\n\n"))
    return "\n\n".join(filter(None, paragraphs))
