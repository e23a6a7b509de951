"""The Generator agent: fills a prompt and writes the output."""

from collections.abc import Mapping
from itertools import takewhile

from midas.agents import templates
from midas.agents.messages import Generate, Generated
from midas.llm.calls import Call, ChatMessage
from midas.mailbox import Failure, Mailbox, Responder
from midas.prompt.pool import ExamplePool
from midas.rows import Row
from midas.text import fingerprint

_EMPTY_ROW = Row(id=0, input="")


class Generator(Responder):
    """`pools` holds the rows that prompts may show, under the names in `Examples.pool`."""

    def __init__(
        self, calls: Mailbox, pools: Mapping[str, ExamplePool], max_tokens: int, temperature: float
    ) -> None:
        super().__init__({Generate: self._generate})
        self._calls = calls
        self._pools = pools
        self._max_tokens = max_tokens
        self._temperature = temperature

    async def _generate(self, request: Generate) -> Generated | Failure:
        prompt, row = request.prompt, request.row
        pool = self._pools[prompt.examples.pool]
        shown = pool.pick(prompt.examples, row.input, row.group)
        if request.phase == "search":
            # The search also scores rows of the pool, and none may be shown its own answer.
            shown = [example for example in shown if not _are_related(example, row)]
        messages = prompt.request(row, shown)
        for_any_row = prompt.request(_EMPTY_ROW, shown if prompt.is_static else [_EMPTY_ROW])
        fixed = takewhile(lambda pair: pair[0] == pair[1], zip(messages, for_any_row, strict=False))
        fixed_messages = len(list(fixed))
        if repair := request.repair:
            complaint = templates.REPAIR.format(violations="\n- ".join(repair.violations))
            messages.append(ChatMessage(role="assistant", content=repair.output or "(nothing)"))
            messages.append(ChatMessage(role="user", content=complaint))
        call = Call(
            role="generator",
            messages=messages,
            max_tokens=self._max_tokens,
            temperature=self._temperature,
            phase=request.phase,
            sample=request.sample,
            fixed_messages=fixed_messages,
        )
        completion = await self._calls.ask(call)
        if isinstance(completion, Failure):
            return completion
        output = prompt.answer_in(completion.text)
        return Generated(
            output=output,
            cut_off=completion.cut_off and not prompt.closes_answer(completion.text),
            carried_over=pool.carried_over(output, row, shown),
            input_tokens=completion.input_tokens,
            output_tokens=completion.output_tokens,
        )


def _are_related(one: Row, other: Row) -> bool:
    same_group = bool(one.group) and one.group == other.group
    return same_group or fingerprint(one.input) == fingerprint(other.input)
