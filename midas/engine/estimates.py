"""What calls are likely to cost, for dry runs and for sharing out a budget."""

import math
from collections.abc import Mapping
from statistics import fmean

from midas.config.models import Role
from midas.config.run import BudgetConfig, Config
from midas.errors import InputError
from midas.evaluators.judge_check import CONTROL_ROWS
from midas.llm.calls import Cost
from midas.llm.route import Route
from midas.prompt.template import Examples, Prompt
from midas.runtime.budget import share_of
from midas.store.state import Setup
from midas.text import estimate_tokens

FEWEST_TEST_ROWS = 10
TEST_SHARE = 0.5
"""The most of a budget that the final test is given."""
_CHAT_TOKENS = 30
_GROWN_PROMPT_TOKENS = 150
_BYTES_PER_TOKEN = 4
_RACE_DEFAULT = BudgetConfig(calls=2500)


def limits_of(config: Config) -> BudgetConfig:
    """The caps in force. The papers' strategies end by their iterations, and race by a default."""
    uncapped = not any(dict(config.budget).values())
    return _RACE_DEFAULT if uncapped and config.strategy == "race" else config.budget


class Estimator:
    """Costs from the lengths of the rows, without a tokeniser or a model."""

    def __init__(self, setup: Setup, routes: Mapping[Role, Route]) -> None:
        rows = setup.splits.train + setup.splits.test
        self._setup = setup
        self._prices = {role: route.info.price for role, route in routes.items()}
        self._input = fmean(estimate_tokens(row.input + row.context) for row in rows)
        self._longest = max(len((row.input + row.context).encode(errors="replace")) for row in rows)
        self._output = fmean(estimate_tokens(row.reference) for row in setup.splits.train)

    def row(self, prompt: Prompt, *, judged: bool) -> Cost:
        """Evaluating a prompt on one row."""
        shown = min(self._input, prompt.examples.input_tokens or math.inf) + self._output + 10
        fixed = _CHAT_TOKENS + estimate_tokens(prompt.system + prompt.template)
        written = min(2 * self._output + 20, self._setup.max_tokens)
        cost = self.call("generator", fixed + self._input + prompt.examples.k * shown, written)
        return cost + self.judgement() if judged else cost

    def grown_row(self, examples: int, *, judged: bool) -> Cost:
        """The same for the kind of prompt that a search ends with."""
        seed = self._setup.seed
        template = seed.template + "word" * _GROWN_PROMPT_TOKENS
        shown = Examples(mode="similar", k=examples) if examples else seed.examples
        return self.row(seed.but(template=template, examples=shown), judged=judged)

    def judgement(self) -> Cost:
        return self.call("scorer", 200 + self._input + 3 * self._output, 60)

    def critique(self, cases: int, role: Role = "critic") -> Cost:
        return self.call(role, 900 + cases * (self._input + 3 * self._output), 400)

    def headroom(self, prompt: Prompt, *, reasoning_room: int = 0) -> Cost:
        """What the budget reserves for the longest test row while it is in flight."""
        others = self.row(prompt, judged=False).input_tokens - self._input + 400
        worst = self._longest + _BYTES_PER_TOKEN * others
        written = self._setup.max_tokens + reasoning_room + 400
        return self.call("generator", worst, written) + Cost(calls=-1)

    def test_rows(self, limits: BudgetConfig, *, judged: bool) -> int:
        """As many of the test rows as the budget's share for them buys."""
        pair = self.row(self._setup.seed, judged=judged) + self.grown_row(0, judged=judged)
        available = len(self._setup.splits.test)
        if share := share_of(pair, limits):
            # A winner with examples costs more than this pair, so part of the share stays free.
            return min(available, max(FEWEST_TEST_ROWS, int(0.6 * TEST_SHARE / share)))
        return available

    def least(self, config: Config, *, judged: bool) -> Cost:
        """The smallest run that can find a prompt and test it."""
        evaluations, examples, advice = self._search(config, rounds=1)
        # The test's share of a budget grows with it, to about a row for four of the search's calls.
        wanted = max(FEWEST_TEST_ROWS, (evaluations + advice.calls) // 4)
        tested = min(wanted, len(self._setup.splits.test)) * config.final_test
        rows = self.grown_row(examples, judged=judged) * (evaluations + math.ceil(2.2 * tested))
        check = self.judgement() * (4 * CONTROL_ROWS * judged)
        return rows + check + advice + self.headroom(self._setup.seed)

    def whole_run(self, config: Config, *, judged: bool) -> Cost:
        """A typical run of the configured strategy, if no cap ends it."""
        splits = self._setup.splits
        evaluations, examples, advice = self._search(config)
        if config.suffix:
            proposals = config.suffix.iterations * config.suffix.candidates
            evaluations += proposals * len(splits.train)
            advice += self.critique(10) * (2 * proposals)
        tested = len(splits.test) * config.final_test
        rows = self.grown_row(examples, judged=judged) * (evaluations + tested)
        return rows + advice + self.row(self._setup.seed, judged=judged) * tested

    def _search(self, config: Config, rounds: int | None = None) -> tuple[int, int, Cost]:
        """The rows that a strategy evaluates, the examples in each, and what its advice costs."""
        splits = self._setup.splits
        train, dev = len(splits.train), len(splits.dev)
        if config.strategy == "race":
            if rounds:
                return 16, 0, self.critique(3) * 2
            proposals = 2 * config.race.patience
            advice = self.critique(3) * proposals + self.critique(8, "patterns")
            return 16 * (8 + proposals) + 2 * (train + dev), 3, advice
        if config.strategy == "midas":
            midas, rounds = config.midas, rounds or config.midas.iterations
            proposals = rounds * midas.candidates
            rules = self.critique(10, "patterns") * (len(splits.holdout) // 10 + 1)
            evaluations = (1 + proposals) * min(midas.subset, train) + (1 + rounds) * dev
            return evaluations, 0, self.critique(midas.cases) * proposals + rules
        if config.strategy in ("crispo", "opro"):
            paper = config.crispo if config.strategy == "crispo" else config.opro
            rounds = rounds or paper.iterations
            proposals, checks = rounds * paper.candidates, math.ceil(rounds / paper.dev_every)
            advice = self.critique(10) * (1 + proposals * (2 if config.strategy == "crispo" else 1))
            return (1 + proposals) * train + (1 + checks) * dev, paper.shots, advice
        if config.strategy == "zera":
            rounds = 1 + rounds if rounds else config.zera.iterations
            evaluations = rounds * config.zera.rows
            return evaluations, 0, self.critique(5) * rounds + self.judgement() * evaluations
        return 0, config.few_shot.k * (config.strategy == "few-shot"), Cost()

    def call(self, role: Role, read: float, written: float) -> Cost:
        if role not in self._prices:
            return Cost()
        return Cost.of_call(math.ceil(read), math.ceil(written), self._prices[role])


def refuse_small_budget(limits: BudgetConfig, least: Cost) -> None:
    needs = {"calls": least.calls, "tokens": least.tokens, "usd": least.usd or 0}
    for name, needed in needs.items():
        if (limit := getattr(limits, name)) and limit < needed:
            shown = f"{math.ceil(needed * 1e4) / 1e4:g}" if name == "usd" else str(needed)
            raise InputError(
                f"budget.{name} is {limit:g}, too small to find and test a prompt: "
                f"the minimum is {shown}"
            )
