"""Turns chat messages into tokens, and a reply's tokens into text."""

import re
import uuid
from dataclasses import dataclass
from pathlib import Path

from jinja2 import TemplateError
from transformers import AutoTokenizer

from midas.errors import InputError


@dataclass(frozen=True)
class Prompt:
    """A prompt's tokens. `opening` is the start of the reply, if the caller wrote one."""

    tokens: list[int]
    opening: str


class ChatFormat:
    """A model's tokenizer and chat template."""

    def __init__(self, folder: Path) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(
            folder, trust_remote_code=False, clean_up_tokenization_spaces=False
        )
        if not self._tokenizer.chat_template:
            raise ValueError("it has no chat template")
        self.end_token: int | None = self._tokenizer.eos_token_id
        added = self._tokenizer.added_tokens_decoder.values()
        special = [re.escape(token.content) for token in added if token.special]
        self._special = re.compile("|".join(special) or "(?!)")
        self._fence = uuid.uuid4().hex

    def encode(self, messages: list[dict[str, str]]) -> Prompt:
        """Only the template can write special tokens: in a message, their names are plain text."""
        opening = messages[-1]["content"] if messages[-1]["role"] == "assistant" else ""
        turns = messages[:-1] if messages[-1]["role"] == "assistant" else messages
        # A space belongs to the token of the next word, so the model has to write it itself.
        text = self._render(turns) + self._fence_special(opening.rstrip(" "))
        tokens: list[int] = []
        for index, piece in enumerate(text.split(self._fence)):
            tokens += self._tokenizer.encode(
                piece, add_special_tokens=False, split_special_tokens=index % 2 == 1, verbose=False
            )
        return Prompt(tokens, opening)

    def decode(self, prompt: Prompt, reply: list[int]) -> str:
        """The text that the reply's tokens add to the prompt."""
        # Some tokenizers drop the space before the first word that they decode.
        lead = prompt.tokens[-1:] if prompt.opening else []
        text = self._text(lead + reply)[len(self._text(lead)) :]
        return text.removeprefix(" ") if prompt.opening.endswith(" ") else text

    def _render(self, turns: list[dict[str, str]]) -> str:
        fenced = [turn | {"content": self._fence_special(turn["content"])} for turn in turns]
        try:
            return str(
                self._tokenizer.apply_chat_template(
                    fenced, tokenize=False, add_generation_prompt=True, enable_thinking=False
                )
            )
        except TemplateError as error:
            raise InputError(
                f"the model's chat template refuses these messages ({error}): use another model"
            ) from error

    def _fence_special(self, text: str) -> str:
        return self._special.sub(lambda name: self._fence + name[0] + self._fence, text)

    def _text(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens, skip_special_tokens=True))
