"""Test the judge on outputs whose quality is known, before trusting it with the search."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from statistics import fmean
from typing import Literal

from midas.agents.messages import Judge, Judgement
from midas.frozen import Frozen
from midas.rows import Row
from midas.style.controls import break_format
from midas.style.policy import Policy
from midas.text import words

CONTROL_ROWS = 4
_CLEAR_GAP = 15
NOTICED_GAP = 5
_INVENTED_FACT = "Marguerite Okonkwo approved 7,350 euros on 12 March"

Control = Literal["unrelated", "invented_fact", "broken_format", "broken_rule"]
_IN_WORDS: dict[Control, str] = {
    "unrelated": "an output that belongs to another input",
    "invented_fact": "an invented fact",
    "broken_format": "a broken format",
    "broken_rule": "a single broken rule",
}


class JudgeCheck(Frozen):
    """The judge's mean score for each kind of control; None where it gave none."""

    reference: float | None = None
    """For the references, or without those for outputs that keep the rules."""
    unrelated: float | None = None
    invented_fact: float | None = None
    broken_format: float | None = None
    broken_rule: float | None = None
    blind: bool
    weak_on: tuple[Control, ...] = ()
    """The controls that it did not show it notices."""

    @property
    def weaknesses(self) -> list[str]:
        """`weak_on` in words."""
        return [_IN_WORDS[control] for control in self.weak_on]

    @property
    def fault(self) -> str:
        """What a blind judge did, as the words after "the judge"."""
        controls = (self.unrelated, self.broken_rule, self.broken_format)
        if self.reference is None or all(score is None for score in controls):
            return "gave no readable scores in its check"
        if self.unrelated is not None:
            return "cannot tell a reference from an unrelated text"
        return "cannot tell an output that keeps the rules from one that breaks them"


async def check_judge(
    judge: Callable[[Judge], Awaitable[Judgement | None]], rows: Sequence[Row], policy: Policy
) -> JudgeCheck:
    """Score each control on a few rows. A blind judge is not paid for the finer ones."""

    async def mean_score(output_for: Callable[[Row], str]) -> float | None:
        asked = [judge(Judge(row=row, output=output_for(row))) for row in rows[:CONTROL_ROWS]]
        scores = [each.score for each in await asyncio.gather(*asked) if each]
        return fmean(scores) if 2 * len(scores) > len(asked) else None

    references = [row.reference for row in rows]
    reference, unrelated = await asyncio.gather(
        mean_score(lambda row: row.reference),
        mean_score(lambda row: least_related(" ".join(row.references), references)),
    )
    if reference is None or unrelated is None or reference - unrelated < _CLEAR_GAP:
        return JudgeCheck(reference=reference, unrelated=unrelated, blind=True)
    invented, broken = await asyncio.gather(
        mean_score(lambda row: _with_invented_fact(row.reference)),
        mean_score(lambda row: break_format(row.reference, policy.measured)),
    )
    finer: dict[Control, float | None] = {"invented_fact": invented, "broken_format": broken}
    return JudgeCheck(
        reference=reference,
        unrelated=unrelated,
        invented_fact=invented,
        broken_format=broken,
        blind=False,
        weak_on=tuple(
            name
            for name, score in finer.items()
            if score is None or reference - score < NOTICED_GAP
        ),
    )


def least_related(text: str, others: Sequence[str]) -> str:
    """The one of the others that shares the fewest words with the text."""
    own = set(words(text))

    def overlap(other: str) -> float:
        theirs = set(words(other))
        return len(own & theirs) / max(1, len(own | theirs))

    return min(others, key=overlap)


def _with_invented_fact(reference: str) -> str:
    """The fact goes before the closing punctuation, so that the form stays as it was."""
    body = reference.rstrip(".?!。？！")
    return f"{body}, and {_INVENTED_FACT}{reference[len(body) :]}"
