"""Test the judge on outputs whose quality is known, before trusting it with the search."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from statistics import fmean
from typing import Literal

from midas.agents.messages import Judge, Judgement
from midas.frozen import Frozen
from midas.rows import Row
from midas.style.grounding import break_format
from midas.style.policy import Policy
from midas.text import words

CONTROL_ROWS = 4
_CLEAR_GAP = 15
_NOTICED_GAP = 5
_INVENTED_FACT = "Marguerite Okonkwo approved 7,350 euros on 12 March"

Control = Literal["invented_fact", "broken_format"]


class JudgeCheck(Frozen):
    """The judge's mean score for each kind of control; None where it gave none."""

    reference: float | None = None
    unrelated: float | None = None
    invented_fact: float | None = None
    broken_format: float | None = None
    blind: bool
    weak_on: tuple[Control, ...] = ()


async def check_judge(
    judge: Callable[[Judge], Awaitable[Judgement | None]], rows: Sequence[Row], policy: Policy
) -> JudgeCheck:
    """Score each control on a few rows. A blind judge is not paid for the finer ones."""

    async def mean_score(output_for: Callable[[Row], str]) -> float | None:
        asked = [judge(Judge(row=row, output=output_for(row))) for row in rows[:CONTROL_ROWS]]
        scores = [each.score for each in await asyncio.gather(*asked) if each]
        return fmean(scores) if 2 * len(scores) > len(asked) else None

    reference, unrelated = await asyncio.gather(
        mean_score(lambda row: row.reference), mean_score(lambda row: _least_related(row, rows))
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
            if score is None or reference - score < _NOTICED_GAP
        ),
    )


def _least_related(row: Row, rows: Sequence[Row]) -> str:
    own = set(words(" ".join(row.references)))

    def overlap(reference: str) -> float:
        other = set(words(reference))
        return len(own & other) / max(1, len(own | other))

    return min((other.reference for other in rows), key=overlap)


def _with_invented_fact(reference: str) -> str:
    """The fact goes before the closing punctuation, so that the form stays as it was."""
    body = reference.rstrip(".?!。？！")
    return f"{body}, and {_INVENTED_FACT}{reference[len(body) :]}"
