import asyncio
import os
import subprocess
import sys
import time

import openpyxl
import pytest

from midas import InputError, Run, RunError
from midas.data.writing import SUFFIXES
from midas.deploy import answers, batch, snapshot
from midas.prompt.template import Examples
from tests.provider import simulated_reply, tickets
from tests.runs import PERFECT, read, refusing, run_won_by, save

pytestmark = pytest.mark.direct

NEW = tickets(12, start=500)
WANTED = [row["reference"] for row in NEW]


def outputs(path):
    return [record["output"] or "" for record in read(path)]


def beside(path):
    return {each.name for each in path.parent.iterdir()} - {"run"}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "done.csv"


def test_every_format_keeps_all_columns_and_rows_in_order(run, provider, tmp_path):
    async def later_ones_first(seen, _):
        await asyncio.sleep((11 - seen.number % 12) / 300)

    provider.intercept = later_ones_first
    rows = [{"id": f"00{at}", "remark": 'Grüße,\n"ok"'} | row for at, row in enumerate(NEW)]
    for source, target in zip(SUFFIXES, SUFFIXES[1:] + SUFFIXES[:1], strict=True):
        out = tmp_path / f"done{target}"
        applied = run.apply(save(tmp_path / f"new{source}", rows), out)
        written = read(out)
        for_review = ["correction", "comment", "output_checksum"] * (target == ".xlsx")
        assert list(written[0]) == [*rows[0], "output", "broken_rules", "error", *for_review]
        assert [{name: each[name] for name in rows[0]} for each in written] == rows
        assert outputs(out) == WANTED
        assert (applied.rows, applied.failed, applied.usage.calls) == (12, 0, 12)
    assert beside(out) == {stem + suffix for stem in ("new", "done") for suffix in SUFFIXES}


def test_failed_rows_are_marked_and_only_they_are_paid_for_again(folder, provider, out):
    run = Run(folder, model={"retries": 0})
    provider.intercept = refusing(lambda seen: "Case 503" in seen.text, 500, "a bad moment")
    applied = run.apply(NEW, out)
    assert (applied.failed, applied.resumable) == (1, True)
    assert [bool(each["error"]) for each in read(out)] == [at == 3 for at in range(12)]

    provider.intercept, calls = None, len(provider.seen)
    assert run.apply(NEW, out).failed == 0
    assert len(provider.seen) == calls + 1
    assert outputs(out) == WANTED
    assert beside(out) == {"done.csv"}


def test_a_row_without_an_input_is_marked_and_costs_nothing(run, provider, out):
    applied = run.apply([{"id": 1, "input": " "}, {"id": 2, "input": NEW[0]["input"]}], out)
    assert [each["error"] or "" for each in read(out)] == ["there is no input", ""]
    assert (applied.failed, applied.resumable, len(provider.seen)) == (1, False, 1)


def test_its_own_budget_stops_it_and_a_larger_one_goes_on(folder, provider, out):
    applied = Run(folder, budget={"calls": 5}).apply(NEW, out)
    assert (len(provider.seen), applied.rows, applied.failed) == (5, 12, 7)
    assert "budget" in applied.stopped_because

    assert Run(folder, budget={"calls": 12}).apply(NEW, out).failed == 0
    assert len(provider.seen) == 12
    assert outputs(out) == WANTED


def test_a_cap_on_minutes_stops_it(folder, provider, out):
    with pytest.raises(RunError, match="the time is up"):
        Run(folder, budget={"minutes": 1e-12}).apply(NEW, out)
    assert not provider.seen


def test_an_attempt_that_gets_nowhere_leaves_the_earlier_file(folder, provider, out):
    run = Run(folder, model={"retries": 0})
    provider.intercept = refusing(lambda seen: "Case 500" in seen.text, 500, "a bad moment")
    run.apply(NEW, out)
    earlier = out.read_bytes()
    provider.intercept = refusing(bool, 401, "bad key")
    with pytest.raises(RunError, match="nothing new was written"):
        run.apply(NEW, out)
    assert out.read_bytes() == earlier


def test_rows_that_are_always_refused_do_not_keep_a_job_from_going_on(folder, provider, out):
    rows = tickets(200, start=500)
    refused = [row["input"] for row in rows[:120:12]]
    provider.intercept = refusing(lambda seen: any(text in seen.text for text in refused))
    model = {"max_concurrency": 1}
    Run(folder, model=model, budget={"calls": 150}).apply(rows, out)
    assert Run(folder, model=model).apply(rows, out).failed == len(refused)


def test_a_refused_key_leaves_no_files(run, provider, out):
    provider.intercept = refusing(bool, 401, "bad key")
    with pytest.raises(RunError):
        run.apply(NEW, out)
    assert not beside(out)


