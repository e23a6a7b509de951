"""What a strategy says of itself: the models that it calls, and how much work it does."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from midas.config.models import Role
from midas.config.run import Config
from midas.config.strategies import BUILT_IN
from midas.errors import InputError
from midas.evaluators.metrics.custom import import_function
from midas.rows import Splits
from midas.strategies.search import Strategy

StrategyT = TypeVar("StrategyT", bound=Strategy)


@dataclass(frozen=True)
class Workload:
    """An amount of searching, for estimates."""

    rows: int = 0
    """Evaluations of a prompt on a row."""
    examples: int = 0
    """In each of those prompts."""
    requests: dict[Role, int] = field(default_factory=dict)
    cases: int = 5
    """The rows that each request shows."""


@dataclass(frozen=True)
class Needs:
    roles: tuple[Role, ...] = ("critic", "patterns")
    """The agents that it asks, beside those that evaluating takes."""
    least: Workload = Workload()
    usual: Workload = Workload()
    open_ended: bool = False
    """Whether it may go on for as long as its budget lasts. It then gets one by default."""


def declares(needs: Callable[[Config, Splits], Needs]) -> Callable[[StrategyT], StrategyT]:
    def mark(strategy: StrategyT) -> StrategyT:
        strategy.needs = needs  # type: ignore[attr-defined]
        return strategy

    return mark


def strategy_of(config: Config) -> Strategy:
    given = config.strategy
    strategy = (
        import_function(BUILT_IN.get(given, given), "strategy") if isinstance(given, str) else given
    )
    try:
        inspect.signature(strategy).bind("search")
    except (TypeError, ValueError) as error:
        raise InputError(f"the strategy cannot be called ({error}); give it `search`") from None
    return strategy


def needs_of(config: Config, splits: Splits) -> Needs:
    """A strategy that declares nothing may ask the critic and the DataPattern agent."""
    declared = getattr(strategy_of(config), "needs", None)
    return declared(config, splits) if declared else Needs(open_ended=True)
