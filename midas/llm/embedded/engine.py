"""Continuous batching: requests join and leave between forward passes."""

from collections import deque
from pathlib import Path

import torch

from midas.errors import InputError, RunError
from midas.llm.embedded.attention import Span
from midas.llm.embedded.chat import ChatFormat
from midas.llm.embedded.files import context_window
from midas.llm.embedded.generation import Generation
from midas.llm.embedded.network import Network
from midas.llm.embedded.prefixes import BLOCK_TOKENS, PrefixCache
from midas.llm.embedded.request import PromptTooLong, Request

MAX_BATCH = 32
STEP_TOKENS = 512
"""Prompt tokens read in one pass. More are no faster, and keep the replies waiting."""
BATCH_BYTES = 2 * 2**30
"""No request joins a batch whose keys and values take this much."""
PREFIX_BYTES = 2**30
BLOCKS_WORTH_WAITING = 4


class Engine:
    """Serves `arrivals` on one thread. Other threads may append to it, and set `closed`."""

    def __init__(self, folder: Path) -> None:
        self.arrivals: deque[Request] = deque()
        self.closed = False
        self._window = context_window(folder)
        try:
            self._chat = ChatFormat(folder)
            self._network = Network(folder)
        except Exception as error:  # transformers and its file readers share no error class.
            cause = str(error).strip().partition("\n")[0]
            raise InputError(
                f"cannot run the model in {folder} ({cause}): choose a chat model such as "
                "SmolLM2, Llama or Qwen, or serve this one behind an endpoint"
            ) from error
        self._prefixes = PrefixCache(PREFIX_BYTES // self._network.bytes_per_token)
        self._batch: list[Generation] = []

    def run_until_idle(self) -> None:
        """Work until every request that has arrived is answered, failed or cancelled."""
        while self.arrivals or self._batch:
            self._admit()
            try:
                with torch.inference_mode():
                    self._step()
            except Exception as error:
                for generation in self._batch:
                    generation.request.settle(error)
            self._batch = [each for each in self._batch if not each.request.outcome.done()]

    def _admit(self) -> None:
        while self.arrivals and self._has_room():
            request = self.arrivals.popleft()
            try:
                if not request.outcome.cancelled():
                    self._batch.append(self._begin(request))
            except Exception as error:
                request.settle(error)

    def _has_room(self) -> bool:
        reserved = sum(generation.memory.nbytes for generation in self._batch)
        return len(self._batch) < MAX_BATCH and reserved < BATCH_BYTES

    def _begin(self, request: Request) -> Generation:
        prompt = self._chat.encode(request.messages)
        length = len(prompt.tokens) + request.max_tokens
        if length > self._window:
            raise PromptTooLong(
                f"a prompt of {len(prompt.tokens)} tokens and a reply of {request.max_tokens} "
                f"exceed the model's window of {self._window}: shorten one, or use another model"
            )
        end_tokens = self._network.end_tokens | {self._chat.end_token}
        return Generation(request, prompt, self._network.new_memory(length), self._chat, end_tokens)

    def _step(self) -> None:
        if self.closed:
            raise RunError("the embedded model was closed")
        reading = self._plan_reading()
        writing = {each: each.writing_span() for each in self._batch if not each.is_reading}
        if not (spans := reading | writing):
            return
        logits = self._network.forward(list(spans.values()))
        for generation, span in reading.items():
            self._prefixes.store(generation.blocks, generation.memory, span.end)
        for (generation, span), rows in zip(spans.items(), logits, strict=True):
            try:
                generation.advance(span, rows)
            except Exception as error:
                generation.request.settle(error)

    def _plan_reading(self) -> dict[Generation, Span]:
        """Share one step's tokens among the unread prompts, oldest first."""
        spans = {}
        room = STEP_TOKENS
        being_read: set[bytes] = set()
        for generation in self._batch:
            if not (generation.is_reading and room):
                continue
            blocks = generation.blocks
            generation.filled = self._prefixes.restore(blocks, generation.memory, generation.filled)
            unread = blocks[generation.filled // BLOCK_TOKENS :]
            # If another request reads a long stretch of this prompt now, wait a step and copy it.
            if len(being_read.intersection(unread)) < BLOCKS_WORTH_WAITING:
                spans[generation] = generation.reading_span(room)
                room -= len(spans[generation].tokens)
                being_read.update(unread)
        return spans
