"""The search strategies. Each takes a `Search`, crowns its winner, and says why it stopped."""

from collections.abc import Awaitable, Callable

from midas.config.strategies import StrategyName
from midas.orchestrator.strategies.baselines import few_shot, zero_shot
from midas.orchestrator.strategies.crispo import crispo, opro
from midas.orchestrator.strategies.midas import midas
from midas.orchestrator.strategies.race.race import race
from midas.orchestrator.strategies.search import Search
from midas.orchestrator.strategies.zera import zera

STRATEGIES: dict[StrategyName, Callable[[Search], Awaitable[str]]] = {
    "race": race,
    "midas": midas,
    "crispo": crispo,
    "opro": opro,
    "zera": zera,
    "zero-shot": zero_shot,
    "few-shot": few_shot,
}
