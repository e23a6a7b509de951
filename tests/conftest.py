import gc

import pytest

from midas import Config
from tests.provider import Provider, tickets

pytest_plugins = ["tests.ray_plugin", "tests.direct_plugin"]
# As in the command. With litellm and PyTorch loaded, a full collection takes most of a second.
gc.set_threshold(50_000)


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