def test_a_cancelled_job_goes_on_without_paying_twice(run, provider, out):
    async def hang_on_the_last(seen, _):
        if "Case 511" in seen.text:
            await asyncio.sleep(60)

    async def cancel_near_the_end():
        def cancel(progress):
            if progress.rows == 11:
                job.cancel()

        job = asyncio.create_task(run.aapply(NEW, out, on_progress=cancel))
        await asyncio.wait([job])

    provider.intercept = hang_on_the_last
    asyncio.run(cancel_near_the_end())
    assert not out.exists()
    provider.intercept = None
    run.apply(NEW, out)
    assert len(provider.seen) == 13
    assert outputs(out) == WANTED


def test_broken_rules_are_listed_and_repair_asks_once_more(run, provider, tmp_path):
    def careless(seen):
        right, asked_again = simulated_reply(seen), len(seen.body["messages"]) > 1
        wrong = "Case 501" in seen.text or ("Case 500" in seen.text and not asked_again)
        return right.removeprefix("Subject: ") if wrong else right

    provider.reply = careless
    assert run.apply(NEW, tmp_path / "plain.csv").breaking_rules == 2
    assert "Subject:" in read(tmp_path / "plain.csv")[0]["broken_rules"]

    repaired = run.apply(NEW, tmp_path / "repaired.csv", repair=True)
    assert (repaired.breaking_rules, repaired.usage.calls) == (1, 14)
    assert outputs(tmp_path / "repaired.csv")[0] == WANTED[0]


def test_formulas_stay_text_and_the_apostrophes_are_counted(run, provider, tmp_path):
    provider.reply = lambda _: "- a bullet"
    rows = [{"input": "=1+1", "amount": "-3"}]
    assert run.apply(rows, tmp_path / "done.csv").guarded_cells == 2
    assert (tmp_path / "done.csv").read_text().splitlines()[1].startswith("'=1+1,-3,'- a bullet,")

    assert run.apply(rows, tmp_path / "done.xlsx").guarded_cells == 0
    cells = openpyxl.load_workbook(tmp_path / "done.xlsx").active[2][:3]
    assert [cell.value for cell in cells] == ["=1+1", "-3", "- a bullet"]
    assert {cell.data_type for cell in cells} == {"s"}


def test_the_users_own_output_column_is_kept(run, out):
    applied = run.apply([NEW[0] | {"Output": "mine"}], out)
    assert applied.columns == ("output_2", "broken_rules", "error")
    assert (read(out)[0]["Output"], read(out)[0]["output_2"]) == ("mine", WANTED[0])


def test_a_table_too_large_for_excel_is_refused_before_any_call(run, provider, tmp_path):
    with pytest.raises(InputError, match="32,767"):
        run.apply([*NEW, {"input": "long " * 7000}], tmp_path / "done.xlsx")
    assert not provider.seen


def test_outputs_too_large_for_excel_go_to_another_format_unpaid(run, provider, tmp_path):
    provider.reply = lambda seen: "long " * 7000 if "Case 511" in seen.text else "short"
    with pytest.raises(InputError, match="32,767"):
        run.apply(NEW, tmp_path / "done.xlsx")
    assert run.apply(NEW, tmp_path / "done.csv").rows == len(provider.seen) == 12


def test_an_existing_file_is_replaced_only_on_request(run, provider, out):
    out.write_text("precious")
    with pytest.raises(InputError, match="--overwrite"):
        run.apply(NEW, out)
    assert (out.read_text(), provider.seen, beside(out)) == ("precious", [], {"done.csv"})
    run.apply(NEW, out, overwrite=True)
    assert outputs(out) == WANTED


def test_an_unfinished_file_that_was_edited_is_not_replaced(folder, out):
    Run(folder, budget={"calls": 5}).apply(NEW, out)
    out.write_text(out.read_text() + "my own row\n")
    with pytest.raises(InputError, match="has been changed"):
        Run(folder).apply(NEW, out)


def test_the_input_file_is_never_written_under_any_name(run, tmp_path):
    source = save(tmp_path / "new.csv", NEW)
    os.link(source, tmp_path / "twin.csv")
    with pytest.raises(InputError, match="is the input file"):
        run.apply(source, tmp_path / "twin.csv", overwrite=True)


@pytest.mark.ray
def test_many_rows_go_through_ray(run, monkeypatch, out):
    backends, on_ray = [], batch.on_ray
    monkeypatch.setattr(batch, "on_ray", lambda spec: backends.append(spec) or on_ray(spec))
    rows, seen = tickets(batch.ROWS_WORTH_RAY + 1, start=500), []
    run.apply(rows, out, on_progress=seen.append)
    assert len(backends) == 1
    assert outputs(out) == [row["reference"] for row in rows]
    assert seen[-1].rows == seen[-1].total == seen[-1].usage.calls == len(rows)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_saving_the_input_while_the_job_runs_changes_nothing(run, provider, tmp_path, out, suffix):
    rows = [row | {"notes": "padding " * 100} for row in tickets(190, start=500)]
    source = save(tmp_path / f"new{suffix}", rows)
    saved_later = save(tmp_path / f"later{suffix}", tickets(40, start=900)).read_bytes()

    async def save_in_place(seen, _):
        if seen.number == 0:
            source.write_bytes(saved_later)

    provider.intercept = save_in_place
    Run(run.result.folder, model={"max_concurrency": 2}).apply(source, out)
    assert [each["input"] for each in read(out)] == [row["input"] for row in rows]
    assert outputs(out) == [row["reference"] for row in rows]


