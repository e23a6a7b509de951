"""Assigning families of related rows to the splits."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import chain, zip_longest
from random import Random

from midas.data.strata import by_structure, spread
from midas.data.survey import Families, input_key
from midas.rows import Row


class SplitAssigner:
    """Gives each family to one split, so that every split has the references' proportions."""

    def __init__(
        self,
        rows: list[Row],
        commented: list[Row],
        families: Families,
        sizes: dict[str, int],
        random: Random,
    ) -> None:
        self._sizes, self._random = sizes, random
        self._commented = [(families.of_row(row), row) for row in commented]
        ordered = by_structure(list({row.id: row for row in rows + commented}.values()), random)
        self._rank = {row.id: rank for rank, row in enumerate(ordered)}
        self._members: dict[str, list[Row]] = defaultdict(list)
        for row in random.sample(rows, len(rows)):
            self._members[families.of_row(row)].append(row)
        self._free = dict.fromkeys(spread(sorted(self._members, key=self._rank_of), random))
        self._most_per_family = self._cap()
        self._assigned: dict[str, list[str]] = {name: [] for name in sizes}
        self._filled = dict.fromkeys(sizes, 0)

    def assign(self, not_for_test: Collection[str], spare: int) -> dict[str, tuple[Row, ...]]:
        """The rows of each split and of "spare". A split is short if its families ran out."""
        feedback = self._hold_out_feedback()
        self._train_on_giant()
        if not_for_test and "test" in self._sizes:
            self._fill(["test"], [family for family in self._free if family not in not_for_test])
        self._fill([name for name in self._sizes if name != "test" or not not_for_test], self._free)

        rows = {name: self._rows_of(families) for name, families in self._assigned.items()}
        seen = set(map(input_key, feedback))
        rows["holdout"] = feedback + [row for row in rows["holdout"] if input_key(row) not in seen]
        splits = {name: self._ordered(rows[name][:size]) for name, size in self._sizes.items()}
        # Spare rows have families of their own, so that no family straddles two splits.
        return splits | {"spare": self._ordered(self._rows_of(self._free)[:spare])}

    def _cap(self) -> int:
        """The fewest rows a family must give, so that splits draw on many and half are spare."""
        sizes = [len(rows) for rows in self._members.values()]
        enough = min(2 * sum(self._sizes.values()), sum(sizes))
        return bisect_left(
            range(enough), enough, key=lambda cap: sum(min(size, cap) for size in sizes)
        )

    def _hold_out_feedback(self) -> list[Row]:
        held: list[Row] = []
        for family, row in self._commented:
            if family not in self._assigned["holdout"] and self._room("holdout") > 0:
                self._give("holdout", family)
            if family in self._assigned["holdout"]:
                held.append(row)
        return held

    def _train_on_giant(self) -> None:
        """Keep a family that would fill any split from being the whole of dev or test."""
        giant = max(self._free, key=self._weight, default=None)
        if giant and self._weight(giant) > max(self._sizes.values()):
            self._give("train", giant)

    def _fill(self, names: list[str], families: Iterable[str]) -> None:
        """Assign a representative batch, large families first, each to the emptiest split."""
        waiting = iter(list(families))
        while room := sum(map(self._room, names)):
            batch = []
            while room > 0 and (family := next(waiting, None)):
                batch.append(family)
                room -= self._weight(family)
            if not batch:
                return
            for family in sorted(
                batch, key=lambda each: (-self._weight(each), self._rank_of(each))
            ):
                if open_splits := [name for name in names if self._room(name)]:
                    self._give(self._emptiest(open_splits, self._weight(family)), family)

    def _emptiest(self, names: list[str], weight: int) -> str:
        def fullness(name: str) -> tuple[bool, float]:
            return self._filled[name] > 0, (self._filled[name] + weight / 2) / self._sizes[name]

        return min(names, key=fullness)

    def _give(self, name: str, family: str) -> None:
        self._assigned[name].append(family)
        self._filled[name] += max(1, self._weight(family))
        self._free.pop(family, None)

    def _room(self, name: str) -> int:
        return max(0, self._sizes[name] - self._filled[name])

    def _weight(self, family: str) -> int:
        return min(len(self._members[family]), self._most_per_family)

    def _rank_of(self, family: str) -> int:
        return self._rank[self._members[family][0].id]

    def _rows_of(self, families: Iterable[str]) -> list[Row]:
        """One row of each family, then a second of each, and so on."""
        rounds = zip_longest(*(self._members[family] for family in families))
        return [row for row in chain.from_iterable(rounds) if row is not None]

    def _ordered(self, rows: list[Row]) -> tuple[Row, ...]:
        return tuple(spread(sorted(rows, key=lambda row: self._rank[row.id]), self._random))
