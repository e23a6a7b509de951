import json
import subprocess
import sys

import pytest
import yaml

from midas import Run
from midas.prompt.template import Examples, Prompt
from midas.store.folder import StoredRun
from tests.provider import tickets
from tests.runs import run_won_by

pytestmark = pytest.mark.direct

ROWS = [
    {
        "body": row["input"] + " {body} {{x}} \\n 'ü\"",
        "Sales desk": f"desk {at % 3}",
        "meta": {"site": f"s{at}"},
        "passages": [f"Passage {at}.", "Another."],
        "chat": [{"role": "user", "content": f"Hi {at}"}, {"role": "assistant", "content": "Yes?"}],
        "reference": row["reference"],
    }
    for at, row in enumerate(tickets())
]
CHATS = [
    {
        "messages": [
            *row["chat"],
            {"role": "user", "content": row["body"]},
            {"role": "assistant", "content": row["reference"]},
        ]
    }
    for row in ROWS
]
SHAPES = {
    "template": (ROWS, {"input": "{Sales desk}: {body}"}, "{input}"),
    "variables": (ROWS, {}, "{{ Sales desk }} at {meta.site}: {{body}}"),
    "context": (ROWS, {"input": "body", "context": "passages"}, "{examples}\n\n{context}\n{input}"),
    "chat": (CHATS, {}, "{input}"),
}
EXAMPLES = {
    "none": Examples(),
    "fixed": Examples(mode="fixed", k=2),
    "similar": Examples(mode="similar", k=3, input_tokens=12),
    "fitting": Examples(mode="fitting", k=4),
}
CALL = """
import json, runpy, sys
messages = runpy.run_path(sys.argv[1])["messages"]
print(json.dumps([messages(**record) for record in json.load(sys.stdin)]))
"""


def won(configure, shape, examples):
    rows, data, frame = SHAPES[shape]
    winner = Prompt(template=f'Start with "Subject:". Name the site.\n\n{frame}', examples=examples)
    return run_won_by(configure, winner, data={"rows": rows} | data, prompt=f"Be vague.\n\n{frame}")


@pytest.mark.parametrize("examples", EXAMPLES)
@pytest.mark.parametrize("shape", SHAPES)
def test_the_file_alone_makes_the_requests_that_were_tested(
    configure, provider, tmp_path, shape, examples
):
    folder = won(configure, shape, EXAMPLES[examples])
    exported, stored = Run(folder).export("python"), StoredRun(folder)
    (file := tmp_path / "prompt.py").write_text(exported.text, encoding="utf-8")
    records = [SHAPES[shape][0][row.id] for row in stored.setup.splits.test]
    command = [sys.executable, "-I", "-S", "-c", CALL, file]
    made = json.loads(subprocess.check_output(command, input=json.dumps(records).encode()))
    tested = [seen.body["messages"] for seen in provider.seen if "Name the site" in seen.text]
    assert len(made) == 8
    assert sorted(made, key=str) == sorted(tested, key=str)
    held = {"none": 0, "fixed": 2}.get(examples, len(stored.setup.splits.examples))
    assert exported.text.count("'output': 'Subject: ") == held
    assert (f"# This export holds {held} of your data's rows" in exported.text) == bool(held)


def test_text_keeps_the_users_syntax_and_promptfoo_gets_names_that_it_can_fill(configure):
    run = Run(won(configure, "variables", Examples()))
    assert run.export().text.endswith(SHAPES["variables"][2])
    config = yaml.safe_load(run.export("promptfoo").text)
    raw = config["prompts"][0]["raw"]
    assert "\n" in raw
    assert json.loads(raw)[0]["content"].endswith("{{Sales_desk}} at {{meta_site}}: {{body}}")
    assert list(config["tests"][0]["vars"]) == ["Sales_desk", "meta_site", "body"]


def test_json_has_each_variable_of_the_pool(configure):
    document = json.loads(Run(won(configure, "variables", EXAMPLES["fitting"])).export("json").text)
    asked = document["messages"][1]["content"]
    assert asked == "{example.Sales desk} at {example.meta.site}: {example.body}"
    entry = document["examples"]["pool"][0]
    assert entry["example.body"] == ROWS[int(entry["example.meta.site"][1:])]["body"]
