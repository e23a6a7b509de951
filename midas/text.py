"""Words, sentences and token estimates, in any script."""

import re
import unicodedata

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"[[{_UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+",
    regex.V1,
)
_ASCII_WORD = re.compile(r"[A-Za-z0-9]+")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?؟।])\s+|(?<=[。！？])|\n+")


def cased_words(text: str) -> list[str]:
    """Runs of letters and digits. In scripts written without spaces, each character is a word."""
    if text.isascii():
        return _ASCII_WORD.findall(text)
    return _WORD.findall(unicodedata.normalize("NFKC", text))


def words(text: str) -> list[str]:
    """The words of a text in lower case."""
    return cased_words(text.lower())


def sentences(text: str) -> list[str]:
    """The text split at sentence ends and line breaks."""
    return [stripped for part in _SENTENCE_BREAK.split(text) if (stripped := part.strip())]


def fingerprint(text: str) -> str:
    """What two texts share when they differ only in case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def estimate_tokens(text: str) -> int:
    """A tokeniser-free guess: 3.5 characters a token, and more for characters beyond ASCII."""
    return int(len(text) / 3.5 + (len(text.encode(errors="replace")) - len(text)) * 0.5) + 1


def clip(text: str, tokens: int) -> str:
    """The start of a text, about `tokens` long, with a mark where it was cut."""
    size = estimate_tokens(text)
    if size <= tokens:
        return text
    start = text[: len(text) * tokens // size]
    return (start.rsplit(None, 1)[0] if " " in start[-20:].strip() else start) + " […]"
