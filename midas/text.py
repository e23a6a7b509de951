"""Words, sentences and token estimates, in any script.

The Python export holds this file, so it uses the standard library alone.
"""

import re
import unicodedata
from functools import cache
from itertools import chain, groupby

# Thai, Lao, Myanmar, Khmer, kana and Han.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\ua9e0-\ua9ff\uaa60-\uaa7f\u1780-\u17ff"
    "\u3041-\u3096\u309d-\u309f\u30a1-\u30fa\u30fd-\u30ff\u31f0-\u31ff\U0001aff0-\U0001b16f"
    "\u3005\u3007\u3021-\u3029\u3038-\u303b\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
    "\U00016fe3\U00016ff0\U00016ff1\U00020000-\U0003ffff"
)
_ASCII_WORD = re.compile(r"[A-Za-z0-9]+")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?؟।])\s+|(?<=[。！？])|\n+")


@cache
def _word_pattern() -> re.Pattern[str]:
    """`re` counts no combining mark as part of a word, and many scripts write vowels with them."""
    points = map(chr, chain(range(0x300, 0x1F000), range(0xE0100, 0xE01F0)))
    runs = groupby(points, lambda point: unicodedata.category(point)[0] == "M")
    marks = "".join(
        f"{run[0]}-{run[-1]}" for run in (list(run) for is_mark, run in runs if is_mark)
    )
    spaced = rf"(?:[^\W_{_UNSPACED}]+|(?=[^\0-\xff{_UNSPACED}])[{marks}])+"
    return re.compile(rf"{spaced}|[^\W_][{marks}]*")


def cased_words(text: str) -> list[str]:
    """Runs of letters and digits. In scripts written without spaces, each character is a word."""
    if text.isascii():
        return _ASCII_WORD.findall(text)
    return _word_pattern().findall(unicodedata.normalize("NFKC", text))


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
