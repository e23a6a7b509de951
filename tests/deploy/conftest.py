import pytest

from midas import Run
from tests.runs import run_won_by


@pytest.fixture
def folder(configure, provider):
    """A finished run whose prompt writes the references. The provider has forgotten its calls."""
    finished = run_won_by(configure)
    provider.seen.clear()
    return finished


@pytest.fixture
def run(folder):
    return Run(folder)
