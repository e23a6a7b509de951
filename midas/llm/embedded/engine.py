"""Continuous batching: requests join and leave between forward passes."""

from collections import deque
from pathlib import Path

import torch

from midas.errors import InputError, RunError
from midas.llm.embedded.attention import Span
from midas.llm.embedded.blocks import Block, BlockPool
from midas.llm.embedded.chat import ChatFormat
from midas.llm.embedded.files import context_window
from midas.llm.embedded.generation import Generation
from midas.llm.embedded.network import Network
from midas.llm.embedded.request import PromptTooLong, Request

MAX_BATCH = 32
STEP_TOKENS = 512
"""Prompt tokens read in one pass. More are no faster, and keep the replies waiting."""
CACHE_SHARE = 0.22
"""Keys and values take this share of the weights' size, or else `MIN_CACHE_BYTES`."""
MIN_CACHE_BYTES = 2**29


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
        cache_bytes = max(int(CACHE_SHARE * self._network.weight_bytes), MIN_CACHE_BYTES)
        self._new_cache(cache_bytes // self._network.bytes_per_token)
        self._next: Generation | None = None
        self._batch: list[Generation] = []

    def run_until_idle(self) -> None:
        """Work until every request that has arrived is answered, failed or cancelled."""
        while self.arrivals or self._next or self._batch:
            self._admit()
            try:
                with torch.inference_mode():
                    self._step()
            except Exception as error:
                for generation in self._batch:
                    generation.request.settle(error)
            for finished in [each for each in self._batch if each.request.outcome.done()]:
                self._batch.remove(finished)
                self._pool.release(finished.blocks)

    def _new_cache(self, tokens: int) -> None:
        pool = BlockPool(tokens)
        self._cache, self._pool = self._network.new_cache(pool.tokens), pool

    def _admit(self) -> None:
        """Requests join in the order of their arrival, for as long as the cache has room."""
        while (self._next or self.arrivals) and len(self._batch) < MAX_BATCH:
            request = self._next.request if self._next else self.arrivals.popleft()
            generation, self._next = self._next, None
            try:
                if not (
                    request.outcome.cancelled() or self._join(generation or self._begin(request))
                ):
                    return
            except Exception as error:
                request.settle(error)

    def _join(self, generation: Generation) -> bool:
        if generation.most_tokens > self._pool.tokens and not self._batch:
            self._new_cache(generation.most_tokens)
        if not generation.claim(self._pool):
            self._next = generation
            return False
        self._batch.append(generation)
        return True

    def _begin(self, request: Request) -> Generation:
        prompt = self._chat.encode(request.messages)
        if len(prompt.tokens) + request.max_tokens > self._window:
            raise PromptTooLong(
                f"a prompt of {len(prompt.tokens)} tokens and a reply of {request.max_tokens} "
                f"exceed the model's window of {self._window}: shorten one, or use another model"
            )
        end_tokens = self._network.end_tokens | {self._chat.end_token}
        return Generation(request, prompt, self._chat, end_tokens)

    def _step(self) -> None:
        if self.closed:
            raise RunError("the embedded model was closed")
        reading = self._plan_reading()
        writing = {each: each.writing_span() for each in self._batch if not each.is_reading}
        if not (spans := reading | writing):
            return
        logits = self._network.forward(list(spans.values()), self._cache)
        for (generation, span), rows in zip(spans.items(), logits, strict=True):
            try:
                generation.advance(span, rows)
            except Exception as error:
                generation.request.settle(error)

    def _plan_reading(self) -> dict[Generation, Span]:
        """Share one step's tokens among the unread prompts, oldest first."""
        spans = {}
        room = STEP_TOKENS
        being_read: set[Block] = set()
        for generation in self._batch:
            if generation.is_reading and room:
                spans[generation] = span = generation.reading_span(room, being_read)
                room -= len(span.tokens)
                being_read.update(generation.prompt_blocks(span))
        return spans
