import json

from midas.config.metrics import FieldsConfig
from midas.evaluators.confusions import confusions
from midas.evaluators.metrics.field_kinds import settle_fields
from midas.rows import Row


def tables(*answers):
    texts = [
        [each if isinstance(each, str) else json.dumps(each) for each in pair] for pair in answers
    ]
    fields = settle_fields(FieldsConfig(), [reference for reference, _ in texts])
    pairs = [(Row(id=0, input="", references=(reference,)), output) for reference, output in texts]
    return confusions([*pairs, (Row(id=1, input="unlabelled"), "x")], fields)


def test_plain_labels():
    table = tables(
        ("Bug", "bug."), ("Bug", "BILLING"), ("Bug", "billing"), ("Bug", "Defect"),
        ("Billing", "Billing"), ("Billing", ""), ("Billing", "This one is about an invoice"),
    )[""]  # fmt: skip
    assert table.counts == {
        "Bug": {"Bug": 1, "Billing": 2, "defect": 1},
        "Billing": {"Billing": 1, "(empty)": 1, "(other)": 1},
    }
    assert table.given == ["Bug", "Billing", "(empty)", "(other)", "defect"]
    assert table.mistakes[0] == ("Bug", "Billing", 2)
    assert (table.count("Bug", "Billing"), table.count("Billing", "Bug")) == (2, 0)


def test_options_are_counted_by_their_letter():
    table = tables(("A", "The answer is B."), ("A", "(a)"), ("B", "B. Insulin"), ("B", "b"))[""]
    assert table.counts == {"A": {"A": 1, "B": 1}, "B": {"B": 2}}


def test_label_and_boolean_leaves_have_tables_and_text_has_none():
    def answer(level, urgent, note="n"):
        return {"level": level, "flags": {"urgent": urgent}, "note": f"see {note}"}

    found = tables(
        (answer("low", True, "a"), answer("Low", "true")),
        (answer("low", False, "b"), answer("high", False)),
        (answer("high", False, "c"), "Sorry."),
        (answer("high", False, "d"), {"level": "high"}),
    )
    assert {path: table.counts for path, table in found.items()} == {
        "level": {"low": {"low": 1, "high": 1}, "high": {"(not JSON)": 1, "high": 1}},
        "flags.urgent": {
            "true": {'"true"': 1},
            "false": {"false": 1, "(not JSON)": 1, "(empty)": 1},
        },
    }


def test_stray_outputs_do_not_widen_a_table_without_end():
    table = tables(*((["yes", "no"][n % 2], f"stray {n}") for n in range(40)))[""]
    assert len(table.given) == 8 and sum(times for *_, times in table.mistakes) == 40


def test_free_text_has_no_table():
    assert tables(*((f"Invoice {n}", "Invoice") for n in range(9))) == {}
