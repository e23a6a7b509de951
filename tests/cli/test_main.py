import asyncio
import signal
import subprocess
import sys
import threading

import pytest

from midas.cli.parser import COMMANDS
from tests.provider import tickets
from tests.runs import read, save

MISTAKES = {
    "optimise old.csv": "invalid choice",
    "optimize": "name a data file",
    "optimize gone.csv": "cannot read gone.csv",
    "optimize old.csv --input inptu": "did you mean 'input'",
    "optimize old.csv --strategy rase": "did you mean 'race'",
    "optimize old.csv --objective rouge": "unknown metric",
    "optimize old.csv --calls -1": "budget.calls",
    "optimize old.csv --api-base localhost": "give a URL",
    "optimize old.csv --out new.csv": "is not a run",
    "optimize old.csv --policy gone.md": "cannot read the policy",
    "optimize old.csv --from gone": "holds no run",
    "optimize --from run": "name a data file",
    "optimize --config gone.yaml": "cannot read the config",
    "optimize --config old.csv": "not valid YAML",
    "resume gone": "holds no run",
    "suffix run --metric rouge": "unknown metric",
    "compare old.csv --seeds 0": "needs a strategy, a seed",
    "compare old.csv --strategies race,rase": "did you mean 'race'",
    "apply run new.csv": "--out",
    "apply run new.csv --out done.pdf": "in that format",
    "apply run new.csv --out gone/done.csv": "no folder",
    "apply run new.csv --out new.csv": "is the input file",
    "apply run new.csv --out done.csv --input body": "no column 'body'",
    "apply run new.csv --out done.csv --usd 1": "price",
    "apply run new.csv --out done.csv --api-key-env UNSET_KEY": "UNSET_KEY",
    "apply run new.csv --out done.csv --encoding klingon": "klingon",
    "apply new.csv run --out done.csv": "holds no run",
    "evaluate run new.csv --by desk": "no column 'desk'",
    "evaluate run new.csv --fail-under nan": "--fail-under",
    "export run --format xml": "invalid choice",
    "report .": "holds no run",
    "check run gone.csv": "cannot read gone.csv",
    "policy old.csv --reference title": "no column 'title'",
    "score old.csv --prediction output": "no column 'output'",
    "score old.csv --prediction input --metric judge": "midas evaluate",
    "score old.csv --prediction input --metric gone:score": "gone",
    "init old.csv --out new.csv": "give another --out",
    "init old.csv --input '\x1b[2J'": "no column",
}
HEAVY = {"ray", "litellm", "torch", "pandas", "rich", "tenacity", "structlog"}


def test_a_mistake_is_one_line_with_status_2_and_leaves_nothing(
    midas, finished, provider, tmp_path
):
    calls, files = len(provider.seen), set(tmp_path.iterdir())
    for line, expected in MISTAKES.items():
        ran = midas(line)
        assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1), (line, ran)
        assert expected in ran.err, line
        assert "\x1b" not in ran.err
        assert (len(provider.seen), set(tmp_path.iterdir())) == (calls, files), line


def test_help_lists_every_command_and_each_has_an_example(midas):
    overview = midas("")
    for name in COMMANDS:
        assert name in overview.out
        assert f"example:\n  midas {name} " in midas(f"{name} --help").out
    assert midas("--version").out.startswith("midas 0.")


@pytest.mark.parametrize(
    ("line", "also_unused"),
    [
        ("--help", {"pydantic", "asyncio"}),
        ("init old.csv", {"numpy", "asyncio"}),
        ("policy old.csv", {"numpy"}),
        ("score old.csv --prediction input", set()),
        ("export run", {"jinja2"}),
        ("check run new.csv", {"jinja2"}),
    ],
)
def test_commands_without_a_model_import_only_what_they_use(midas, finished, line, also_unused):
    command = [sys.executable, "-X", "importtime", "-m", "midas", *line.split()]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {each.rpartition("|")[2].strip() for each in listing.splitlines()}
    assert "argparse" in imported
    assert not imported & (HEAVY | also_unused)


def test_a_schedulers_stop_gives_130_and_the_same_command_goes_on(midas, finished, provider):
    rest_answered = threading.Event()

    async def hang_on_the_last(seen, _):
        if "Case 511" in seen.text:
            rest_answered.set()
            await asyncio.sleep(60)

    provider.intercept = hang_on_the_last
    provider.seen.clear()
    line = "apply run new.csv --out done.csv --max-concurrency 1"
    as_a_background_job = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]
    command = [*as_a_background_job, sys.executable, "-m", "midas", *line.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert rest_answered.wait(90)
        process.send_signal(signal.SIGTERM)
        said = process.communicate()[1]
    assert process.returncode == 130
    assert said.splitlines()[-1].startswith("midas: interrupted. The same command goes on")
    assert "Traceback" not in said

    provider.intercept = None
    assert midas(line).status == 0
    assert len(provider.seen) == 13


def test_a_line_break_can_be_written_in_a_template_flag(midas, finished, provider, tmp_path):
    save(tmp_path / "two.csv", [{"a": "first", "b": tickets(1, 500)[0]["input"]}])
    midas(r"apply run two.csv --input '{a}\n{b}' --out done.csv")
    assert "first\nCase 500" in provider.seen[-1].text
    assert read(tmp_path / "done.csv")[0]["output"].startswith("Subject:")
