import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from midas.config.data import DataConfig
from midas.config.metrics import FieldsConfig, NeuralConfig
from midas.errors import InputError
from midas.evaluators.metrics.base import Case
from midas.evaluators.metrics.field_kinds import settle_fields
from midas.evaluators.metrics.registry import load_metric
from midas.evaluators.scoring import load_predictions, score_cases


def ticket(number=0, **changes):
    return {
        "queue": ["customer care", "technical care"][number % 2],
        "title": f"Printer {number} is offline",
        "due": f"2026-01-{number + 1:02}",
        "amount": number + 1,
        "tags": ["print", "network"],
        "flags": {"urgent": True, "repeat": False, "plan": {"paid": True, "trial": False}},
    } | changes


REFERENCES = [json.dumps(ticket(number)) for number in range(20)]


def score(output, *references, settled_on=REFERENCES, **settings):
    config = settle_fields(FieldsConfig(**settings), settled_on)
    text = output if isinstance(output, str) else json.dumps(output)
    case = Case(input="", output=text, references=references or settled_on[:1])
    return asyncio.run(load_metric("fields", NeuralConfig(), config).score([case]))[0]


def test_kinds_are_settled_from_the_references():
    assert settle_fields(FieldsConfig(kinds={"due": "text"}), REFERENCES).kinds == {
        "queue": "label",
        "title": "text",
        "due": "text",
        "amount": "number",
        "tags": "list",
        **{f"flags.{name}": "boolean" for name in ("urgent", "repeat", "plan.paid", "plan.trial")},
    }


@pytest.mark.parametrize(
    "wrap", ["{}", "```json\n{}\n```", "```\r\n{}\r\n```\n", "```json{}```", "``` JSON\n{}```"]
)
def test_order_spacing_and_a_fence_do_not_matter(wrap):
    result = score(wrap.format(json.dumps(ticket(), indent=3, sort_keys=True)))
    assert (result.value, result.feedback) == (100, "")


@pytest.mark.parametrize(
    ("key", "value", "expected", "feedback"),
    [
        ("queue", "Customer  Care", 100, ""),
        ("queue", "technical care", 0, 'queue is "technical care", not "customer care"'),
        ("queue", None, 0, "queue is missing"),
        ("title", "Printer 0 is broken", 75, "title matches the target's words by 75%"),
        ("due", "2026-01-02", 0, 'due is "2026-01-02", not "2026-01-01"'),
        ("amount", 1.0, 100, ""),
        ("amount", True, 0, "amount is true, not 1"),
        ("amount", "1", 0, 'amount is "1", not 1'),
        ("tags", ["Network", "print", "print"], 100, ""),
        ("tags", ["print", "fax"], 50, 'tags lacks "network" and should not have "fax"'),
        ("tags", "print", 0, 'tags is "print", not ["print", "network"]'),
        ("flags", ticket()["flags"] | {"repeat": True}, 75, "flags.repeat is true, not false"),
        ("flags", ticket()["flags"] | {"odd": 1}, 80, "flags.odd is 1 but should be empty"),
        ("flags", {"urgent": True}, 25, "flags.repeat is missing"),
        ("flags", ["urgent"], 0, "2 more in flags"),
    ],
)
def test_each_key_is_scored_by_its_kind(key, value, expected, feedback):
    result = score(ticket(**{key: value}))
    assert result.parts == dict.fromkeys(ticket(), 100) | {key: expected}
    assert result.value == pytest.approx((500 + expected) / 6)
    assert feedback in result.feedback and bool(result.feedback) == bool(feedback)


@pytest.mark.parametrize(
    "output",
    ["", "[]", "Here: " + REFERENCES[0], REFERENCES[0][:-1], '{"a":' * 900 + "1" + "}" * 900],
)
def test_a_reply_that_is_no_object_scores_0_on_every_key(output):
    result = score(output)
    assert (result.value, result.parts) == (0, dict.fromkeys(ticket(), 0))
    assert result.feedback == "The reply is not a JSON object."


def test_weights_count_and_a_field_of_weight_0_is_not_criticised():
    result = score(ticket(queue="x", title="x"), weights={"queue": 4, "title": 0})
    assert result.value == 50
    assert "queue" in result.feedback and "title" not in result.feedback


def test_the_closest_reference_counts_as_a_whole():
    assert score(ticket(1), *REFERENCES[:2]).value == 100


def test_numbers_and_booleans_from_a_tables_cells_equal_real_ones():
    cells = [json.dumps({"paid": "True", "sum": "12.50", "zip": "007", "note": ""})]
    result = score({"paid": True, "sum": 12.5, "zip": 7, "note": None}, settled_on=cells)
    assert result.parts == {"paid": 100, "sum": 100, "zip": 0, "note": 100}


def test_keys_that_are_data_earn_nothing_by_their_absence():
    maps = [json.dumps({f"part {number}": number}) for number in range(50)]
    assert score({"other": 1}, settled_on=maps).value == 0
    assert score(maps[0], settled_on=maps).value == 100


@pytest.mark.parametrize(
    ("settings", "references", "message"),
    [
        ({"weights": {"queu": 2}}, REFERENCES, "did you mean 'queue'"),
        ({"kinds": {"flags.urgnt": "label"}}, REFERENCES, "did you mean 'flags.urgent'"),
        ({"weights": dict.fromkeys(ticket(), 0)}, REFERENCES, "all 0"),
        ({}, ["Printer offline"], "JSON objects"),
    ],
)
def test_mistakes_are_refused(settings, references, message):
    with pytest.raises(InputError, match=message):
        settle_fields(FieldsConfig(**settings), references, required=True)


KEYS = st.sampled_from(["a", "b", "a.b", ""])
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1.5, "", "x", "x y", "—", "true"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=5,
)
RECORDS = st.dictionaries(KEYS, VALUES, min_size=1).map(json.dumps)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(RECORDS, RECORDS, RECORDS)
def test_any_record_matches_itself_and_scores_within_bounds(first, second, unseen):
    both = [first, second]
    assert score(first, settled_on=both).value == 100
    assert score(unseen, unseen, settled_on=both).value == 100
    assert 0 <= score(unseen, settled_on=both).value <= 100


def test_scoring_a_table_gives_each_field_and_hands_functions_the_row():
    def tier(output, row):
        return row["tier"]

    rows = [{"want": ticket(n), "got": {"json": ticket(n, amount=1)}, "tier": n} for n in (0, 1)]
    data = DataConfig(rows=rows, reference="want")
    cases, _ = load_predictions(data, "got.json", [tier])
    scores = asyncio.run(score_cases(cases, ["fields", tier]))
    assert scores["fields"] == pytest.approx([100, 500 / 6])
    assert (scores["fields.amount"], scores["tier"]) == ([100, 0], [0, 1])
