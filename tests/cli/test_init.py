from pathlib import Path

import pytest
import yaml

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


def request(n):
    return f"The gate number {n} in the workshop makes a loud noise, so please send somebody"


def title(n):
    return f"Fault: gate {n} is loud"


def annotated(n):
    result = [{"id": f"r{n}", "type": "textarea", "value": {"text": [title(n)]}}]
    return {
        "data": {"text": request(n), "title": f"Ticket {n}"},
        "annotations": [
            {"completed_by": {"email": f"{'x' * 40}{n}@example.com"}, "result": result}
        ],
        "predictions": [{"result": [{"value": {"text": [request(n) * 2]}}]}],
    }


def logged(n):
    turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": request(n)}]
    choice = {"message": {"role": "assistant", "content": title(n)}, "finish_reason": "stop"}
    return {"request": {"messages": turns}, "response": {"created": n, "choices": [choice]}}


def chat(n):
    turns = [{"role": "user", "content": request(n)}, {"role": "assistant", "content": title(n)}]
    return {"messages": turns}


EXPORTS = {
    "annotated": (
        annotated,
        {"input": "data.text", "reference": "annotations.0.result.0.value.text"},
    ),
    "logged": (
        logged,
        {"input": "request.messages.-1.content", "reference": "response.choices.0.message.content"},
    ),
    "traced": (
        lambda n: {"input": {"topic": title(n)}, "output": f"No {n}", "expectedOutput": request(n)},
        {"input": "input.topic", "reference": "expectedOutput"},
    ),
    "json answer": (
        lambda n: {"fields": {"input": request(n)}, "answer": f'{{"a": {n}, "b": "x{n}"}}'},
        {"input": "fields.input", "reference": "answer"},
    ),
    "paraphrases": (
        lambda n: {"facts": f"gate {n} | loud", "said": [request(n), f"{request(n)} soon"]},
        {"input": "facts", "reference": "said"},
    ),
    "numbered": (
        lambda n: {"dialogue": request(n), "summary1": title(n), "summary2": f"Gate {n}"},
        {"input": "dialogue", "reference": ["summary1", "summary2"]},
    ),
    "passages": (
        lambda n: {"question": title(n), "answers": [n], "ctxs": [{"title": request(n)}]},
        {"input": "question", "reference": "answers", "context": "ctxs"},
    ),
    "constant": (
        lambda n: {"About": request(0) * 9, "Mail": request(n), "Summary": title(n)},
        {"input": "Mail", "reference": "Summary"},
    ),
    "labels": (
        lambda n: {"sentence": request(n), "mood": ["calm", "angry"][n % 2]},
        {"input": "sentence", "reference": "mood"},
    ),
    "inputs only": (lambda n: {"id": n, "mail": request(n)}, {"input": "mail", "reference": None}),
    "chat": (chat, {}),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_a_tools_export_is_read_the_right_way_round(midas, name):
    record, expected = EXPORTS[name]
    save(Path("table.jsonl"), [record(n) for n in range(8)])
    assert midas("init table.jsonl").status == 0
    data = Config.load("midas.yaml").data
    assert data.model_dump(exclude_unset=True, exclude={"path"}) == expected
    assert len(load_rows(data).rows) == 8


@pytest.mark.parametrize(
    ("record", "flag"),
    [
        (lambda n: {"keywords": f"gate {n}, noise", "text": request(n)}, "--input and --reference"),
        (lambda n: {"body": request(n), "a": title(n), "b": title(n)}, "--no-reference"),
    ],
)
def test_what_cannot_be_told_is_asked_for(midas, record, flag):
    save(Path("table.jsonl"), [record(n) for n in range(8)])
    done = midas("init table.jsonl")
    assert (done.status, Path("midas.yaml").exists()) == (2, False)
    assert "cannot tell" in done.err and flag in done.err


def test_a_choice_by_length_is_said_to_be_one(midas):
    save(Path("table.jsonl"), [{"a": SHORT, "b": LONG}])
    assert "names do not tell" in midas("init table.jsonl").err


def test_a_table_can_be_declared_to_have_no_references(midas):
    save(Path("table.jsonl"), [{"body": LONG, "subject": SHORT}])
    midas("init table.jsonl --no-reference")
    assert Config.load("midas.yaml").data.reference is None


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Expand {{ a }} for {nobody}.", {"reference": "b"}),
        ("Shorten {input}.", {"input": "b", "reference": "a"}),
    ],
)
def test_a_prompt_file_is_linked_and_its_variables_are_the_input(midas, prompt, expected):
    save(Path("table.jsonl"), [{"a": SHORT, "b": LONG}])
    Path("mine.txt").write_text(prompt)
    Path("configs").mkdir()
    midas("init table.jsonl --prompt mine.txt --out configs/midas.yaml")
    written = yaml.safe_load(Path("configs/midas.yaml").read_text())
    assert written["prompt"] == {"file": "../mine.txt"}
    assert written["data"] == {"path": "../table.jsonl"} | expected
    assert midas("init table.jsonl --prompt gone.txt").status == 2
