"""Other prompt optimisers, each set up at its strongest for a budget and the critic's price.

Each module has `optimize(session, **settings)`, which reports every new incumbent to the session.
A setting that is left out is sized to the budget.
"""


def clamp(value: float, low: int, high: int) -> int:
    """The nearest whole number from `low` to `high`. Where they conflict, `high` holds."""
    return min(max(round(value), low), high)
