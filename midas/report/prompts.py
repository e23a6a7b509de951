"""The prompts that the page speaks of, what it calls them, and what they cost to run."""

from typing import NamedTuple

from midas.prompt.template import Prompt
from midas.result import Result, Tested


class RunningCost(NamedTuple):
    tokens_per_row: float
    usd_per_row: float | None


class Prompts:
    """Which prompt a run hands back is read from ids: the verdict alone does not tell."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self._tested = tested = result.test.prompts if result.test else {}
        seeds = (each.prompt for each in result.candidates if each.origin == "seed")
        self.seed: Prompt | None = tested["seed"].prompt if tested else next(seeds, None)
        self.best: Prompt = tested["best"].prompt if tested else result.prompt
        """The search's choice, which the verdict is about."""
        self.kept: Prompt = result.prompt
        self.seed_is_best = self._is_seed(self.best)
        self.seed_is_kept = self._is_seed(self.kept)
        self.best_is_kept = self.best.id == self.kept.id
        self.new = self.best if self.seed_is_kept else self.kept
        """The one to hold against the seed: the kept one, or else the one that was turned down."""

    def _is_seed(self, prompt: Prompt) -> bool:
        return self.seed is not None and prompt.id == self.seed.id

    @property
    def best_name(self) -> str:
        """The search's choice is a winner only if it is handed back."""
        if not self._result.finished:
            return "Leader"
        return "Winner" if self.best_is_kept else "Search's pick"

    @property
    def names(self) -> dict[str, str]:
        """By prompt id. A prompt that has several roles is named for the first."""
        roles = {role: each.prompt for role, each in self._tested.items()}
        named = {
            "Seed": self.seed,
            self.best_name: self.best,
            "Prompt before the suffix": roles.get("before_suffix"),
            "Best static prompt": roles.get("static"),
            "Best without examples": roles.get("without_examples"),
        }
        names: dict[str, str] = {}
        for name, prompt in named.items():
            if prompt:
                names.setdefault(prompt.id, name)
        return names

    @property
    def tested(self) -> dict[str, Tested]:
        """Each tested prompt once, by its name."""
        figures = {each.prompt.id: each for each in self._tested.values()}
        return {name: figures[id] for id, name in self.names.items() if id in figures}

    def cost(self, prompt: Prompt | None) -> RunningCost | None:
        """On the test rows, or without a test on the rows of the search."""
        if prompt is None:
            return None
        if tested := self._result.tested(prompt):
            return RunningCost(tested.tokens_per_row, tested.usd_per_row)
        same = (each for each in self._result.candidates if each.prompt.id == prompt.id)
        tokens = next((each.tokens_per_row for each in same), None)
        return None if tokens is None else RunningCost(tokens, None)

    @property
    def cost_ratio(self) -> float | None:
        """The new prompt's cost over the seed's: in dollars, or without a price in tokens."""
        old, new = self.cost(self.seed), self.cost(self.new)
        if self.seed_is_best or not (old and new and old.tokens_per_row and new.tokens_per_row):
            return None
        if old.usd_per_row and new.usd_per_row:
            return new.usd_per_row / old.usd_per_row
        return new.tokens_per_row / old.tokens_per_row
