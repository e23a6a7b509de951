"""What every stage works with."""

from dataclasses import dataclass

from midas.config.run import BudgetConfig, Config
from midas.engine.engine import Engine
from midas.engine.meter import Meter
from midas.runtime.workers import Workers
from midas.store.records import Setup
from midas.strategies.needs import Needs


@dataclass(frozen=True)
class Context:
    config: Config
    setup: Setup
    needs: Needs
    limits: BudgetConfig
    metrics: tuple[str, ...]
    """The names of those that the test reports."""
    workers: Workers
    engine: Engine
    meter: Meter