def test_an_input_that_is_saved_while_it_is_read_costs_nothing(run, provider, out, monkeypatch):
    source, append = save(out.with_name("new.csv"), NEW), snapshot.Spool.append
    monkeypatch.setattr(
        snapshot.Spool, "append", lambda *given: (save(source, NEW[:3]), append(*given))
    )
    with pytest.raises(InputError, match="changed while it was read"):
        run.apply(source, out)
    assert not provider.seen


def test_an_output_file_that_is_saved_while_the_job_runs_is_not_replaced(run, provider, out):
    async def save_over(*_):
        out.write_text("a colleague's work")

    provider.intercept = save_over
    with pytest.raises(RunError, match="was saved while this job ran"):
        run.apply(NEW, out)
    assert out.rename(out.with_name("theirs.csv")).read_text() == "a colleague's work"
    assert run.apply(NEW, out).rows == len(provider.seen) == 12


def test_two_formats_of_one_name_keep_their_own_answers(folder, provider, out):
    Run(folder, budget={"calls": 5}).apply(NEW, out)
    assert Run(folder).apply(tickets(3, start=700), out.with_suffix(".xlsx")).usage.calls == 3
    assert Run(folder).apply(NEW, out).failed == 0
    assert len(provider.seen) == 15
    assert beside(out) == {"done.csv", "done.xlsx"}


def as_the_first_release_left_it(out):
    journal = out.with_name(f"{out.name}.midas-journal").rename(out.with_suffix(".midas-journal"))
    with answers.opened(journal) as opened:
        opened.put("owner", "", "")


def test_a_journal_without_the_format_in_its_name_serves_the_file_it_was_left_for(
    folder, provider, out
):
    Run(folder, budget={"calls": 5}).apply(NEW, out)
    as_the_first_release_left_it(out)
    Run(folder).apply(tickets(3, start=700), out.with_suffix(".xlsx"))
    assert Run(folder).apply(NEW, out).failed == 0
    assert len(provider.seen) == 15
    assert beside(out) == {"done.csv", "done.xlsx"}


def test_after_empty_replies_only_those_rows_are_asked_again(run, provider, out):
    provider.reply = lambda seen: " \n" if "Case 503" in seen.text else simulated_reply(seen)
    applied = run.apply(NEW, out)
    assert (applied.failed, applied.resumable) == (1, True)

    provider.reply, calls = simulated_reply, len(provider.seen)
    assert run.apply(NEW, out).failed == 0
    assert len(provider.seen) == calls + 1
    assert outputs(out) == WANTED


def test_rows_that_were_never_sent_do_not_get_the_error_that_stopped_the_job(folder, provider, out):
    provider.intercept = refusing(lambda seen: seen.number >= 3, 401, "the key was withdrawn")
    applied = Run(folder, model={"max_concurrency": 1}).apply(NEW, out)
    assert "withdrawn" in applied.stopped_because
    assert [each["error"] for each in read(out)[3:]] == ["not done: the job stopped early"] * 9


def test_a_killed_job_leaves_no_copy_of_the_data(folder, provider, tmp_path, out):
    async def hang_on_the_last(seen, _):
        if "Case 511" in seen.text:
            await asyncio.sleep(60)

    provider.intercept = hang_on_the_last
    source = save(tmp_path / "new.csv", [row | {"private": "not for the model"} for row in NEW])
    command = [sys.executable, "-m", "midas", "apply", folder, source, f"--out={out}"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as job:
        while len(provider.seen) < 12 and job.poll() is None:
            time.sleep(0.02)
        job.kill()
    files = [each for each in tmp_path.rglob("*") if each.is_file()]
    assert [each for each in files if b"not for the model" in each.read_bytes()] == [source]
    assert not [each for each in tmp_path.glob(".*") if each.is_dir()]


def test_a_number_copied_from_an_example_is_flagged(configure, provider, out):
    run = Run(run_won_by(configure, PERFECT.but(examples=Examples(mode="fixed", k=1))))
    shown = run.result.prompt.render("a ticket")[1]["content"].split()[1].rstrip(":")
    provider.reply = lambda seen: simulated_reply(seen) + f" {shown}" * ("Case 500" in seen.text)
    assert run.apply(NEW, out).carried_over == 1
    assert f"from an example: {shown}" in read(out)[0]["broken_rules"]
    written = run.write_many([row["input"] for row in NEW[:2]])
    assert [each.carried_over for each in written] == [(shown,), ()]
