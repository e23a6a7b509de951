"""Only tests marked `ray` use Ray. Any other job that asks for it runs in the test's process."""

from contextlib import contextmanager, nullcontext
from unittest.mock import patch

import pytest

from midas.runtime.backends import in_process


async def _start_nothing(*_):
    return in_process


@contextmanager
def without_ray():
    with (
        patch("midas.runtime.placement.on_ray", in_process),
        patch("midas.runtime.backends._start_ray", _start_nothing),
    ):
        yield


def pytest_configure(config):
    config.addinivalue_line("markers", "ray: the test's jobs run on a real Ray")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A hook rather than a fixture, so that it also covers fixtures of a wider scope."""
    with nullcontext() if item.get_closest_marker("ray") else without_ray():
        return (yield)
