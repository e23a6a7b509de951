"""One round of edits: gather the leader's errors, ask the critic, and try what it proposes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from random import Random

from midas.agents.messages import Edit, ProposeEdits, WorkedCase
from midas.prompt.template import Examples
from midas.result import Candidate
from midas.strategies.evidence import Lead, lead
from midas.strategies.guards import Guard
from midas.strategies.race import digest
from midas.strategies.race.heats import FIRST_HEAT, LONGEST_RACE, Heats
from midas.strategies.race.variants import added_tokens, edited
from midas.strategies.search import Search, together
from midas.text import clip, estimate_tokens

_FEWEST_ERRORS, _MOST_ERRORS = 6, 30
_HISTORY = 16


@dataclass(frozen=True)
class Trial:
    """An edit, the prompt that it makes, and its gain on the rows that it was tried on."""

    edit: Edit
    candidate: Candidate
    lead: Lead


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
        case = min(300, estimate_tokens(row.input + row.context + 2 * row.reference)) + 15
        fixed = 900 + estimate_tokens(leader.prompt.text)
        calls = int(min(search.config.race.critics, max(1, tokens / (fixed + 12 * case))))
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

    async def try_edits(
        self, leader: Candidate, digests: Sequence[list[WorkedCase]], tokens: float
    ) -> list[Trial]:
        """Each digest's edits are tried as soon as they come, for about `tokens` in all."""
        self._shown |= {(case.row.id, case.output) for cases in digests for case in cases}
        self._shown |= {(row, "") for row, output in self._shown if output == "(nothing)"}
        counts, history = digest.error_counts(self._search, leader), tuple(self.history[-_HISTORY:])
        requests = [
            ProposeEdits(
                setting=digest.setting(self._search),
                prompt=leader.prompt.but(guidance=(), examples=Examples()).text,
                rules=leader.draft.guidance,
                counts=counts,
                cases=tuple(cases),
                history=history,
                sample=f"race/edits/{next(self._steps)}",
            )
            for cases in digests
        ]
        done = set(self._search.scores(leader))
        jobs = (self._answer(leader, each, done, tokens / len(requests)) for each in requests)
        trials = {each.candidate.id: each for tried in await together(jobs) for each in tried}
        self.history += [f"{_described(each.edit)}: {each.lead}" for each in trials.values()]
        return list(trials.values())

    async def _answer(
        self, leader: Candidate, request: ProposeEdits, done: set[int], tokens: float
    ) -> list[Trial]:
        search, step = self._search, request.sample
        if (reply := await search.ask(step, request)) is None:
            self.unreadable += 1
            return []
        each = tokens / max(1, len(reply.edits)) / self._heats.row_tokens(leader)
        size = search.remember(
            f"{step}/rows", int(min(LONGEST_RACE / 2, max(2 * FIRST_HEAT, each)))
        )
        shown = [case.row for case in request.cases]
        others = [row for row in self._heats.rows if row.id in done and row not in shown]
        Random(f"{search.config.seed} {step}").shuffle(others)

        async def trial(edit: Edit) -> Trial | None:
            allowed = leader.prompt.text
            sound = (self._guard.sound_part(rule, allowed, shown) for rule in edit.add)
            kept = edit.but(add=tuple(filter(None, sound)))
            unfit = bool(edit.add and not kept.add)
            draft = edited(leader.draft, [edit if unfit else kept])
            candidate = search.propose(draft, "critic", leader, reply.critique, [step])
            cap = max(search.config.race.max_prompt_tokens, added_tokens(leader.draft))
            fault = self._guard.fault(edit.add[0], allowed, shown) if unfit else None
            if fault or added_tokens(draft) > cap:
                fault = fault or f"its rules are longer than {cap} tokens"
                search.drop(candidate, f"rejected, as {fault}")
                self.history.append(f"{_described(edit)}: not tried, as {fault}")
            if fault or candidate.id == leader.id:
                return None
            # Any change tends to lift the worst rows, so they are the smaller part of the trial.
            to_fix = [row for row in shown if row.id in edit.fixes or not edit.fixes][: size // 3]
            rows = [*to_fix, *others, *shown]
            rows = list(dict.fromkeys(rows))[:size]
            await search.evaluate(candidate, rows)
            return Trial(kept, candidate, lead(search, candidate, leader, rows))

        return [each for each in await together(map(trial, reply.edits)) if each]


def _described(edit: Edit) -> str:
    verb = "Added" if not edit.drop else "Reworded to" if edit.add else "Deleted"
    return f'{verb} "{clip(" ".join(edit.add or edit.drop), 30)}"'
