"""Try several edits at once, so that every row tells about every edit."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from midas.agents.messages import Edit
from midas.result import Candidate
from midas.rows import Row
from midas.strategies.evidence import Lead
from midas.strategies.race.variants import edited
from midas.strategies.search import Search, together


@dataclass(frozen=True)
class Proposed:
    """An edit, with the request and the critique that it came from."""

    edit: Edit
    step: str
    critique: str


def design(edits: int) -> list[list[bool]]:
    """For each trial prompt, which edits it has. The first has none.

    Each edit is in half of the prompts, and any two meet in a quarter (a Hadamard matrix).
    """
    prompts = range(1 << edits.bit_length())
    return [
        [(prompt & edit).bit_count() % 2 == 1 for edit in range(1, edits + 1)] for prompt in prompts
    ]


def propose_edited(
    search: Search, parent: Candidate, edits: Sequence[Proposed], origin: str
) -> Candidate:
    critique = "\n".join(dict.fromkeys(each.critique for each in edits))
    steps = list(dict.fromkeys(each.step for each in edits))
    draft = edited(parent.draft, [each.edit for each in edits])
    return search.propose(draft, origin, parent, critique, steps)


async def effects(
    search: Search, parent: Candidate, edits: Sequence[Proposed], rows: Sequence[Row], origin: str
) -> list[Lead]:
    """For each edit: the mean score of the prompts that have it, less that of the others."""
    plan = design(len(edits))
    prompts = [
        propose_edited(
            search, parent, [e for e, used in zip(edits, has, strict=True) if used], origin
        )
        for has in plan
    ]
    await together(search.evaluate(each, rows) for each in prompts)
    scores = [search.scores(each) for each in prompts]
    done = [row.id for row in rows if all(row.id in own for own in scores)]
    for each, own in zip(prompts, scores, strict=True):
        if each.id != parent.id:
            gap = Lead.of([own[row] - scores[0][row] for row in done])
            search.drop(each, f"it served to measure edits; against its parent: {gap}")

    def gain(edit: int, row: int) -> float:
        signed = (
            own[row] if has[edit] else -own[row] for has, own in zip(plan, scores, strict=True)
        )
        return 2 * fmean(signed)

    return [Lead.of([gain(edit, row) for row in done]) for edit in range(len(edits))]
