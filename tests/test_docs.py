"""The manual's examples, run in this process against the simulated provider."""

import csv
import json
import re
import shlex
import shutil
import subprocess
from contextlib import chdir, nullcontext, redirect_stdout
from pathlib import Path

import pytest
import yaml

from midas import Config
from midas.cli.main import main
from midas.cli.parser import COMMANDS, build_parser
from midas.runtime import workers
from scripts.command_reference import reference
from tests.provider import Provider, simulated_reply

pytestmark = pytest.mark.direct

ROOT = Path(__file__).parent.parent
DOCS, SAMPLE = ROOT / "docs", Path("midas/demo/tickets.csv")
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
RUN_AFTER_THE_TUTORIAL = [
    f"{name}.md"
    for name in (
        "comparing",
        "daily-use",
        "few-labels",
        "house-rules",
        "metrics",
        "own-code",
        "providers",
        "python",
        "report",
        "verdict",
    )
]
with (ROOT / SAMPLE).open(encoding="utf-8") as file:
    SUMMARIES = {row["ticket"]: row["summary"] for row in csv.DictReader(file)}


def blocks(page):
    """The language and the code of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def reply(seen):
    """The generator files a ticket in the house style only if the request shows that style."""
    if seen.role == "scorer" and "<target>" not in seen.text:
        score = 100 * ("<output>Area:" in seen.text)
        return "\n".join(
            f"{name}: {score}" for name in re.findall("^(.+): <number>", seen.text, re.M)
        )
    if seen.role != "generator":
        return simulated_reply(seen)
    if "Urgency" not in seen.text:
        return "A customer wrote in."
    asked = seen.body["messages"][-1]["content"]
    known = (summary for ticket, summary in SUMMARIES.items() if ticket in asked)
    return next(known, "Area: Account | Urgency: low | Issue: a question from a customer")


def run_line(line):
    words = shlex.split(line, comments=True)
    if words[0] != "midas":
        subprocess.run(line, shell=True, check=True)
        return
    words, target = (words[:-2], words[-1]) if ">" in words else (words, None)
    with (
        Path(target).open("w", encoding="utf-8") if target else nullcontext() as file,
        redirect_stdout(file) if target else nullcontext(),
    ):
        assert main(words[1:]) == line.endswith("# exits with 1"), line


def run_page(name, provider):
    names, ran = {}, 0
    for language, written in blocks(DOCS / name):
        code = re.sub(r"http://127\.0\.0\.1:\d+", provider.url, written)
        ran += language in ("python", "sh")
        if language == "python":
            exec(code, names)
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                run_line(line)
    assert ran


@pytest.fixture(scope="module")
def server():
    check_models = workers.check_models

    def only_simulated(models, ray):
        assert {model.endpoint for model in models.values()} == {provider.url}
        check_models(models, ray)

    with Provider() as provider, pytest.MonkeyPatch.context() as patch:
        provider.reply = reply
        patch.setattr("signal.signal", lambda *_: None)
        for module in ("orchestrator.orchestrator", "deploy.batch"):
            patch.setattr(f"midas.{module}.check_models", only_simulated)
        yield provider


@pytest.fixture(scope="module")
def after_tutorial(server, tmp_path_factory):
    clone = tmp_path_factory.mktemp("clone")
    shutil.copytree(ROOT / SAMPLE.parent, clone / SAMPLE.parent)
    with chdir(clone):
        run_page("tutorial.md", server)
    return clone


def test_the_tutorial_ends_with_outputs_in_the_house_style(after_tutorial):
    assert '"verdict": "better"' in (after_tutorial / "runs/tickets/result.json").read_text()
    assert (after_tutorial / "done.xlsx").exists()
    assert "Urgency" in (after_tutorial / "prompt.json").read_text()


def test_the_tutorial_reviews_gates_and_compares_models(after_tutorial):
    reviewed = json.loads((after_tutorial / "runs/reviewed/result.json").read_text())
    assert reviewed["corrections"]["rows"] == 1 and reviewed["test"]["rows"] > 20
    assert (after_tutorial / "gate.xlsx").exists()
    assert "a-smaller-model" in (after_tutorial / "runs/cheaper/compare.md").read_text()


@pytest.mark.parametrize("page", RUN_AFTER_THE_TUTORIAL)
def test_examples_run_after_the_tutorial(page, server, after_tutorial, tmp_path):
    with chdir(shutil.copytree(after_tutorial, tmp_path / "clone")):
        run_page(page, server)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_config_blocks_are_valid(page):
    for settings in (yaml.safe_load(code) for language, code in blocks(page) if language == "yaml"):
        if "apiVersion" in settings:  # Kubernetes, not MIDAS
            continue
        # Most blocks show one section, and leave the table out.
        data = settings.get("data", {})
        table = {} if data.keys() & {"path", "rows", "train"} else {"rows": []}
        assert Config.parse(settings | {"data": table | data})


def test_the_command_reference_is_current():
    written = (DOCS / "commands.md").read_text(encoding="utf-8")
    assert written == reference(), "run: python -m scripts.command_reference > docs/commands.md"


@pytest.mark.parametrize("name", COMMANDS)
def test_the_example_in_each_commands_help_parses(name):
    _, handler, _, example = COMMANDS[name]
    assert build_parser().parse_args([name, *shlex.split(example)]).handler == handler
