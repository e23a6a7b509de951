"""Hard caps on calls, tokens and dollars."""

import asyncio

from midas.config.run import BudgetConfig
from midas.llm.calls import Cost


def share_of(cost: Cost, limits: BudgetConfig) -> float:
    """How much of the tightest cap this cost takes; above 1 it does not fit."""
    amounts = ((cost.calls, limits.calls), (cost.tokens, limits.tokens), (cost.usd, limits.usd))
    return max(((amount or 0) / limit for amount, limit in amounts if limit), default=0.0)


class Budget:
    """A call may leave only if the caps hold when it and all in flight cost their worst."""

    def __init__(self, limits: BudgetConfig, spent: Cost) -> None:
        self._limits = limits
        self._spent = spent
        self._in_flight: dict[object, Cost] = {}
        self._reserved = Cost()
        self._settled = asyncio.Event()
        self.held_back = Cost()
        """What only the final test may spend."""

    async def reserve(self, worst: Cost, *, final: bool) -> object | None:
        """A receipt for the call, or None if it cannot fit however the others turn out."""
        while True:
            needed = self._spent + worst if final else self._spent + worst + self.held_back
            if share_of(needed, self._limits) > 1:
                return None
            if share_of(needed + self._reserved, self._limits) <= 1:
                receipt = object()
                self._in_flight[receipt] = priced = _priced(worst)
                self._reserved += priced
                return receipt
            self._settled.clear()
            await self._settled.wait()

    def settle(self, receipt: object, cost: Cost) -> None:
        """Replace a reservation with what the call really cost."""
        released = self._in_flight.pop(receipt)
        # Starting afresh keeps rounding errors in dollars from piling up.
        self._reserved = self._reserved + released * -1 if self._in_flight else Cost()
        self._spent += cost
        self._settled.set()


def _priced(cost: Cost) -> Cost:
    return cost if cost.usd is not None else cost.model_copy(update={"usd": 0.0})
