import json
import re
import shutil
from collections import namedtuple
from pathlib import Path

import pyarrow as pa
import pytest

from midas import InputError, Run
from midas.cli.evaluations import describe
from midas.evaluators.objective import Objective
from midas.orchestrator.stages import sequence
from midas.prompt.template import Prompt
from midas.store.records import Scoring
from tests.provider import simulated_reply, tickets
from tests.runs import read, run_won_by

pytestmark = pytest.mark.direct

WORDING = 'Start with "Subject:". Name the site.\n\nFrom {{ desk }}: {{text}}'


def records(count, start=0):
    return [
        {"desk": f"desk {at % 3}", "text": row["input"], "label": row["reference"] + " SECRET"}
        for at, row in enumerate(tickets(count, start))
    ]


NEW = records(6, 500)


def sent(provider):
    return sorted(seen.body["messages"][-1]["content"] for seen in provider.seen)


def wanted(rows):
    filled = (WORDING.replace("{{ desk }}", r["desk"]).replace("{{text}}", r["text"]) for r in rows)
    return sorted(filled)


@pytest.fixture
def run(configure, provider):
    folder = run_won_by(
        configure,
        Prompt(template=WORDING),
        data={"rows": records(80), "reference": "label"},
        prompt="Be vague.\n\nFrom {{ desk }}: {{text}}",
    )
    provider.seen.clear()
    return Run(folder)


def test_every_way_to_give_a_row_makes_the_same_request_without_its_label(run, provider):
    row = NEW[0]
    run.write(row)
    run.write(**row)
    run.write(row["text"], desk=row["desk"])
    run.write({"text": row["text"]}, desk=row["desk"])
    run.write_many([namedtuple("Row", row)(**row)])
    run.write_many(pa.Table.from_pylist([row]))
    assert sent(provider) == wanted([row] * 6)


def test_a_missing_variable_costs_nothing(run, provider):
    with pytest.raises(InputError, match="desk"):
        run.write_many([NEW[0], {"text": "no desk"}])
    with pytest.raises(InputError, match="desk"):
        run.apply([{"text": "no desk"}], run.result.folder.parent / "done.csv")
    with pytest.raises(InputError, match="for one text, use write"):
        run.write_many(NEW[0])
    assert not provider.seen


def test_apply_and_evaluate_fill_the_variables(run, provider, tmp_path):
    run.apply(NEW, tmp_path / "done.csv")
    assert run.evaluate(NEW).rows == 6
    assert sent(provider) == wanted(NEW * 2)
    assert read(tmp_path / "done.csv")[0]["output"] == NEW[0]["label"].removesuffix(" SECRET")
    assert not run.check(records(30, 500)).drifted


def test_a_prompt_file_is_read_or_refused(run, provider, monkeypatch):
    monkeypatch.chdir(run.result.folder)
    with pytest.raises(InputError, match=r"cannot read the prompt .*winner\.txt"):
        run.evaluate(NEW, prompt="winner.txt")
    run.evaluate(NEW, prompt="prompt.txt")
    assert sent(provider) == wanted(NEW)


def test_a_prompt_with_other_variables_gets_the_same_unseen_rows_and_no_label(run, provider):
    found = run.evaluate(records(80), prompt="Summarise {text} as {label}", against=run)
    assert (found.rows, found.learned_rows) == (8, 72)
    assert "{label} names the reference" in found.notes[0]
    assert not any("SECRET" in seen.text for seen in provider.seen)


def test_a_single_chat_keeps_its_own_system_message_as_the_runs_rows_did(configure, provider):
    def chat(at, row):
        turns = {"system": f"Desk {at}.", "user": row["input"], "assistant": row["reference"]}
        return {"messages": [{"role": role, "content": text} for role, text in turns.items()]}

    run = Run(run_won_by(configure, data={"rows": [chat(*each) for each in enumerate(tickets())]}))
    new = chat(500, tickets(1, 500)[0])
    provider.seen.clear()
    run.write(new)
    assert run.evaluate([new]).scores["rouge1"] == 100
    written, evaluated = (seen.body["messages"] for seen in provider.seen)
    assert written == evaluated
    assert [turn["role"] for turn in written] == ["system", "user"]
    assert written[0]["content"] == "Desk 500."


