import json
from pathlib import Path

import pytest

from midas import Run
from midas.store.folder import StoredRun
from tests.provider import tickets
from tests.runs import run_won_by, save

pytestmark = pytest.mark.direct

ENGLISH = "the printer is not working and we have to wait"
GERMAN = "der Drucker ist nicht bereit und wir müssen warten"


def bilingual_tickets(start, prefix, *, always_english):
    rows = []
    for number in range(start, start + 80):
        said = (ENGLISH, GERMAN)[number % 2]
        reference = f"{prefix} {ENGLISH if always_english else said} {number}"
        rows.append({"body": f"{number}: {said}. {said}.", "filed": reference})
    return rows


def test_optimize_prints_the_verdict_and_flags_override_the_file(midas, served):
    Path("midas.yaml").write_text("data: {path: old.csv}\nstrategy: opro\nseed: 3\nobjective: f1")
    ran = midas(f"optimize --config midas.yaml {served} --strategy few-shot --out run")
    assert ran.status == 0
    assert ran.out.startswith("The new prompt is better: rouge1 went from")
    assert "Report: run/report.html" in ran.out
    config = StoredRun("run").config
    assert (config.strategy, config.seed) == ("few-shot", 3)
    assert json.loads(midas("resume run --json").out) == json.loads(
        Path("run/result.json").read_text()
    )


def test_a_dry_run_calls_nothing_and_writes_nothing(midas, served, provider):
    estimate = json.loads(midas(f"optimize old.csv {served} --dry-run --json").out)
    assert estimate["typical"]["calls"] > estimate["least"]["calls"] > 0
    assert not provider.seen
    assert not Path("runs").exists()


def test_every_distinct_comment_is_read_and_becomes_rules(midas, served, provider):
    comments = [f"Leave out detail number {number}." for number in range(30)]
    rows = [row | {"remark": comments[at % 30]} for at, row in enumerate(tickets(60))]
    save(Path("reviewed.csv"), rows + [row | {"remark": ""} for row in tickets(200, 100)])
    midas(f"optimize reviewed.csv {served} --feedback remark --calls 200 --out run")
    assert Run("run").policy.feedback[0] == "Say which thing is affected."
    for comment in comments:
        assert {seen.role for seen in provider.seen if comment in seen.text} == {"patterns"}


def test_an_edited_policy_replaces_the_measured_rules(midas, served):
    printed = midas("policy old.csv --input input --reference reference").out
    assert '"Subject:' in printed
    Path("policy.md").write_text(printed.replace("Subject:", "Topic:") + "- Be kind.\n")
    midas(f"optimize old.csv {served} --strategy zero-shot --policy policy.md --out run")
    policy = Run("run").policy
    assert policy.static == ("Be kind.",)
    assert "Topic:" in " ".join(policy.violations("Subject: printer is broken north", "text"))


def test_drift_is_named_and_a_new_run_starts_from_the_old_one(midas, configure):
    old = bilingual_tickets(0, "Subject:", always_english=False)
    columns = {"input": "body", "reference": "filed"}
    settings = {"data": {"rows": old} | columns, "rules": ["Be kind."], "prompt": "Be vague."}
    run_won_by(configure, **settings)
    # The newer file holds the old tickets too, filed again in the new style.
    newer = [bilingual_tickets(start, "Topic:", always_english=True) for start in (0, 80)]
    save(Path("march.csv"), newer[0] + newer[1])

    checked = midas("check run march.csv")
    broken, new = (
        " ".join(line for line in checked.out.splitlines() if line.startswith(start))
        for start in ("No longer holds", "New")
    )
    assert checked.status == 1
    assert "Subject:" in broken
    assert "language of the input" in broken
    assert "Topic:" in new
    assert "Write in English" in new

    suggested = checked.err.partition("midas ")[2].strip()
    assert midas(f"{suggested} --out again").status == 0
    before, after = StoredRun("run"), StoredRun("again")
    assert after.setup.seed.id == before.result.prompt.id
    assert after.state.policy.static == ("Be kind.",)
    learned = {row.input for row in before.setup.splits.examples + before.setup.splits.dev}
    assert not learned & {row.input for row in after.setup.splits.test}
    assert midas("check again march.csv").status == 0


def test_from_overrides_the_prompt_of_a_config_file(midas, served, finished):
    save(Path("march.csv"), tickets(start=500))
    Path("midas.yaml").write_text("data: {path: march.csv}\nprompt: Be vague.\nstrategy: zero-shot")
    midas(f"optimize --config midas.yaml {served} --from run --out again")
    assert StoredRun("again").setup.seed.id == Run("run").result.prompt.id


def test_compare_prints_a_whole_table_or_json(midas, served):
    line = f"compare old.csv {served} --strategies zero-shot few-shot --seeds 1 --out compared"
    ran = midas(line)
    assert ran.status == 0
    assert "few-shot" in ran.out
    assert "…" not in ran.out
    assert json.loads(midas(f"{line} --json").out)["strategies"][1]["verdict"] == "better"


def test_a_model_given_as_a_flag_can_have_a_price(midas, served):
    ran = midas(f"optimize old.csv {served} --price 1000,0 --strategy zero-shot --json --out run")
    usage = json.loads(ran.out)["usage"]
    assert usage["usd"] == pytest.approx(usage["input_tokens"] / 1000)
    found = json.loads(midas("evaluate run new.csv --model openai/b --price 0,1000 --json").out)
    assert found["usage"]["usd"] == pytest.approx(found["usage"]["output_tokens"] / 1000)
    assert midas(f"optimize old.csv {served} --price openai/other=1,1").status == 2
