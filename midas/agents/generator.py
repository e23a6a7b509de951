"""The Generator agent: fills a prompt and writes the output."""

import re
from collections.abc import Sequence

from midas.agents import templates
from midas.agents.messages import Generate, Generated
from midas.llm.calls import Call, ChatMessage, GetModelInfo, ModelInfo
from midas.mailbox import Failure, Mailbox, Responder
from midas.prompt.pool import ExamplePool
from midas.rows import Row


class Generator(Responder):
    def __init__(
        self, calls: Mailbox, examples: Sequence[Row], max_tokens: int, temperature: float
    ) -> None:
        super().__init__({Generate: self._generate})
        self._calls = calls
        self._pool = ExamplePool(examples)
        self._max_tokens = max_tokens
        self._temperature = temperature
        self._info: ModelInfo | None = None

    async def _generate(self, request: Generate) -> Generated | Failure:
        prompt, row = request.prompt, request.row
        shown = self._pool.pick(prompt.examples, row.input, row.group)
        messages = prompt.messages(row.input, row.context, shown)
        if repair := request.repair:
            complaint = templates.REPAIR.format(violations="\n- ".join(repair.violations))
            messages.append(ChatMessage(role="assistant", content=repair.output or "(nothing)"))
            messages.append(ChatMessage(role="user", content=complaint))
        if refusal := await self._too_long(messages):
            return refusal
        call = Call(
            role="generator",
            messages=messages,
            max_tokens=self._max_tokens,
            temperature=self._temperature,
            phase=request.phase,
        )
        completion = await self._calls.ask(call)
        if isinstance(completion, Failure):
            return completion
        output = prompt.answer_in(completion.text)
        return Generated(
            output=output,
            cut_off=completion.cut_off and not prompt.closes_answer(completion.text),
            carried_over=self._pool.carried_over(output, row, shown),
            input_tokens=completion.input_tokens,
            output_tokens=completion.output_tokens,
        )

    async def _too_long(self, messages: Sequence[ChatMessage]) -> Failure | None:
        """Some servers cut a long request without a word, so one that cannot fit is not sent."""
        info = self._info or await self._calls.ask(GetModelInfo(role="generator"))
        if isinstance(info, Failure):
            return info
        self._info, window = info, info.context_window
        if window and (least := _fewest_tokens(messages)) > window:
            message = f"a request of over {least:,} tokens exceeds the context of {window:,}"
            return Failure(kind="too_long", message=message)
        return None


def _fewest_tokens(messages: Sequence[ChatMessage]) -> int:
    """Whatever the tokeniser, a word takes a token, and so does the punctuation that ends it."""
    return sum(len(re.findall(r"\S+(?<=\w)|\S+", message["content"])) for message in messages)
