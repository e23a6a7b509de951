"""Race candidates on rows that none of them was written from, until the rows have decided."""

from collections.abc import Sequence
from itertools import count

from midas.result import Candidate
from midas.rows import Row
from midas.strategies.evidence import lead, preferred, tokens_per_row
from midas.strategies.search import BudgetSpent, Search, mean_on, together
from midas.text import estimate_tokens

FIRST_HEAT, LONGEST_RACE = 4, 48


class Heats:
    """Hands out the rows in one fixed order, and starts again when they run out.

    A leader that is always judged on new rows cannot hold its place by the luck that won it.
    """

    def __init__(self, search: Search) -> None:
        self._search = search
        self.rows = tuple(dict.fromkeys((*search.train, *reversed(search.example_rows))))
        self.out_of_budget = False
        self._used = 0
        self._races = count()

    def upcoming(self, size: int) -> list[Row]:
        size = min(size, len(self.rows))
        return [self.rows[(self._used + at) % len(self.rows)] for at in range(size)]

    def take(self, size: int) -> list[Row]:
        rows = self.upcoming(size)
        self._used += len(rows)
        return rows

    def row_tokens(self, candidate: Candidate) -> float:
        """What a row costs it: as measured, or else roughly."""
        row = self.rows[0]
        guess = estimate_tokens(candidate.prompt.text + row.input + row.context + row.reference)
        return tokens_per_row(self._search, candidate) or guess * (1 + candidate.draft.examples.k)

    async def race(
        self, in_order: Sequence[Candidate], margin: float, tokens: float
    ) -> tuple[Candidate, list[Row]]:
        """The winner, and the rows that were run, which cost about `tokens` at most.

        The rows double with each heat. A candidate leaves once it is clearly behind, or among the
        worse half of many. In the end, an earlier one wins unless it trails by `margin` errors.
        """
        search, alive = self._search, list({each.id: each for each in in_order}.values())
        entrants, name = list(alive), f"race/{next(self._races)}"
        left = float(search.remember(name, int(min(tokens, 1e12)) + 1))
        racing, done = search.config.race.racing, 0
        rows = self.upcoming(LONGEST_RACE) if racing else list(search.train)
        while done < len(rows) and (len(alive) > 1 or not done):
            cost = sum(map(self.row_tokens, alive))
            more = max(FIRST_HEAT, min(done, int(left / cost))) if racing else len(rows)
            done, left = (
                min(done + search.remember(f"{name}/{done}", more), len(rows)),
                left - more * cost,
            )
            try:
                await together(search.evaluate(c, [row]) for row in rows[:done] for c in alive)
            except BudgetSpent:
                # The rows that all of them have done still decide.
                self.out_of_budget = True
                rows = [r for r in rows[:done] if all(r.id in search.scores(c) for c in alive)]
                if not rows:
                    raise
                break
            alive = self._survivors(alive, rows[:done], margin)
            # A replay knows more of what rows cost, so it takes the first run's word for going on.
            if not search.remember(f"{name}/{done}/on", left >= FIRST_HEAT * cost):
                break
        rows = rows[:done]
        self._used += len(rows) * racing
        winner = preferred(search, alive, rows, margin)
        for loser in entrants:
            if loser.id != winner.id:
                gap = lead(search, loser, winner, rows)
                why = "behind" if gap.gain < 0 else "not clearly ahead of"
                search.drop(loser, f"{why} the winner of its race: {gap}")
        return winner, rows

    def _survivors(self, alive: list[Candidate], rows: list[Row], margin: float) -> list[Candidate]:
        search = self._search
        ranked = sorted(alive, key=lambda each: -mean_on(search, each, rows))
        # The error of a few rows is itself uncertain, so they must show more.
        clear = max(margin, 1) + 2 * FIRST_HEAT / len(rows)
        # More rows would go on telling near equals apart, which gains little.
        settled = len(rows) >= LONGEST_RACE / 3
        favourite = preferred(search, alive, rows, margin)
        kept = {favourite.id, *(each.id for each in ranked[: max(2, (len(alive) + 1) // 2)])}
        return [
            each
            for each in alive
            if each.id in kept
            and not lead(search, ranked[0], each, rows).exceeds(clear)
            and not (
                settled
                and lead(search, favourite, each, rows).exceeds(0.5 - margin)
                and each is not favourite
            )
        ]
