"""One pass over a table of any length: its counts, its related rows, and a sample to split."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from random import Random

from midas.rows import Row
from midas.text import fingerprint


def input_key(row: Row) -> str:
    """What rows share when all that fills their prompt differs only in case and spacing."""
    key = f"{fingerprint(row.input)}\n{row.context and fingerprint(row.context)}"
    for text in _further_texts(row):
        key += f"\n{fingerprint(text)}"
    return _short_hash(key)


def _further_texts(row: Row) -> list[str]:
    """A variable that only repeats the input adds nothing, so it leaves the row's key as it was."""
    if not (row.variables or row.history):
        return []
    return [
        *sorted(
            f"{fingerprint(name)}\x00{text}"
            for name, text in row.variables.items()
            if text not in ("", row.input)
        ),
        *(f"{turn['role']}\x00{turn['content']}" for turn in row.history),
    ]


def row_keys(row: Row) -> set[str]:
    """The keys of a row's input and group. Rows that share one belong in one split."""
    return {input_key(row), *_group_keys(row)}


def _group_keys(row: Row) -> list[str]:
    return [f"group:{_short_hash(fingerprint(row.group))}"] if row.group else []


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


class Families:
    """Keys joined, directly or through others, by rows that carry both."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}

    def of(self, key: str) -> str:
        """The key that stands for this key's whole family."""
        while (parent := self._parents.get(key)) is not None:
            self._parents[key] = key = self._parents.get(parent, parent)
        return key

    def of_row(self, row: Row) -> str:
        return self.of(input_key(row))

    def join(self, one: str, other: str) -> None:
        if (root := self.of(one)) != (other_root := self.of(other)):
            self._parents[root] = other_root


@dataclass
class Survey:
    """What is known of a table after reading it once."""

    records: int = 0
    inputs: Counter[str] = field(default_factory=Counter)
    """Usable rows for each input key."""
    sample: list[Row] = field(default_factory=list)
    commented: list[Row] = field(default_factory=list)
    """A sample of the rows with feedback: every distinct comment before any repeat."""
    digest: bytes = b""


def survey(
    rows: Iterable[Row | None],
    families: Families,
    random: Random,
    *,
    size: int | None = None,
    exclude: Collection[str] = (),
) -> Survey:
    """Count the rows and join their families.

    With a `size`, the sample holds at most that many rows, each the first with its input and none
    with a key in `exclude`. Without, it holds every row.
    """
    found, digest = Survey(), hashlib.sha256()
    sample, commented = _Sample(size, random), _Sample(size, random)
    comments: Counter[str] = Counter()
    for row in rows:
        found.records += 1
        if row is None:
            continue
        parts = (
            row.input,
            row.context,
            row.group,
            row.feedback,
            *row.references,
            *_further_texts(row),
        )
        digest.update("\x1f".join((*parts, "\x1e")).encode())
        key, groups = input_key(row), _group_keys(row)
        copies = found.inputs[key] = found.inputs.get(key, 0) + 1
        for group in groups:
            families.join(key, group)
        if exclude and any(each in exclude for each in (key, *groups)):
            continue
        if size is None or copies == 1:
            sample.offer(row)
        if row.feedback:
            comment = _short_hash(fingerprint(row.feedback))
            commented.offer(row, delay=comments[comment])
            comments[comment] += 1
    found.sample, found.commented, found.digest = sample.rows(), commented.rows(), digest.digest()
    return found


class _Sample:
    """A seeded sample of a stream. A row with a greater delay is taken only after the others."""

    def __init__(self, size: int | None, random: Random) -> None:
        self._size, self._random = size, random
        self._heap: list[tuple[float, int, Row]] = []

    def offer(self, row: Row, delay: int = 0) -> None:
        add = heapq.heappushpop if len(self._heap) == self._size else heapq.heappush
        add(self._heap, (self._random.random() - delay, row.id, row))

    def rows(self) -> list[Row]:
        return [row for _, _, row in sorted(self._heap, reverse=True)]
