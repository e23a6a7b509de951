"""The searches, behind one protocol. `midas.config.strategies.BUILT_IN` lists ours."""

from midas.prompt.template import Draft, Examples
from midas.strategies.search import BudgetSpent, Search, Strategy

__all__ = ["BudgetSpent", "Draft", "Examples", "Search", "Strategy"]
