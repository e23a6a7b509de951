"""Sentence-level BLEU on sacrebleu. Unlike corpus BLEU, it gives each row a score to pair."""

from collections.abc import Sequence

import regex
from sacrebleu.metrics.bleu import BLEU

from midas.evaluators.metrics.base import Case

# Unicode's line-breaking classes name the characters that stand in a row without spaces.
_UNSPACED_CHARACTER = regex.compile(r"[\p{lb=ID}\p{lb=CJ}\p{lb=SA}]\p{M}*")


class Bleu:
    """sacrebleu's sentence BLEU, against all of a row's references at once."""

    def __init__(self) -> None:
        self._bleu = BLEU(effective_order=True)

    async def score(self, cases: Sequence[Case]) -> list[float]:
        return [self._score(case) if case.references else 0.0 for case in cases]

    def _score(self, case: Case) -> float:
        references = [_spaced(reference) for reference in case.references]
        # Rounding puts a perfect match just over 100.
        return min(self._bleu.sentence_score(_spaced(case.output), references).score, 100.0)


def _spaced(text: str) -> str:
    return _UNSPACED_CHARACTER.sub(r" \g<0> ", text)
