import pytest

from midas import Config
from midas.garbage import collect_rarely
from tests.provider import Provider, tickets

pytest_plugins = ["tests.ray_plugin", "tests.direct_plugin"]
collect_rarely()


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


@pytest.fixture
def configure(provider, tmp_path):
    """Makes the config of a short run against the simulated provider."""

    def make(**settings):
        usual = {
            "data": {"rows": tickets()},
            "models": {"default": provider.model()},
            "objective": "rouge1",
            "race": {"patience": 4},
            "out": tmp_path / "run",
        }
        return Config.parse(usual | settings)

    return make
