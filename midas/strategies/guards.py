"""Keep what is unfit in a model's text out of prompts."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from midas.agents.replies import REPLY_TAGS, unquote_prompt
from midas.prompt.pool import ExamplePool
from midas.prompt.template import Draft
from midas.prompt.wording import statements
from midas.result import Candidate
from midas.rows import Row
from midas.text import cased_words, words

_REASONING = re.compile(
    rf"[<‹]/?(?:{REPLY_TAGS}|case|target)\b"
    r"|^\W*(?:okay|ok|hmm+|wait|alright),"
    r"|\b(?:let me|i need to|i should|i'll) (?:think|see|re\w+|an\w+)"
    r"|\b(?:improv|revis|rewr)\w+ (?:the )?prompt\b",
    re.IGNORECASE | re.MULTILINE,
)
_UNSEEN_ANSWER = re.compile(
    r"\b(?:reference|target|gold|ground.truth)\s+(?:summar|output|answer|text|subject|note)\w*"
    # Before most nouns these words are harmless: "the reference number", "the target price".
    r"|\bthe\s+(?:reference|target)s?\b(?= *(?:[^\w -]|$)| (?:style|format|wording|structure"
    r"|and|or|is|are|in|as|do|does|has|have|uses?|exactly|closely|provided|given|above|below"
    r"|when|for|with|to|by|if|but|that|which)\b)",
    re.IGNORECASE,
)
_PHRASE_WORDS = 6
_HOUSE_PHRASE_ROWS = 2
"""A phrase in this many references is the house's own wording."""
_REFERENCES_READ = 1000
# A sentence, or one of several examples. Marks inside quotes end nothing.
_PART = re.compile(r'(?:"[^"]*"|“[^”]*”|[^.!?;。！？；]|[.!?;](?!\s))+[.!?;。！？；]*')
_QUOTED_WORD = re.compile(r'["“](\w+)["”]')
_SENTENCE_START = re.compile(r"(?:^|(?<=[.!?:]\s))\W*\w+", re.MULTILINE)


def rewritten(parent: Candidate, text: str) -> Draft:
    """The parent's draft with a model's text as its wording."""
    return parent.draft.but(wording=unquote_prompt(text, parent.draft.wording))


class Guard:
    """Finds what makes a text unfit for a prompt. What `allowed` already says is never a fault."""

    def __init__(self, pool: Sequence[Row]) -> None:
        self._pool = ExamplePool(pool)

    def fault(self, text: str, allowed: str, shown: Sequence[Row]) -> str | None:
        if not statements(text):
            return "it has no instruction"
        if _newly_says(_REASONING, text, allowed):
            return "it holds reasoning or reply tags"
        if _newly_says(_UNSEEN_ANSWER, text, allowed):
            return "it refers to a reference that the model will not see"
        if copied := self._copied(text, allowed, shown):
            return f'it copies "{copied}" from a row'
        return None

    def sound_part(self, rule: str, allowed: str, shown: Sequence[Row]) -> str:
        """A rule without the later parts that are unfit, such as a copied example."""
        allowed = " ".join([allowed, *_openers_quoted(rule, shown)])
        first, *others = [part.strip() for part in _PART.findall(rule)] or [""]
        if self.fault(first, allowed, shown):
            return ""
        unfit = [sentence for sentence in others if self.fault(sentence, allowed, shown)]
        return " ".join(each for each in (first, *others) if each not in unfit) if unfit else rule

    def details(self, text: str, allowed: str, shown: Sequence[Row]) -> list[str]:
        """The rare names and long numbers that a text has from these rows."""
        found = self._pool.carried_over(_inner_words(text), Row(id=-1, input=allowed), shown)
        return [detail for detail in found if len(detail) > 3 or detail.istitle()]

    def _copied(self, text: str, allowed: str, shown: Sequence[Row]) -> str | None:
        in_rows = {
            phrase
            for row in shown
            for part in (row.input, row.context, *row.references)
            for phrase in _phrases(part)
        }
        in_rows -= set(_phrases(allowed))
        for phrase in _phrases(text):
            if self._reference_phrases[phrase] >= _HOUSE_PHRASE_ROWS:
                allowed = " ".join([allowed, *phrase])
            elif phrase in in_rows:
                return " ".join(phrase)
        return next(iter(self.details(text, allowed, shown)), None)

    @cached_property
    def _reference_phrases(self) -> Counter[tuple[str, ...]]:
        rows = self._pool.rows[:_REFERENCES_READ]
        return Counter(phrase for row in rows for phrase in set(_phrases(row.reference)))


def _inner_words(text: str) -> str:
    """A capital that starts a sentence is no sign of a name."""
    return _SENTENCE_START.sub("", text)


def _openers_quoted(rule: str, shown: Sequence[Row]) -> list[str]:
    """Cues such as "Why", which the rows write with a capital only to open a sentence."""
    quoted = [word for word in _QUOTED_WORD.findall(rule) if word.isalpha()]
    texts = (text for row in shown for text in (row.input, row.context, *row.references))
    inner = {word for text in texts for word in cased_words(_inner_words(text))} if quoted else ()
    return [word for word in quoted if word not in inner]


def _newly_says(pattern: re.Pattern[str], text: str, allowed: str) -> bool:
    return any(found.lower() not in allowed.lower() for found in pattern.findall(text))


def _phrases(text: str) -> Iterator[tuple[str, ...]]:
    found = words(text)
    # In scripts without spaces each character is a word, so a phrase takes twice as many.
    size = _PHRASE_WORDS * (2 if sum(map(len, found)) < 2 * len(found) else 1)
    return zip(*(found[start:] for start in range(size)), strict=False)
