"""The search strategies. Each takes a `Search`, crowns its winner, and says why it stopped."""

from collections.abc import Awaitable, Callable

from midas.config.strategies import StrategyName
from midas.strategies import baselines, crispo, midas, zera
from midas.strategies.race import track
from midas.strategies.search import Search

STRATEGIES: dict[StrategyName, Callable[[Search], Awaitable[str]]] = {
    "race": track.race,
    "midas": midas.midas,
    "crispo": crispo.crispo,
    "opro": crispo.opro,
    "zera": zera.zera,
    "zero-shot": baselines.zero_shot,
    "few-shot": baselines.few_shot,
}
