"""Seeded, stratified and disjoint splits of the user's data."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from random import Random

from midas.config.data import DataConfig, SplitSizes
from midas.data.assignment import SplitAssigner
from midas.data.loading import stream_rows
from midas.data.strata import by_structure, spread
from midas.data.survey import Families, Survey, input_key, row_keys, survey
from midas.errors import InputError
from midas.rows import Row, Splits

__all__ = ["Dataset", "input_key", "make_splits", "row_keys"]

MINIMUM_ROWS = 8
_FEWEST_FOR_A_TEST, _FEWEST_FOR_EVERY_SPLIT = 16, 30
_SHARES = {"test": 35, "dev": 20, "train": 25, "holdout": 20}
_CAPS = {"test": 100, "dev": 48, "train": 64, "holdout": 200}
_LARGE_DATA_ROWS, _LARGE_DATA_TEST = 5000, 200


@dataclass(frozen=True)
class Dataset:
    """The splits, and an account of the rows that they were drawn from."""

    splits: Splits
    rows: int
    """Usable rows in all the files."""
    skipped: int
    """Records without an input or a reference."""
    digest: str
    """Changes when the usable rows' content or order does, but not with their path or format."""
    overlapping: int = 0
    """Rows dropped to keep the user's own dev and test files unseen."""
    repeated: int = 0
    """Rows of the main table with the same input as an earlier one."""


def make_splits(
    config: DataConfig, sizes: SplitSizes, seed: int, *, not_for_test: Collection[str] = ()
) -> Dataset:
    """Read and split the data. Rows with one of the `row_keys` in `not_for_test` avoid test."""
    families, random = Families(), Random(seed)
    own = {
        name: survey(stream_rows(config, source), families, random)
        for name, source in (("test", config.test), ("dev", config.dev))
        if source is not None
    }
    own_keys = {key for found in own.values() for row in found.sample for key in row_keys(row)}
    main = survey(
        stream_rows(config, config.source),
        families,
        random,
        size=_sample_size(sizes) + len(not_for_test),
        exclude=own_keys,
    )
    surveys = [main, *own.values()]
    rows = sum(found.inputs.total() for found in surveys)
    if rows < MINIMUM_ROWS and None in (sizes.train, sizes.dev, sizes.test):
        needed = "an input" if config.reference is None else "both an input and a reference"
        raise InputError(f"only {rows} rows have {needed}; give at least {MINIMUM_ROWS}")

    learned = set(map(families.of, not_for_test))
    unseen = _unseen_rows(own, families, learned, first_id=main.records)
    taken = {families.of_row(row) for each in unseen.values() for row in each}
    repeats = [count for key, count in main.inputs.items() if families.of(key) not in taken]
    may_lack_test = rows < _FEWEST_FOR_EVERY_SPLIT and sizes.test is None and "test" not in own
    names = [name for name in _SHARES if name not in own]
    if may_lack_test and len(repeats) < _FEWEST_FOR_A_TEST:
        names.remove("test")
    planned = _plan(sizes, names, len(repeats))
    sample, commented = (
        [row for row in each if families.of_row(row) not in taken]
        for each in (main.sample, main.commented)
    )
    splits = SplitAssigner(sample, commented, families, planned, random).assign(
        learned, sizes.spare
    )
    for name, each in unseen.items():
        splits[name] = tuple(spread(by_structure(each, random), random)[: getattr(sizes, name)])
    if may_lack_test and not splits.get("test"):
        splits.pop("test", None)
    _check_filled(splits, sizes, own, bool(learned))
    return Dataset(
        splits=Splits(**{"test": ()} | splits),
        rows=rows,
        skipped=sum(found.records for found in surveys) - rows,
        digest=hashlib.sha256(
            repr([*own, *(each.digest for each in surveys)]).encode()
        ).hexdigest(),
        overlapping=rows - sum(repeats) - sum(map(len, unseen.values())),
        repeated=sum(repeats) - len(repeats),
    )


def _sample_size(sizes: SplitSizes) -> int:
    """Enough rows for every split, with room for those that their families make unusable."""
    return 4 * sum(getattr(sizes, name) or cap for name, cap in _CAPS.items()) + 2 * sizes.spare


def _unseen_rows(
    own: dict[str, Survey], families: Families, learned: set[str], first_id: int
) -> dict[str, list[Row]]:
    """The user's test rows that no earlier run learned from, and dev rows unrelated to those."""
    unseen: dict[str, list[Row]] = {}
    for name, found in own.items():
        barred = learned if name == "test" else set(map(families.of_row, unseen.get("test", ())))
        unseen[name] = [
            row.model_copy(update={"id": first_id + row.id})
            for row in found.sample
            if families.of_row(row) not in barred
        ]
        first_id += found.records
    return unseen


def _plan(sizes: SplitSizes, names: list[str], distinct: int) -> dict[str, int]:
    """The given sizes, and shares of the remaining rows for the others."""
    given = {name: size for name in names if (size := getattr(sizes, name)) is not None}
    shares = {name: _SHARES[name] for name in names if name not in given}
    left = distinct - sum(given.values())
    if left < len(shares):
        asked = ", ".join(f"{name} {given.get(name, 'at least 1')}" for name in names)
        raise InputError(
            f"the splits ({asked}) do not fit in {distinct} rows with distinct inputs "
            "that no dev or test file repeats; give more rows, or smaller split sizes"
        )
    caps = _CAPS | ({"test": _LARGE_DATA_TEST} if distinct >= _LARGE_DATA_ROWS else {})
    for name in list(shares):
        share = round(left * shares[name] / sum(shares.values()))
        del shares[name]
        share = min(max(1, share), left - len(shares))
        given[name], left = min(share, caps[name]), left - share
    return {name: given[name] for name in names}


def _check_filled(
    splits: dict[str, tuple[Row, ...]], sizes: SplitSizes, own: Collection[str], learned: bool
) -> None:
    for name in filter(splits.__contains__, _SHARES):
        size, found = getattr(sizes, name), len(splits[name])
        needed = 1 if size is None else size
        if found >= needed:
            continue
        if name == "test" and learned:
            cause = "it takes no row that the earlier run learned from; add new rows"
        elif name in own:
            cause = "its own file has no more that are usable; add rows to it"
        else:
            cause = "rows of one group or input stay together; give more groups"
        remedy = ", or a smaller size" if found else ""
        raise InputError(f"the {name} split has {found} rows and needs {needed}: {cause}{remedy}")
