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
from midas.text import words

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
# A phrase in this share of the references is the house's own wording.
_HOUSE_PHRASE_SHARE = 0.03
_REFERENCES_READ = 500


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
        """A rule without the later sentences that are unfit, such as a copied example."""
        first, *others = statements(rule) or [""]
        if self.fault(first, allowed, shown):
            return ""
        unfit = [sentence for sentence in others if self.fault(sentence, allowed, shown)]
        return " ".join(each for each in (first, *others) if each not in unfit) if unfit else rule

    def details(self, text: str, allowed: str, shown: Sequence[Row]) -> list[str]:
        """The rare names and long numbers that a text has from these rows."""
        # A capital that starts a sentence is no sign of a name.
        inner = re.sub(r"(?:^|(?<=[.!?:]\s))\W*\w+", "", text, flags=re.MULTILINE)
        found = self._pool.carried_over(inner, Row(id=-1, input=allowed), shown)
        return [detail for detail in found if len(detail) > 3 or detail.istitle()]

    def _copied(self, text: str, allowed: str, shown: Sequence[Row]) -> str | None:
        in_rows = {
            phrase
            for row in shown
            for part in (row.input, row.context, *row.references)
            for phrase in _phrases(part)
        }
        in_rows -= set(_phrases(allowed))
        common = max(3, _HOUSE_PHRASE_SHARE * min(len(self._pool.rows), _REFERENCES_READ))
        for phrase in _phrases(text):
            if phrase in in_rows and self._reference_phrases[phrase] < common:
                return " ".join(phrase)
        return next(iter(self.details(text, allowed, shown)), None)

    @cached_property
    def _reference_phrases(self) -> Counter[tuple[str, ...]]:
        rows = self._pool.rows[:_REFERENCES_READ]
        return Counter(phrase for row in rows for phrase in set(_phrases(row.reference)))


def _newly_says(pattern: re.Pattern[str], text: str, allowed: str) -> bool:
    return any(found.lower() not in allowed.lower() for found in pattern.findall(text))


def _phrases(text: str) -> Iterator[tuple[str, ...]]:
    found = words(text)
    # In scripts without spaces each character is a word, so a phrase takes twice as many.
    size = _PHRASE_WORDS * (2 if sum(map(len, found)) < 2 * len(found) else 1)
    return zip(*(found[start:] for start in range(size)), strict=False)
