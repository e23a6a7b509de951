"""Nothing that was paid for is lost, and no run is spoilt."""

import json
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest

from midas import Config, InputError, Run, RunError
from midas.result import FORMAT
from midas.store.folder import StoredRun
from tests.provider import error, tickets
from tests.reliability.harness import (
    SLOTS,
    STEADY,
    Gate,
    command,
    failing_from,
    findings,
    resume,
    run,
    steady_reply,
    succeeds,
    survivors,
    write_project,
)

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def stop_early(provider, config, at=30):
    provider.intercept = failing_from(at, lambda: error(401, "Incorrect API key"))
    with pytest.raises(RunError):
        run(config)
    provider.intercept = None


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "sigkill"])
def test_a_stopped_command_pays_again_only_for_calls_in_flight(
    provider, undisturbed, tmp_path, stop
):
    expected, requests = undisturbed
    provider.reply, gate = steady_reply, Gate(provider, at=len(requests) * 2 // 3)
    write_project(tmp_path, provider.model(max_concurrency=SLOTS))
    with command(tmp_path, "optimize", "--config", "midas.yaml") as process:
        gate.wait()
        with pytest.raises(InputError, match="another process is writing"):
            resume(tmp_path / "run")
        started = process.children(recursive=True)
        # A terminal signals the whole group; a kill by id hits the command alone.
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        _, errors = process.communicate(timeout=60)
    assert len(started) > 5 and not survivors(started)
    if stop == signal.SIGINT:
        assert process.returncode == 130
        assert "midas resume" in errors and "Traceback" not in errors
        assert "Subject:" in (tmp_path / "run" / "prompt.txt").read_text()
    gate.at = float("inf")
    with command(tmp_path, "resume", "run") as process:
        succeeds(process)
    result = StoredRun(tmp_path / "run").result
    assert findings(result) == findings(expected)
    assert 1 <= len(provider.seen) - len(requests) <= SLOTS
    # The journal cannot tell that a request was still waiting in the gateway.
    waiting = SLOTS // 4
    assert len(provider.seen) <= result.usage.calls <= len(requests) + SLOTS + waiting


@pytest.mark.direct
@pytest.mark.parametrize("strategy", ["race", "crispo", "opro", "zera"])
def test_every_strategy_goes_on_without_repeating_an_answered_call(provider, configure, strategy):
    short = {name: {"iterations": 5} for name in ("crispo", "opro", "zera")}
    config = configure(strategy=strategy, **short)
    stop_early(provider, config, at=25)
    before = {each.id for each in StoredRun(config.out).result.candidates}
    result = resume(config.out)
    assert result.test and before <= {each.id for each in result.candidates}
    with closing(sqlite3.connect(config.out / "journal.sqlite")) as journal:
        answered = journal.execute("SELECT request FROM calls WHERE completion NOT NULL").fetchall()
    assert len(answered) == len(set(answered))


@pytest.fixture(params=["tmpfs", "file-size limit"])
def disk(request, tmp_path):
    """Two functions: one takes the room to write in the run's folder, and one gives it back."""
    if request.param == "file-size limit":
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)

        def give_back():
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)

        yield lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, usual[1])), give_back
        give_back()
        return
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", tmp_path]
    if os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")

    def fill():
        with suppress(OSError):
            (tmp_path / "filler").write_bytes(bytes(16 * 2**20))

    yield fill, (tmp_path / "filler").unlink
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_stops_the_run_and_loses_nothing(provider, undisturbed, disk, steady):
    (fill, make_room), (expected, requests) = disk, undisturbed

    async def fill_in_mid_run(seen, _):
        if seen.number == 40:
            fill()

    provider.intercept, config = fill_in_mid_run, steady()
    with pytest.raises(RunError, match="free space"):
        run(config)
    make_room()
    assert findings(resume(config.out)) == findings(expected)
    assert len(provider.seen) <= len(requests) + SLOTS


def test_a_finished_run_is_never_overwritten(provider, configure):
    config = configure(budget={"calls": 300})
    first = run(config)
    files, calls = contents(config.out), len(provider.seen)
    with pytest.raises(InputError, match="holds a finished run"):
        run(config)
    with pytest.raises(InputError, match="give a cap above that"):
        resume(config.out, budget={"calls": calls})
    assert resume(config.out).summary == first.summary
    assert contents(config.out) == files
    with pytest.raises(InputError, match="price"):
        resume(config.out, budget={"usd": 5})
    assert resume(config.out).summary == first.summary
    assert len(provider.seen) == calls
    assert resume(config.out, budget={"calls": 600}).usage.calls == len(provider.seen) > calls
    assert (config.out / "result-1.json").read_bytes() == files["result.json"]


def test_a_folder_of_other_files_is_left_alone(configure, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="is not a run"):
        run(configure(out=tmp_path))
    assert contents(tmp_path) == {"notes.txt": b"mine"}


def test_changed_settings_are_refused_by_name(provider, configure):
    stop_early(provider, configure(**STEADY))
    changes = {
        "seed": {"seed": 1},
        "midas.iterations": {"midas": {"iterations": 3}},
        "models.generator.model": {"models": {"default": provider.model("openai/other")}},
    }
    for name, change in changes.items():
        with pytest.raises(InputError, match=f"'{name}' has changed"):
            run(configure(**STEADY | change))
    assert run(configure(models={"default": provider.model(max_concurrency=2)}, **STEADY)).test


def test_changed_data_is_refused_by_name(provider, tmp_path):
    write_project(tmp_path, provider.model())
    stop_early(provider, Config.load(tmp_path / "midas.yaml"))
    table = tmp_path / "tickets.csv"
    table.write_text(table.read_text().replace("Case 7:", "Case 700:"))
    with pytest.raises(InputError, match=r"tickets\.csv has changed"):
        resume(tmp_path / "run")


def test_a_moved_run_goes_on_without_its_data(provider, tmp_path):
    write_project(tmp_path, provider.model())
    stop_early(provider, Config.load(tmp_path / "midas.yaml"))
    (tmp_path / "tickets.csv").unlink()
    assert resume((tmp_path / "run").rename(tmp_path / "moved")).test.verdict == "better"


@pytest.mark.parametrize("marked", ["result.json", "journal.sqlite"])
def test_a_newer_format_is_refused(tmp_path, marked):
    folder = shutil.copytree(FORMAT_1, tmp_path / "run")
    if marked == "result.json":
        (folder / marked).write_text(json.dumps({"format": FORMAT + 1}))
    else:
        with closing(sqlite3.connect(folder / marked)) as journal:
            journal.execute(f"PRAGMA user_version = {FORMAT + 1}")
    with pytest.raises(InputError, match=rf"format {FORMAT + 1}, newer .* upgrade"):
        resume(folder)


def test_a_run_of_format_1_opens_whole_and_goes_on(provider, tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "run")
    written = json.loads((folder / "result.json").read_text())
    stored = Run(folder, model=provider.model())
    assert written["format"] == 1 and stored.result.test.verdict == "better"
    assert stored.result.test.best == written["test"]["best"]
    assert stored.result.prompt.template == written["prompt"]["template"]
    assert stored.result.usage.calls == written["usage"]["calls"]
    assert stored.policy.measured and "Subject:" in stored.report().read_text()
    assert stored.write(tickets(1, start=500)[0]["input"]).startswith("Subject:")
    settings = StoredRun(folder).settings | {"models": {"default": provider.model()}}
    settings["data"]["rows"] = tickets(40)
    assert resume(folder, config=Config.parse(settings), budget={"calls": 400}).test
