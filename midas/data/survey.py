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
    """What rows share when their input and context differ only in case and spacing."""
    return _short_hash(f"{fingerprint(row.input)}\n{fingerprint(row.context)}")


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
    commented: dict[str, Row] = field(default_factory=dict)
    """The first row with each distinct feedback."""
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
    drawn: list[tuple[float, int, Row]] = []
    for row in rows:
        found.records += 1
        if row is None:
            continue
        parts = (row.input, row.context, row.group, row.feedback, *row.references)
        digest.update("\x1f".join((*parts, "\x1e")).encode())
        key, groups = input_key(row), _group_keys(row)
        found.inputs[key] += 1
        for group in groups:
            families.join(key, group)
        if size is None:
            found.sample.append(row)
        elif key not in exclude and not (groups and groups[0] in exclude):
            if row.feedback and len(found.commented) < size:
                found.commented.setdefault(fingerprint(row.feedback), row)
            if found.inputs[key] == 1:
                add = heapq.heappush if len(drawn) < size else heapq.heappushpop
                add(drawn, (random.random(), row.id, row))
    found.sample += [row for _, _, row in drawn]
    found.digest = digest.digest()
    return found