def test_a_run_of_format_1_reads_a_row_with_its_own_columns(provider, tmp_path):
    folder = shutil.copytree(Path(__file__).parent.parent / "fixtures/format-1", tmp_path / "old")
    run = Run(folder, model=provider.model())
    column = run.data([]).input
    run.write({column: "A new ticket.", run.data([]).reference: "SECRET"})
    assert provider.seen[0].body["messages"] == run.result.prompt.render("A new ticket.")


def answer(row):
    _, thing, *_, site = row["reference"].split()
    return {"thing": thing, "site": site}


def test_each_field_is_scored_gated_and_confused_before_and_after(configure, provider):
    def as_json(count, start=0):
        return [row | {"reference": json.dumps(answer(row))} for row in tickets(count, start)]

    def reply(seen):
        right = simulated_reply(seen)
        if not right.startswith("Subject:"):
            return right
        lost = {"site": "north"} if seen.body["model"] == "other" else {}
        return json.dumps(answer({"reference": right}) | lost)

    provider.reply = reply
    folder = run_won_by(configure, data={"rows": as_json(80)}, objective="auto")
    rows, cheaper = as_json(40, 500), Run(folder, model="openai/other")
    south = sum("south" in row["reference"] for row in rows)
    provider.seen.clear()
    with pytest.raises(InputError, match=r"fields\.site"):
        cheaper.evaluate(rows, fail_under={"site": 50})
    assert not provider.seen

    found = cheaper.evaluate(rows, against=folder, fail_under={"fields.site": 50, "fields": 50})
    assert [each.name for each in found.shortfalls] == ["fields.site"]
    verdicts = {name: found.against.changes[f"fields.{name}"].verdict for name in ("thing", "site")}
    assert verdicts == {"thing": "unclear", "site": "worse"}
    assert found.confusions["site"].count("south", "north") == south > 0
    assert found.against.other.confusions["site"].count("south", "south") == south
    line = next(each for each in describe(found).splitlines() if each.startswith("south"))
    assert {f"{south}→0", f"0→{south}"} <= set(line.split())


def test_a_run_without_references_is_evaluated_by_its_judge(configure, provider, monkeypatch):
    def inputs(*span):
        return [{"input": row["input"]} for row in tickets(*span)]

    async def trusted(_):
        return Scoring(objective=Objective(weights={"judge": 1}))

    monkeypatch.setattr(sequence, "settle_scoring", trusted)
    provider.reply = lambda seen: (
        "\n".join(f"{label}: 80" for label in re.findall(r"^(.+): <number>", seen.text, re.M))
        or simulated_reply(seen)
    )
    settings = {"data": {"rows": inputs(80)}, "rules": ["Be kind."], "objective": "judge"}
    run = Run(run_won_by(configure, **settings))
    found = run.evaluate(inputs(4, 500))
    assert found.scores["judge"] == pytest.approx(80)
    assert "rouge1" not in found.scores
    with pytest.raises(InputError, match="needs references"):
        run.evaluate(inputs(4, 500), fail_under={"rouge1": 1})


def test_a_metric_gets_the_whole_row(run):
    def at_first_desk(output, row):
        return 100 * (row["desk"] == "desk 0")

    found = run.evaluate(NEW, metrics=[at_first_desk])
    assert found.scores == {"at_first_desk": pytest.approx(100 / 3)}


def test_a_context_is_taken_from_its_column_or_as_given(configure, provider):
    rows = [
        {"question": r["input"], "notes": "Notes.", "reference": r["reference"]} for r in tickets()
    ]
    run = Run(run_won_by(configure, data={"rows": rows, "input": "question", "context": "notes"}))
    provider.seen.clear()
    run.write(question="Why?", notes="Because.")
    run.write(question="Why?", context="Because.")
    run.write("Why?", "Because.")
    assert len(set(sent(provider))) == 1
    assert sent(provider)[0].endswith("Because.\n\nWhy?")
