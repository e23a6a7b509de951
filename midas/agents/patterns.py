"""The DataPattern agent: induces house rules from solved rows and from reviewers' comments."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from midas.agents import replies, templates
from midas.agents.client import (
    ModelClient,
    Question,
    fill,
    with_instructions,
    write_cases,
    write_grouped,
)
from midas.agents.messages import GeneraliseFeedback, InduceRules, LearnedRules, WorkedCase
from midas.config.models import ModelsConfig
from midas.llm.calls import Completion
from midas.mailbox import Failure, Mailbox, Responder
from midas.style.grounding import contradicted
from midas.text import clip, estimate_tokens, words

_REPLY_TOKENS = 1000
_MOST_RULES = 20
_COMMENTED_INPUT = 60


class DataPattern(Responder):
    def __init__(
        self, calls: Mailbox, models: ModelsConfig, instructions: str | None = None
    ) -> None:
        super().__init__({InduceRules: self._induce, GeneraliseFeedback: self._generalise})
        self._client = ModelClient(models, calls)
        self._instructions = instructions

    async def _induce(self, request: InduceRules) -> LearnedRules | Failure:
        room = await self._client.room("patterns", _REPLY_TOKENS)
        stated = request.known.block()
        known = clip(replies.quote_data(stated), room // 4)
        known = templates.KNOWN_RULES.format(rules=known) if known else ""
        if request.prompt:
            write = partial(self._write_reading, request, known)
            found = await self._rules(write, request.sample, fits_budget=True)
        else:
            template = with_instructions(templates.INDUCE, self._instructions)
            cases = [WorkedCase(row=row) for row in request.rows]
            found = await self._read_all(
                cases, template, request.input_tokens, request.sample, known
            )
        if isinstance(found, Failure):
            return found
        repeats = replies.numbered(stated)
        rules = [rule for rule in found if rule not in repeats]
        refuted = tuple(rule for rule in rules if contradicted(rule, request.rows))
        kept = tuple(rule for rule in rules if rule not in refuted)
        return LearnedRules(kept=kept[:_MOST_RULES], contradicted=refuted)

    async def _generalise(self, request: GeneraliseFeedback) -> LearnedRules | Failure:
        cases = [WorkedCase(row=row, feedback=row.feedback) for row in request.rows]
        found = await self._read_all(cases, templates.GENERALISE, _COMMENTED_INPUT, request.sample)
        if isinstance(found, Failure):
            return found
        return LearnedRules(kept=tuple(found[:_MOST_RULES]), contradicted=())

    def _write_reading(self, request: InduceRules, known: str, room: int) -> str:
        cases = [WorkedCase(row=row, kind=row.reference * request.by_label) for row in request.rows]
        return fill(
            with_instructions(templates.READ, self._instructions),
            room,
            lambda left: write_grouped(cases, min(left, request.tokens)),
            setting=request.setting,
            prompt=replies.quote_prompt(request.prompt),
            known=known,
            counts=replies.quote_data(request.counts),
            words=str(request.words),
        )

    async def _read_all(
        self,
        cases: list[WorkedCase],
        template: str,
        input_tokens: int,
        sample: str,
        known: str = "",
    ) -> list[str] | Failure:
        """The rules in all the cases, read in as many parts as the context demands."""
        room = await self._client.room("patterns", _REPLY_TOKENS)

        def write(part: list[WorkedCase], room: int) -> str:
            shown = partial(write_cases, part, input_tokens=input_tokens)
            return fill(template, room, shown, known=known)

        parts = _in_parts(cases, room - estimate_tokens(template + known), input_tokens)
        answers = await asyncio.gather(*(self._rules(partial(write, p), sample) for p in parts))
        lists = [answer for answer in answers if isinstance(answer, list)]
        failures = [answer for answer in answers if isinstance(answer, Failure)]
        stops = [failure for failure in failures if failure.kind in ("budget", "fatal")]
        return (stops or failures)[0] if stops or not lists else await self._merge(lists, sample)

    async def _merge(self, lists: list[list[str]], sample: str) -> list[str]:
        # Each part's first rules lead, so that a cut loses the least.
        ranked = sorted((rank, rule) for rules in lists for rank, rule in enumerate(rules))
        rules = list(dict.fromkeys(rule for _, rule in ranked))
        if len(lists) == 1 or not rules:
            return rules
        listing = replies.quote_data("\n".join(f"- {rule}" for rule in rules))
        merged = await self._rules(
            lambda room: fill(templates.MERGE, room, partial(clip, listing)), sample
        )
        return rules if isinstance(merged, Failure) else merged

    async def _rules(
        self, write: Callable[[int], str], sample: str, *, fits_budget: bool = False
    ) -> list[str] | Failure:
        question = Question(
            role="patterns",
            write=write,
            read=_read_rules,
            reminder=templates.RULES_REMINDER,
            max_tokens=_REPLY_TOKENS,
            opening="1.",
            sample=sample,
            fits_budget=fits_budget,
        )
        return await self._client.ask(question)


def _read_rules(reply: Completion) -> list[str] | None:
    finished = reply.text.rpartition("\n")[0] if reply.cut_off else reply.text
    return replies.numbered(finished) or ([] if words(reply.text) == ["none"] else None)


def _in_parts(
    cases: Sequence[WorkedCase], room: int, input_tokens: int
) -> Iterator[list[WorkedCase]]:
    """Runs of cases that fit one request each, when every case gets the share of the largest."""
    part: list[WorkedCase] = []
    largest = 0
    for case in cases:
        size = max(160, estimate_tokens(write_cases([case], room, input_tokens=input_tokens)) + 20)
        largest = max(largest, size)
        if part and largest * (len(part) + 1) > room:
            yield part
            part, largest = [], size
        part.append(case)
    yield part
