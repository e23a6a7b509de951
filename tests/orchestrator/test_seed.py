"""The user's own prompt, from the config to the requests."""

import json

import pytest

from midas import Config, InputError, Run
from midas.orchestrator.setup import set_up
from midas.store.folder import StoredRun
from tests.provider import tickets
from tests.scripted import Models

ROWS = [
    {"body": row["input"], "lang": "en", "title": row["reference"], "why": ""}
    for row in tickets(40)
]
DATA = {"rows": ROWS, "reference": "title"}
MESSAGES = [
    {"role": "system", "content": "Help {lang}."},
    {"role": "user", "content": "Q: {{body}}"},
]


def sent_for_a_row(prompt, data=None, **settings):
    setup = set_up(Config.parse({"data": DATA | (data or {}), "prompt": prompt} | settings))
    row = setup.splits.test[0]
    body = next(each["body"] for each in ROWS if each["body"] in row.input)
    return [(m["role"], m["content"].replace(body, "BODY")) for m in setup.seed.request(row)]


@pytest.mark.parametrize("spelling", ["{body}", "{{body}}", "{{ body }}", "{{Body}}"])
@pytest.mark.parametrize("data", [{}, {"input": "body"}])
def test_variables_name_columns_and_nothing_is_added(spelling, data):
    prompt = f'Here: {spelling}\nAs {{"a": {{b}}}}, in {{lang}}.'
    assert sent_for_a_row(prompt, data, rules=["No dates."]) == [
        ("user", 'Here: BODY\nAs {"a": {b}}, in en.')
    ]


def test_an_input_that_no_variable_shows_is_added():
    assert sent_for_a_row("Use {lang}.", {"input": "body"}) == [("user", "Use en.\n\nBODY")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.json", json.dumps(MESSAGES)),
        ("p.json", json.dumps({"system": "Help {lang}.", "messages": MESSAGES[1:]})),
        ("p.yaml", "system: |-\n  Help {lang}.\nuser: 'Q: {{body}}'\n"),
        (
            "p.yml",
            "- {role: system, content: 'Help {lang}.'}\n- {role: user, content: 'Q: {{body}}'}",
        ),
        ("p.txt", "\ufeff[system]\r\nHelp {lang}.\r\n\r\n[user]\r\nQ: {{body}}\r\n"),
    ],
)
def test_a_file_of_messages_is_sent_as_it_is(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    expected = [("system", "Help en."), ("user", "Q: BODY")]
    assert sent_for_a_row({"file": tmp_path / name}) == sent_for_a_row(MESSAGES) == expected
    assert sent_for_a_row(str(tmp_path / name)) == expected


def test_a_label_column_is_never_filled():
    sent = sent_for_a_row("{body} {title} {{why}}", {"feedback": "why"})
    assert sent == [("user", "BODY {title} {{why}}")]


def test_a_merge_tag_must_be_kept_or_be_a_column():
    with pytest.raises(InputError, match=r"\{\{name\}\} is no column.*body, lang, title, why"):
        sent_for_a_row("Greet {{name}}: {body}")
    sent = sent_for_a_row("Greet {{name}}: {body}", keep=["{{name}}"])
    assert sent == [("user", "Greet {{name}}: BODY")]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"prompt": "winner.txt"}, "cannot read the prompt"),
        ({"prompt": "{body}", "keep": ["No refunds."]}, "is not in the prompt"),
        ({"prompt": [{"role": "robot", "content": "{body}"}]}, "needs a role"),
    ],
)
def test_a_mistake_in_the_prompt_is_refused(settings, said):
    with pytest.raises(InputError, match=said):
        sent_for_a_row(**settings)


def test_render_takes_a_rows_variables_and_sends_no_other_column(tmp_path):
    models = Models()
    prompt = models.run(tmp_path, data=DATA, prompt=MESSAGES, strategy="few-shot").prompt
    row = ROWS[StoredRun(tmp_path).setup.splits.test[0].id]
    assert prompt.render(row) == prompt.render(body=row["body"], lang="en")
    assert prompt.render(row) in [seen.body["messages"] for seen in models.seen]
    with pytest.raises(InputError, match="no value for lang"):
        prompt.render({"body": "x"})
    assert "Q: {{body}}" in (tmp_path / "prompt.txt").read_text()
    assert models.resume(tmp_path, budget={"calls": 900}).prompt.id == prompt.id


def test_chats_need_no_settings_and_are_sent_as_they_were(tmp_path):
    def chat(row):
        turns = {"system": "Give a title.", "user": row["input"], "assistant": row["reference"]}
        return [{"role": role, "content": text} for role, text in turns.items()]

    chats, models = list(map(chat, tickets(40))), Models()
    result = models.run(
        tmp_path, data={"rows": [{"messages": each} for each in chats]}, strategy="race"
    )
    assert result.test.verdict == "better" and result.prompt.system.startswith("Give a title.")
    row = StoredRun(tmp_path).setup.splits.test[0]
    assert chats[row.id][:2] in [seen.body["messages"] for seen in models.seen]


def test_the_prompt_to_beat_keeps_the_examples_that_it_has_in_production(tmp_path):
    def likes_its_site(seen):
        *shown, asked = (message["content"] for message in seen.body["messages"])
        site = asked.split("site ")[-1].split(",")[0]
        return f"Subject: {site}" if site in "".join(shown[-2:]) else "Hm"

    first = Models(likes_its_site).run(tmp_path / "a", strategy="few-shot").prompt
    assert not first.is_static
    models = Models(likes_its_site)
    settings = {"start_from": tmp_path / "a", "data": {"rows": tickets(80, 200)}}
    result = models.run(tmp_path / "b", strategy="zero-shot", **settings)
    sent = [seen.body["messages"] for seen in models.seen]
    for row in StoredRun(tmp_path / "b").setup.splits.test:
        assert first.render(row.input) in sent
        assert Run(tmp_path / "b").result.test.prompts["seed"].prompt.render(row.input) in sent
    assert result.test.prompts["seed"].prompt.id != result.test.prompts["best"].prompt.id


def test_text_with_role_lines_is_read_as_its_file_would_be():
    assert sent_for_a_row("[system]\nHelp.\n\n[user]\n{body}") == [
        ("system", "Help."),
        ("user", "BODY"),
    ]


@pytest.mark.parametrize("spelling", ["{{ body | trim }}", '{{body|default("none")}}'])
def test_a_filtered_variable_is_refused_rather_than_sent_unfilled(spelling):
    with pytest.raises(InputError, match="has a filter"):
        sent_for_a_row(f"Title: {spelling}", {"input": "body"})


@pytest.mark.parametrize(
    ("prompt", "note"),
    [
        ("{body} in {langg}", "did you mean 'lang'"),
        ("{% if lang %}Translate.{% endif %} {{body}}", "{% if lang %} is sent as text"),
        ("{body} as {one_line} or {{low|high}}", None),
    ],
)
def test_braces_that_look_meant_to_be_filled_are_pointed_out(prompt, note):
    notes = set_up(Config.parse({"data": DATA, "prompt": prompt})).notes
    doubts = [each for each in notes if "as text" in each]
    assert [note in each for each in doubts] == [True] * bool(note)
