import json
import os
import subprocess
import sys
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from midas.config.data import DataConfig, SplitSizes
from midas.data.splits import input_key, make_splits, row_keys
from midas.errors import InputError


def records(count, start=0, **columns):
    """Distinct rows. Each further column is a function of the row's number."""
    return [
        {"input": f"ticket {n}", "reference": f"Subject: problem {n}"}
        | {name: value(n) for name, value in columns.items()}
        for n in range(start, start + count)
    ]


def split(rows, sizes=None, seed=0, not_for_test=(), **settings):
    config = DataConfig(rows=rows, **settings)
    return make_splits(config, SplitSizes(**sizes or {}), seed, not_for_test=not_for_test)


def lengths(dataset):
    return tuple(len(rows) for _, rows in dataset.splits)


def keys(rows):
    return {key for row in rows for key in row_keys(row)}


def assert_disjoint(dataset):
    parts = [rows for _, rows in dataset.splits]
    assert len({row.id for rows in parts for row in rows}) == sum(map(len, parts))
    assert not any(keys(one) & keys(other) for one, other in combinations(parts, 2))


@pytest.mark.parametrize(
    ("count", "expected"),
    [
        (8, (3, 3, 2, 0, 0)),
        (15, (4, 6, 5, 0, 0)),
        (16, (3, 4, 3, 6, 0)),
        (30, (6, 8, 6, 10, 0)),
        (200, (40, 50, 40, 70, 0)),
        (1000, (200, 64, 48, 100, 588)),
        (7000, (200, 64, 48, 200, 2000)),
    ],
)
def test_default_sizes_grow_with_the_data(count, expected):
    assert lengths(split(records(count))) == expected


def test_given_sizes_are_exact_and_the_rest_share_what_is_left():
    sizes = {"holdout": 0, "train": 3, "dev": 4, "test": 5, "spare": 2}
    assert lengths(split(records(20), sizes)) == (0, 3, 4, 5, 2)
    assert lengths(split(records(100), {"test": 35 + 52})) == (4, 5, 4, 87, 0)


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (records(7), {}, "only 7 rows.*at least 8"),
        (records(50), {"sizes": {"test": 49}}, "test 49.*do not fit in 50 rows"),
        (records(3) * 20, {}, "do not fit in 3 rows with distinct inputs"),
        (records(60, team=lambda n: n % 2), {"group": "team"}, "give more groups"),
        (records(40), {"test": records(5, 40), "sizes": {"test": 6}}, "its own file has no more"),
    ],
)
def test_splits_that_cannot_be_made_are_refused(rows, options, cause):
    with pytest.raises(InputError, match=cause):
        split(rows, **options)


