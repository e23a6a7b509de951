"""One round of edits: gather the leader's errors, ask the critic, and try what it proposes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count, zip_longest

from midas.agents.messages import Edit, ProposeEdits, WorkedCase
from midas.prompt.template import Examples
from midas.result import Candidate
from midas.rows import Row
from midas.strategies.evidence import Lead
from midas.strategies.guards import Guard
from midas.strategies.race import digest
from midas.strategies.race.heats import FIRST_HEAT, LONGEST_RACE, Heats
from midas.strategies.race.trials import Proposed, design, effects, propose_edited
from midas.strategies.race.variants import added_tokens, edited
from midas.strategies.search import Search, together
from midas.text import clip, estimate_tokens

_FEWEST_ERRORS, _MOST_ERRORS = 6, 30
_HISTORY = 16


class Editor:
    def __init__(self, search: Search, heats: Heats, guard: Guard) -> None:
        self._search, self._heats, self._guard = search, heats, guard
        self._shown: set[tuple[int, str]] = set()
        self._steps = count()
        self.history: list[str] = []
        self.unreadable = 0

    async def gather_errors(self, leader: Candidate, tokens: float) -> list[list[WorkedCase]]:
        """Errors that the critic has not seen, in one digest for each call that `tokens` buys."""
        search, name = self._search, f"race/errors/{next(self._steps)}"
        row = self._heats.rows[0]
        case: float = min(300, estimate_tokens(row.input + row.context + 2 * row.reference)) + 15
        fixed: float = 900 + estimate_tokens(leader.prompt.text)
        # Finding an error takes the leader about two rows.
        case = case * search.price("critic") + 2 * self._heats.row_tokens(leader)
        fixed *= search.price("critic")
        calls = int(
            min(search.config.race.critics, max(1, tokens / (fixed + _FEWEST_ERRORS * case)))
        )
        calls = search.remember(f"{name}/calls", calls)
        size = int(min(_MOST_ERRORS, max(_FEWEST_ERRORS, (tokens / calls - fixed) / case)))
        size = search.remember(f"{name}/size", size)
        # A row costs far less than a critic's time, but errors may be rare: look only so far.
        rows_left = min(len(self._heats.rows), 4 * calls * size)
        while len(errors := digest.errors(search, leader, self._shown)) < calls * size:
            if rows_left <= 0:
                break
            rows = self._heats.take(min(rows_left, max(2 * FIRST_HEAT, calls * size - len(errors))))
            await search.evaluate(leader, rows)
            rows_left -= len(rows)
        calls = max(1, min(calls, len(errors) // _FEWEST_ERRORS))
        return [part for at in range(calls) if (part := errors[: calls * size][at::calls])]

    async def ask(self, leader: Candidate, digests: Sequence[list[WorkedCase]]) -> list[Proposed]:
        """The sound edits that the critic proposes, from one call for each digest."""
        self._shown |= {(case.row.id, case.output) for cases in digests for case in cases}
        self._shown |= {(row, "") for row, output in self._shown if output == "(nothing)"}
        counts, history = digest.error_counts(self._search, leader), tuple(self.history[-_HISTORY:])
        room = self._search.config.race.max_prompt_tokens - added_tokens(leader.draft)
        setting = f"{digest.setting(self._search)} The rules may grow by {max(0, room) // 2} words."
        requests = [
            ProposeEdits(
                setting=setting,
                prompt=leader.prompt.but(guidance=(), examples=Examples()).text,
                rules=leader.draft.guidance,
                counts=counts,
                cases=tuple(cases),
                history=history,
                sample=f"race/edits/{next(self._steps)}",
            )
            for cases in digests
        ]
        replies = await together(self._search.ask(each.sample, each) for each in requests)
        self.unreadable += replies.count(None)
        proposed = {}
        for request, reply in zip(requests, replies, strict=True):
            for edit in reply.edits if reply else ():
                each = Proposed(edit, request.sample, reply.critique if reply else "")
                if sound := self._sound(leader, each, [case.row for case in request.cases]):
                    proposed[sound.edit.add, sound.edit.drop] = sound
        return list(proposed.values())

    async def measure(
        self, leader: Candidate, proposed: Sequence[Proposed], tokens: float
    ) -> list[tuple[Proposed, Lead]]:
        """Each edit's gain, best first, on rows that edits should fix and rows they might break."""
        search, name = self._search, f"race/trial/{next(self._steps)}"
        each = tokens / (len(design(len(proposed))) - 1) / self._heats.row_tokens(leader)
        size = search.remember(name, int(min(LONGEST_RACE / 2, max(2 * FIRST_HEAT, each))))
        rows = {row.id: row for row in self._heats.rows}
        claimed = chain(*zip_longest(*(each.edit.fixes for each in proposed)))
        shown = sorted(row for row, _ in self._shown if row in search.scores(leader))
        # Any change tends to lift the worst rows, so they are the smaller part of the trial.
        to_fix = [rows[row] for row in dict.fromkeys((*claimed, *shown)) if row is not None][
            : size // 3
        ]
        others = [row for row in self._heats.take(size) if row not in to_fix]
        gains = await effects(search, leader, proposed, [*to_fix, *others][:size], "critic")
        measured = sorted(zip(proposed, gains, strict=True), key=lambda pair: -pair[1].gain)
        self.history += [f"{_described(each.edit)}: {gain}" for each, gain in measured]
        return measured

    def _sound(
        self, leader: Candidate, proposed: Proposed, shown: Sequence[Row]
    ) -> Proposed | None:
        """The edit without its unfit sentences. One that is unfit as a whole is recorded."""
        search, edit, allowed = self._search, proposed.edit, leader.prompt.text
        parts = (self._guard.sound_part(rule, allowed, shown) for rule in edit.add)
        kept = edit.but(add=tuple(filter(None, parts)))
        draft = edited(leader.draft, [kept])
        cap = max(search.config.race.max_prompt_tokens, added_tokens(leader.draft))
        fault = f"its rules are longer than {cap} tokens" if added_tokens(draft) > cap else None
        if edit.add and not kept.add:
            fault = self._guard.fault(edit.add[0], allowed, shown)
        if fault:
            search.drop(
                propose_edited(search, leader, [proposed], "critic"), f"rejected, as {fault}"
            )
            self.history.append(f"{_described(edit)}: not tried, as {fault}")
        return None if fault or draft == leader.draft else replace(proposed, edit=kept)


def _described(edit: Edit) -> str:
    verb = "Added" if not edit.drop else "Reworded to" if edit.add else "Deleted"
    return f'{verb} "{clip(" ".join(edit.add or edit.drop), 30)}"'
