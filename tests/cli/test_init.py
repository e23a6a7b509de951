from pathlib import Path

import pytest

from midas import Config
from midas.data.loading import load_rows
from tests.runs import save

LONG, SHORT = "many words " * 20, "few words"


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"id": "1", "a": SHORT, "b": LONG}, {"input": "b", "reference": "a"}),
        (
            {"answer": LONG * 2, "subject": SHORT, "body": LONG},
            {"input": "body", "reference": "subject"},
        ),
        ({"Summary": LONG, "Text": SHORT}, {"input": "Text", "reference": "Summary"}),
        (
            {"context": LONG, "question": SHORT, "answers": "x"},
            {"input": "question", "context": "context", "reference": "answers"},
        ),
        (
            {"question": SHORT, "option_a": "x", "option_b": "y", "label": "B", "why": LONG},
            {"input": "question", "choices": ["option_a", "option_b"], "reference": "label"},
        ),
        (
            {"no: {x}\nseed: 1": LONG, "# é": SHORT},
            {"input": "no: {x}\nseed: 1", "reference": "# é"},
        ),
    ],
)
def test_the_config_names_the_likeliest_columns_and_loads(midas, record, expected):
    save(Path("table.jsonl"), [record])
    Path("configs").mkdir()
    assert midas("init table.jsonl --out configs/midas.yaml").out == "configs/midas.yaml\n"
    data = Config.load("configs/midas.yaml").data
    assert data.model_dump(exclude_unset=True, exclude={"path"}) == expected
    assert len(load_rows(data).rows) == 1


def test_flags_decide_over_guesses_and_the_file_is_never_replaced(midas):
    midas("init old.csv --reference 'Re: {input}'")
    assert Config.load("midas.yaml").data.reference == "Re: {input}"
    assert midas("init old.csv").status == 2
