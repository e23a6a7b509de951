import shlex
from dataclasses import dataclass

import pytest

from midas.cli.main import main
from tests.provider import tickets
from tests.runs import run_won_by, save


@dataclass
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture
def midas(capsys, monkeypatch, tmp_path):
    """Runs a command line in a scratch folder, in this process and without Ray."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    save(tmp_path / "old.csv", tickets())
    save(tmp_path / "new.csv", tickets(12, start=500))

    def run(line):
        capsys.readouterr()
        try:
            status = main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
        return Ran(status, *capsys.readouterr())

    return run


@pytest.fixture
def finished(configure):
    """A finished run in the folder `run`."""
    return run_won_by(configure)


@pytest.fixture
def served(provider):
    """The flags of a cheap run against the simulated provider."""
    return f"--model openai/simulated --api-base {provider.url}/v1 --objective rouge1"
