"""Hard caps on calls, tokens and dollars."""

import asyncio
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

from midas.config.run import BudgetConfig
from midas.llm.calls import Cost

Amounts = tuple[int, int, float]
"""Calls, tokens and dollars, as plain numbers because every call adds them up several times."""

_NOTHING: Amounts = (0, 0, 0)


def share_of(cost: Cost, limits: BudgetConfig) -> float:
    """How much of the tightest cap this cost takes; above 1 it does not fit."""
    amounts = ((cost.calls, limits.calls), (cost.tokens, limits.tokens), (cost.usd, limits.usd))
    return max(((amount or 0) / limit for amount, limit in amounts if limit), default=0.0)


@dataclass(eq=False)
class Receipt:
    """A call's reservation. `margin` is held besides, where the worst case is in doubt."""

    worst: Cost
    margin: Cost | None = None


class Budget:
    """A call may leave only if the caps hold when it and all in flight cost their worst."""

    def __init__(self, limits: BudgetConfig, spent: Cost) -> None:
        self._caps = [limit or math.inf for limit in (limits.calls, limits.tokens, limits.usd)]
        self._spent = _amounts(spent)
        self._in_flight: dict[Receipt, Amounts] = {}
        self._reserved = _NOTHING
        self._settled = asyncio.Event()
        self.held_back = Cost()
        """What only the final test may spend."""

    async def reserve(self, quote: Callable[[], Receipt], *, final: bool) -> Receipt | None:
        """A receipt for the call, or None if it cannot fit however the others turn out.

        The call is quoted anew after each wait, since the answers meanwhile may show it to be
        dearer. One that fits only without its margin goes alone.
        """
        while True:
            receipt = quote()
            needed = _sum(self._spent, _amounts(receipt.worst))
            if not final:
                needed = _sum(needed, _amounts(self.held_back))
            if not self._fits(needed):
                return None
            margin = _amounts(receipt.margin) if receipt.margin else _NOTHING
            if not self._in_flight or self._fits(_sum(_sum(needed, margin), self._reserved)):
                self._in_flight[receipt] = held = _sum(_amounts(receipt.worst), margin)
                self._reserved = _sum(self._reserved, held)
                return receipt
            self._settled.clear()
            await self._settled.wait()

    def settle(self, receipt: Receipt, cost: Cost) -> None:
        """Replace a reservation with what the call really cost."""
        calls, tokens, usd = self._in_flight.pop(receipt)
        # Starting afresh keeps rounding errors in dollars from piling up.
        self._reserved = (
            _sum(self._reserved, (-calls, -tokens, -usd)) if self._in_flight else _NOTHING
        )
        self._spent = _sum(self._spent, _amounts(cost))
        self._settled.set()

    def _fits(self, amounts: Amounts) -> bool:
        return all(map(operator.le, amounts, self._caps))


def _amounts(cost: Cost) -> Amounts:
    return cost.calls, cost.tokens, cost.usd or 0


def _sum(first: Amounts, second: Amounts) -> Amounts:
    return first[0] + second[0], first[1] + second[1], first[2] + second[2]
