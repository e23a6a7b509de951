"""The prompt inside the user's own function."""

import json

import pytest

from midas import Config, InputError, Orchestrator, Run, RunError
from midas.runtime.backends import in_process
from tests.provider import SECRET_RULE, error, tickets
from tests.runs import read

pytestmark = pytest.mark.direct

ROWS = [{"id": n, "title": row["reference"]} for n, row in enumerate(tickets(40))]
ARCHIVE = [row["input"] for row in tickets(40)]
SETTINGS = {"data": {"rows": ROWS, "reference": "title"}, "prompt": "Sum up.\n\n{ticket}"}


def retrieves(row, ask):
    return ask(**row, ticket=ARCHIVE[row["id"]])


async def asks_twice(row, ask):
    await ask(ticket="Warm up.")
    return (await ask(ticket=ARCHIVE[row["id"]])).upper()


def run(config, program=None):
    return Orchestrator(config, program=program, backend=in_process).run()


@pytest.mark.parametrize("program", [retrieves, asks_twice, f"{__name__}:retrieves"])
def test_what_the_program_returns_is_scored(program, configure, provider):
    result = run(
        configure(**SETTINGS, program=program, budget={"calls": 300}, race={"examples": False})
    )
    assert result.test.verdict == "better" and SECRET_RULE in result.prompt.text
    assert result.usage.calls == len(provider.seen) <= 300
    assert ARCHIVE[0] in result.prompt.render(ticket=ARCHIVE[0])[-1]["content"]


def test_an_exception_fails_its_row_and_is_reported_to_the_user_and_the_critic(configure, provider):
    def fragile(row, ask):
        reply = retrieves(row, ask)
        return reply if row["id"] % 4 else json.loads(reply)

    result = run(configure(**SETTINGS), fragile)
    assert result.test.failed_rows and result.test.best["rouge1"] == 100
    assert result.failures["raised"] and any("raised JSONDecodeError" in n for n in result.notes)
    (note,) = (each for each in result.notes if "program raised" in each)
    assert 0 < int(note.split()[1]) <= len(ROWS) // 4
    assert any("raised JSONDecodeError" in seen.text for seen in provider.seen)


def test_a_program_that_swallows_a_failure_scores_nothing_and_resumes_for_free(configure, provider):
    def careless(row, ask):
        try:
            return retrieves(row, ask)
        except Exception:
            return "Subject: unknown"

    async def bad_key(seen, _):
        return error(401, "Incorrect API key") if len(provider.seen) > 10 else None

    config = configure(**SETTINGS, strategy="zero-shot")
    config.models.default.max_concurrency, provider.intercept = 1, bad_key
    with pytest.raises(RunError):
        run(config, careless)
    answered = [seen.text for seen in provider.seen if seen.tokens]
    provider.intercept, provider.seen = None, []
    result = Orchestrator.resume(config.out, program=careless, backend=in_process).run()
    assert (result.test.rows, result.test.seed["rouge1"]) == (14, 40)
    assert answered and not {seen.text for seen in provider.seen} & set(answered)


def test_a_wrong_variable_or_signature_is_named(configure, tmp_path):
    with pytest.raises(RunError, match="no variable 'tiket'; did you mean 'ticket'"):
        run(configure(**SETTINGS, strategy="zero-shot"), lambda row, ask: ask(tiket="x"))
    with pytest.raises(InputError, match="give it `row` and `ask`"):
        run(Config.parse(SETTINGS | {"out": tmp_path / "b"}), lambda row: "")


def test_a_run_is_used_through_its_program(configure, tmp_path):
    folder = run(configure(**SETTINGS, program=retrieves, race={"examples": False})).folder
    used, titles = Run(folder), [row["title"] for row in ROWS]
    assert used.write(id=3) == titles[3]
    assert Run(folder, program=asks_twice).write({"id": 3}) == titles[3].upper()
    used.apply([{"id": n} for n in range(5)], tmp_path / "done.jsonl")
    assert [row["output"] for row in read(tmp_path / "done.jsonl")] == titles[:5]
    gate = used.evaluate(ROWS, against="Sum up.\n\n{ticket}")
    assert (gate.scores["rouge1"], gate.against.verdict) == (100, "better")


@pytest.mark.parametrize(
    ("shape", "reference", "left"),
    [
        (lambda answer: {"title": answer, "team": "it"}, "Title: {TITLE}", {"team": "it"}),
        (lambda answer: {"a": [{"b": answer, "c": 1}]}, "a.0.b", {"a": [{"c": 1}]}),
        (lambda answer: {"a": json.dumps({"b": answer, "c": 1})}, "a.b", {"a": '{"c": 1}'}),
    ],
)
def test_a_program_never_sees_the_answer(shape, reference, left, configure):
    rows = [{"id": row["id"], "note": "Wrong."} | shape(row["title"]) for row in ROWS]
    seen = []

    def program(row, ask):
        seen.append(row)
        return retrieves(row, ask)

    data = {"rows": rows, "reference": reference, "feedback": "note"}
    result = run(configure(**SETTINGS | {"data": data, "strategy": "zero-shot"}), program)
    uncommented = [{name: row[name] for name in row if name != "note"} for row in rows]
    Run(result.folder, program=program).evaluate(uncommented, include_learned=True)
    assert len(seen) > len(rows) and all(row == {"id": row["id"]} | left for row in seen)
