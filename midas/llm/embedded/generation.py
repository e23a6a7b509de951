"""One request's progress, from the first token of its prompt to the last of its reply."""

import torch

from midas.llm.embedded.attention import Span
from midas.llm.embedded.blocks import BLOCK_TOKENS, Block, BlockPool, block_names
from midas.llm.embedded.chat import ChatFormat, Prompt
from midas.llm.embedded.drafts import draft
from midas.llm.embedded.request import Completion, Request


class Generation:
    """Says which tokens to feed next, and turns their logits into the reply."""

    def __init__(
        self,
        request: Request,
        prompt: Prompt,
        chat: ChatFormat,
        end_tokens: set[int | None],
    ) -> None:
        self.request = request
        self.most_tokens = len(prompt.tokens) + request.max_tokens
        self.blocks: list[Block] = []
        self.filled = 0
        self._slots = torch.empty(0)
        # The prompt's last token is always fed, since its logits start the reply.
        self._names = block_names(prompt.tokens[:-1])
        self._prompt = prompt
        self._reply: list[int] = []
        self._chat = chat
        self._end_tokens = end_tokens
        self._random = torch.Generator()
        self._random.manual_seed(self._random.seed() if request.seed is None else request.seed)

    @property
    def is_reading(self) -> bool:
        return not self._reply

    def claim(self, pool: BlockPool) -> bool:
        """Take room for the prompt and the longest reply. False if there is none yet."""
        self.blocks = pool.claim(self._names, self.most_tokens) or []
        self._slots = torch.tensor([slot for block in self.blocks for slot in block.slots])
        return bool(self.blocks)

    def prompt_blocks(self, span: Span) -> list[Block]:
        """The blocks that others may share, and that the span completes."""
        return self.blocks[: len(self._names)][
            span.start // BLOCK_TOKENS : span.end // BLOCK_TOKENS
        ]

    def reading_span(self, max_tokens: int, being_read: set[Block]) -> Span:
        """The next part of the prompt that no other request has read, or reads in this pass."""
        while (block := self.blocks[self.filled // BLOCK_TOKENS]).is_written or block in being_read:
            self.filled += BLOCK_TOKENS - self.filled % BLOCK_TOKENS
        tokens = self._prompt.tokens[self.filled : self.filled + max_tokens]
        is_last = self.filled + len(tokens) == len(self._prompt.tokens)
        return Span(tokens, self.filled, self._slots, predictions=int(is_last))

    def writing_span(self) -> Span:
        """The reply's newest token, and a guess at the following ones."""
        room = self.request.max_tokens - len(self._reply)
        tokens = [self._reply[-1], *draft(self._prompt.tokens + self._reply)][:room]
        return Span(tokens, self.filled, self._slots, predictions=len(tokens))

    def advance(self, span: Span, logits: torch.Tensor) -> None:
        """Choose tokens for as long as the guess holds, so that guessing never changes a reply."""
        for block in self.prompt_blocks(span):
            block.is_written = True
        self.filled = span.end - span.predictions
        for row in logits:
            self._reply.append(self._choose(row))
            self.filled += 1
            if completion := self._completion():
                self.request.settle(completion)
                return
            if self.filled < span.end and span.tokens[self.filled - span.start] != self._reply[-1]:
                return

    def _choose(self, logits: torch.Tensor) -> int:
        if self.request.temperature == 0:
            return int(logits.numpy().argmax())
        chances = torch.softmax((logits - logits.max()) / self.request.temperature, dim=0)
        return int(torch.multinomial(chances, 1, generator=self._random))

    def _completion(self) -> Completion | None:
        has_ended = self._reply[-1] in self._end_tokens
        is_full = len(self._reply) == self.request.max_tokens
        if not (has_ended or is_full or self.request.stop):
            return None
        text = self._chat.decode(self._prompt, self._reply[:-1] if has_ended else self._reply)
        stops = [text.index(stop) + len(stop) for stop in self.request.stop if stop in text]
        if not (has_ended or is_full or stops):
            return None
        return Completion(
            text=text[: min(stops, default=None)],
            input_tokens=len(self._prompt.tokens),
            output_tokens=len(self._reply),
            cut_off=not (has_ended or stops),
        )
