"""The DataPattern agent: induces house rules from the holdout."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from midas.agents import replies, templates
from midas.agents.client import ModelClient, Question, fill, write_cases
from midas.agents.messages import InduceRules, LearnedRules, WorkedCase
from midas.config.models import ModelsConfig
from midas.llm.calls import Completion
from midas.mailbox import Failure, Mailbox, Responder
from midas.style.grounding import contradicted
from midas.text import clip, estimate_tokens

_REPLY_TOKENS = 1000
_MOST_RULES = 20


class DataPattern(Responder):
    def __init__(self, calls: Mailbox, models: ModelsConfig) -> None:
        super().__init__({InduceRules: self._induce})
        self._client = ModelClient(models, calls)

    async def _induce(self, request: InduceRules) -> LearnedRules | Failure:
        room = await self._client.room("patterns", _REPLY_TOKENS)
        stated = request.known.block()
        known = clip(replies.quote_data(stated), room // 4)
        known = templates.KNOWN_RULES.format(rules=known) if known else ""
        cases = [WorkedCase(row=row, feedback=row.feedback) for row in request.rows[: request.read]]
        case_room = room - estimate_tokens(templates.INDUCE + known)

        def write(part: list[WorkedCase], room: int) -> str:
            shown = partial(write_cases, part, input_tokens=request.input_tokens)
            return fill(templates.INDUCE, room, shown, known=known)

        parts = _in_parts(cases, case_room, request.input_tokens)
        answers = await asyncio.gather(*(self._rules(partial(write, part)) for part in parts))
        lists = [answer for answer in answers if isinstance(answer, list)]
        failures = [answer for answer in answers if isinstance(answer, Failure)]
        stops = [failure for failure in failures if failure.kind in ("budget", "fatal")]
        if stops or not lists:
            return (stops or failures)[0]
        repeats = replies.numbered(stated)
        rules = [rule for rule in await self._merge(lists) if rule not in repeats]
        refuted = tuple(rule for rule in rules if contradicted(rule, request.rows))
        kept = tuple(rule for rule in rules if rule not in refuted)
        return LearnedRules(kept=kept[:_MOST_RULES], contradicted=refuted)

    async def _merge(self, lists: list[list[str]]) -> list[str]:
        # Each part's first rules lead, so that a cut loses the least.
        ranked = sorted((rank, rule) for rules in lists for rank, rule in enumerate(rules))
        rules = list(dict.fromkeys(rule for _, rule in ranked))
        if len(lists) == 1:
            return rules
        listing = replies.quote_data("\n".join(f"- {rule}" for rule in rules))
        merged = await self._rules(lambda room: fill(templates.MERGE, room, partial(clip, listing)))
        return rules if isinstance(merged, Failure) else merged

    async def _rules(self, write: Callable[[int], str]) -> list[str] | Failure:
        question = Question(
            role="patterns",
            write=write,
            read=_read_rules,
            reminder=templates.RULES_REMINDER,
            max_tokens=_REPLY_TOKENS,
            opening="1.",
        )
        return await self._client.ask(question)


def _read_rules(reply: Completion) -> list[str] | None:
    finished = reply.text.rpartition("\n")[0] if reply.cut_off else reply.text
    return replies.numbered(finished) or None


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
