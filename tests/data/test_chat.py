import json

import pytest

from midas.config.data import DataConfig
from midas.data.columns import Columns
from midas.data.loading import load_rows
from midas.errors import InputError


def turns(*pairs):
    return [{"role": role, "content": content} for role, content in pairs]


def chat(*pairs):
    return {"messages": turns(*pairs)}


def read(*records, **settings):
    return load_rows(DataConfig(rows=list(records), **settings)).rows


ASKED = (("user", "q"), ("assistant", "a"))


def test_a_shared_system_message_is_the_prompt_and_earlier_turns_are_history():
    earlier = (("user", "hi"), ("assistant", "hello"))
    records = [chat(("system", "S T"), *ASKED), chat(("developer", "S\xa0T"), *earlier, *ASKED)]
    columns = Columns(DataConfig(rows=records))
    assert (columns.is_chat, columns.system_message, columns.has_reference) == (True, "S T", True)
    assert [(row.input, row.reference, list(row.history)) for row in read(*records)] == [
        ("q", "a", []),
        ("q", "a", turns(*earlier)),
    ]
    # The third turn is an answer in one record only, which is enough.
    names = ["messages", "messages.1.content", "messages.2.content"]
    assert list(map(columns.is_withheld, names)) == [True, False, True]


def test_system_messages_that_differ_are_history_in_every_table_of_the_run():
    config = DataConfig(rows=[chat(("system", "S"), *ASKED), chat(*ASKED)])
    assert Columns(config).system_message is None
    alone = [chat(("system", "S"), *ASKED)]
    new = DataConfig(rows=alone).with_system_turns(True)
    for loaded in (load_rows(config), load_rows(config, alone), load_rows(new)):
        assert list(loaded.rows[0].history) == turns(("system", "S"))


@pytest.mark.parametrize(
    "record",
    [
        chat(("user", [{"type": "text", "text": "q"}]), ("assistant", [{"text": "a"}])),
        {"Messages": json.dumps(turns(*ASKED))},
        {"conversations": [{"from": "human", "value": "q"}, {"from": "gpt", "value": "a"}]},
        chat(ASKED[0]) | {"reference": "a"},
    ],
)
def test_a_chat_reads_the_same_however_it_is_saved(tmp_path, record):
    (tmp_path / "one.jsonl").write_text(json.dumps(record))
    [row] = load_rows(DataConfig(path=tmp_path / "one.jsonl")).rows
    assert (row.input, row.references, row.history) == ("q", ("a",), ())


def test_a_chat_without_an_answer_is_new_data():
    config = DataConfig(rows=[chat(*ASKED, ("user", "next"))])
    assert not Columns(config).has_reference
    [row] = load_rows(config, references=False).rows
    assert (row.input, list(row.history)) == ("next", turns(*ASKED))


def test_what_a_tool_returned_stays_before_the_model():
    call = {"role": "assistant", "tool_calls": [{"function": {"name": "f"}}]}
    [row] = read({"messages": [*turns(ASKED[0]), call, *turns(("tool", "7"), ASKED[1])]})
    assert (row.input, row.reference) == ('q\n\nassistant: {"name": "f"}\n\ntool: 7', "a")


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (chat(("user", [{"type": "image_url"}]), ASKED[1]), "'image_url'; give text only"),
        ({"messages": "hello"}, "must be a list"),
        (chat(ASKED[0], ("assitant", "a")), "unknown role 'assitant'"),
        ({"messages": 5}, "must be a list"),
        ({"messages": [{"content": "q"}]}, "must be a list"),
    ],
)
def test_a_chat_that_cannot_be_sent_is_refused_with_its_record(record, cause):
    with pytest.raises(InputError, match=f"record 2: .*{cause}"):
        read(chat(*ASKED), record)
    with pytest.raises(InputError, match=f"record 2: .*{cause}"):
        Columns(DataConfig(rows=[chat(ASKED[0]), record])).has_reference  # noqa: B018
