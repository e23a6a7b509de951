"""How many tokens a request holds, without the model's tokeniser."""

import regex

from midas.llm.calls import ChatMessage
from midas.text import estimate_tokens

_DENSE = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]"
_DENSE_CHARACTER = regex.compile(_DENSE)
_PIECE = regex.compile(
    rf"['’]?[[\p{{L}}\p{{M}}]--{_DENSE}]{{1,16}}|\d{{1,3}}|[\p{{P}}\p{{S}}]+", regex.V1
)


def fewest_tokens(messages: list[ChatMessage]) -> int:
    """What the thriftiest tokenisers take.

    That is a token for each word, run of punctuation and three digits, and two for every three
    Chinese, Japanese or Korean characters.
    """
    text = "\n".join(message["content"] for message in messages)
    return len(_PIECE.findall(text)) + len(_DENSE_CHARACTER.findall(text)) * 2 // 3


def likely_input_tokens(messages: list[ChatMessage]) -> int:
    return sum(estimate_tokens(message["content"]) + 4 for message in messages)


def most_tokens(messages: list[ChatMessage]) -> int:
    """A bound that holds for any tokeniser, since no token is shorter than a byte."""
    text_bytes = sum(len(message["content"].encode(errors="replace")) for message in messages)
    chat_template = 40 + 8 * len(messages)
    return text_bytes + chat_template
