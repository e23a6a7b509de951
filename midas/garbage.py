"""The garbage collector's setting, for processes that are ours."""

import gc


def collect_rarely() -> None:
    """We make many objects and little garbage. Python's usual 700 wastes a tenth of the time."""
    gc.set_threshold(50_000)
