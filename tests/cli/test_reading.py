import json

from midas import Run
from midas.prompt.template import Examples
from tests.runs import PERFECT, refusing, run_won_by


def test_export_keeps_its_notes_out_of_the_exported_text(midas, configure):
    run_won_by(configure, PERFECT.but(examples=Examples(mode="fixed", k=2)))
    ran = midas("export run --format json")
    assert len(json.loads(ran.out)["messages"]) == 6
    assert "holds 2 of your data's rows" in ran.err


def test_report_is_written_again_in_a_folder_that_was_moved(midas, finished, tmp_path):
    moved = finished.rename(tmp_path / "moved")
    (moved / "report.html").unlink()
    assert midas("report moved").out == "moved/report.html\n"
    assert "The new prompt is better" in (moved / "report.html").read_text()


def test_an_unfinished_run_can_be_reported_exported_and_applied(midas, served, provider):
    provider.intercept = refusing(lambda seen: seen.number > 30, 401, "bad key")
    stopped = midas(f"optimize old.csv {served} --out run")
    assert (stopped.status, stopped.out) == (1, "")
    assert stopped.err.endswith("To go on: midas resume run\n")

    provider.intercept = None
    assert "has not finished" in Run("run").report().read_text()
    assert "untested" in midas("export run").err
    assert "untested" in midas("apply run new.csv --out done.csv").err


def test_check_suggests_a_command_with_the_columns_that_it_was_given(midas, finished):
    ran = midas(r"check run new.csv --reference 'Re:\n{reference}'")
    assert ran.status == 1
    assert ran.err.endswith(
        r"midas optimize new.csv --from run '--reference=Re:\n{reference}'" "\n"
    )


def test_check_passes_references_in_the_same_style(midas, finished):
    ran = midas("check run new.csv")
    assert (ran.status, ran.out.splitlines()[0]) == (0, "The run's rules still hold.")
    assert json.loads(midas("check run new.csv --json").out)["drifted"] is False


def test_export_writes_a_python_file_and_says_its_score_apart(midas, finished):
    ran, names = midas("export run --format python"), {}
    exec(ran.out, names)
    assert names["messages"](input="A ticket.") == Run("run").result.prompt.render("A ticket.")
    assert ran.err == "This prompt scored 100.0 on rouge1 in the test.\n"