def test_a_seed_gives_the_same_splits_in_another_process(tmp_path):
    rows = records(80, team=lambda n: n // 3)
    (tmp_path / "a.json").write_text(json.dumps(rows))
    script = (
        "from midas.config.data import *; from midas.data.splits import *;"
        "print(make_splits(DataConfig(path='a.json', group='team'), SplitSizes(), 0))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)
    assert printed.decode().strip() == str(split(rows, group="team"))
    assert split(rows, seed=1).splits != split(rows).splits


def test_the_digest_follows_the_content_of_every_usable_row():
    digest = split(records(40)).digest
    assert split([*records(40, unused=str), {"input": ""}], seed=3).digest == digest
    assert split([*records(39), {"input": "ticket 39", "reference": "new"}]).digest != digest
    assert split(records(30), test=records(10, 30)).digest != digest


@pytest.mark.parametrize(
    ("usual", "rare"),
    [
        ("Subject: the printer is not working", "Summary: the printer is not working"),
        ("the printer is not working and we wait", "der Drucker ist nicht da und wir warten"),
        ("the printer is not working at all", "the printer is\nnot working at all"),
        ("the printer is not working", "the printer is not working" + " at all" * 9),
    ],
    ids=["prefix", "language", "shape", "length"],
)
@pytest.mark.parametrize("seed", range(3))
def test_every_prefix_of_every_split_keeps_the_proportions(usual, rare, seed):
    dataset = split(records(600, reference=lambda n: rare if n < 150 else usual), seed=seed)
    for _, rows in dataset.splits:
        for size in range(1, min(len(rows), 100) + 1):
            assert abs(sum(row.reference == rare for row in rows[:size]) - size / 4) <= 2.5


def test_a_repeated_input_is_used_once():
    dataset = split(records(40) + records(500, input=lambda n: "TICKET" + " " * (n + 1) + "7"))
    assert (dataset.rows, dataset.repeated, sum(lengths(dataset))) == (540, 500, 40)


def test_the_same_question_on_another_context_is_no_repeat():
    assert split(records(40, input=lambda n: "Why?", text=str), context="text").repeated == 0


def test_groups_joined_by_a_repeated_input_stay_together():
    rows = records(90, team=lambda n: n // 3) + records(90, team=lambda n: n // 6 * 2)
    parts = [{row.id // 6 for row in part} for _, part in split(rows, group="team").splits]
    assert sum(map(len, parts)) == len(set().union(*parts)) == 15


def test_large_groups_give_a_few_rows_each():
    test = split(records(3000, team=lambda n: n // 50), group="team").splits.test
    assert len(test) == 100 and len({row.group for row in test}) >= 7


def test_a_giant_group_is_not_the_test_split():
    splits = split(records(100, team=lambda n: max(n, 59)), group="team").splits
    assert {row.group for row in splits.train} == {"59"}
    assert len({row.group for row in splits.test}) > 10


def test_rows_with_feedback_go_to_the_holdout_distinct_comments_first():
    few = split(records(100, note=lambda n: "Too long" if n < 12 else ""), feedback="note")
    assert sum(bool(row.feedback) for row in few.splits.holdout) == 12
    many = split(records(100, note=lambda n: f"reason {max(n, 85)}"), feedback="note")
    assert len({row.feedback for row in many.splits.holdout}) == 15
    assert lengths(few) == lengths(many) == (20, 25, 20, 35, 0)


def test_own_files_are_used_whole_and_earlier_splits_lose_what_they_repeat():
    def team(n):
        return 0 if n in (0, 1, 69) else n

    dataset = split(
        records(45, team=team),
        dev=records(12, 40, team=team),
        test=records(20, 50, team=team),
        group="team",
    )
    assert lengths(dataset) == (17, 21, 10, 20, 0)
    assert (dataset.rows, dataset.overlapping) == (77, 2 + 5 + 2)
    assert_disjoint(dataset)


def test_rows_that_an_earlier_run_learned_from_stay_out_of_test():
    learned = set(map(input_key, split(records(300)).splits.examples))
    assert not keys(split(records(400), seed=1, not_for_test=learned).splits.test) & learned
    own = split(records(40, 400), test=records(300), not_for_test=learned)
    assert len(own.splits.test) == 300 - len(learned) == 300 - own.overlapping
    everything = {key for _, rows in split(records(50)).splits for key in keys(rows)}
    with pytest.raises(InputError, match="earlier run learned from; add new rows"):
        split(records(50), not_for_test=everything)


extras = st.lists(st.tuples(st.integers(0, 60), st.integers(0, 20), st.integers(0, 3)), max_size=60)


@settings(derandomize=True, database=None, max_examples=80, deadline=None)
@given(extras, st.integers(0, 9))
def test_splits_are_disjoint_and_filled_whatever_repeats(extra, seed):
    rows = records(30, 100) + [
        {"input": f"ticket {n}", "reference": "a", "team": team or "", "note": note or ""}
        for n, team, note in [(0, 0, 0), *extra]
    ]
    dataset = split(rows, seed=seed, group="team", feedback="note")
    assert_disjoint(dataset)
    assert all(lengths(dataset)[:4])
    for part in (dataset.splits.dev, dataset.splits.test):
        assert len(set(map(input_key, part))) == len(part)


@pytest.mark.parametrize("count", range(8, 30))
@pytest.mark.parametrize("reference", ["reference", None])
def test_few_rows_fill_every_split_but_a_test_that_would_say_nothing(count, reference):
    dataset = split(records(count), seed=count, reference=reference)
    holdout, train, dev, test, _ = sizes = lengths(dataset)
    assert min(holdout, train, dev) >= 2 and bool(test) == (count >= 16) and sum(sizes) == count
    assert_disjoint(dataset)


def test_repeats_do_not_make_few_rows_enough_for_a_test():
    assert lengths(split(records(10) * 2))[3] == 0


def test_a_test_that_was_asked_for_is_kept_however_few_the_rows():
    assert lengths(split(records(10), {"test": 3}))[3] == 3
    assert lengths(split(records(8), test=records(3, 8)))[3] == 3


def test_few_rows_that_were_all_learned_from_give_no_test():
    learned = keys(row for _, rows in split(records(20)).splits for row in rows)
    assert lengths(split(records(20), not_for_test=learned))[3] == 0


def test_rows_that_differ_only_in_a_variable_or_their_history_are_not_repeats():
    config = DataConfig(rows=[each | {"input": "same"} for each in records(40, team=str)])
    assert make_splits(config.filling(["team"]), SplitSizes(), 0).repeated == 0
    roles = ("user", "assistant") * 2
    chats = [
        {
            "messages": [
                {"role": r, "content": "Yes" if at else f"{n}?"} for at, r in enumerate(roles)
            ]
        }
        for n in range(40)
    ]
    assert split(chats).repeated == 0


def test_a_variable_that_is_the_input_changes_no_key_or_digest():
    config = DataConfig(rows=records(40))
    plain, filled = (make_splits(c, SplitSizes(), 0) for c in (config, config.filling(["input"])))
    assert (filled.digest, keys(filled.splits.test)) == (plain.digest, keys(plain.splits.test))


def test_the_splits_keys_and_digest_of_a_table_never_change():
    said = ("the gate is loud", "das Tor ist zu laut", "la porte est bruyante", "ворота шумят")
    dataset = split(records(30, reference=lambda n: f"{said[n % 4]} {n} {'!' * 20}"))
    assert [row.id for row in dataset.splits.test] == [23, 4, 9, 24, 5, 10, 19, 16, 25, 2]
    assert [row.id for row in dataset.splits.dev] == [17, 0, 15, 6, 13, 12]
    assert input_key(dataset.splits.test[0]) == "4af1d8615dc756d0fcf03f72"
    assert dataset.digest.startswith("e5e5467685db")
