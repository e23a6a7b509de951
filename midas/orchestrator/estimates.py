"""What calls are likely to cost, for dry runs and for sharing out a budget."""

import math
from collections.abc import Mapping
from statistics import fmean

from midas.config.models import Role
from midas.config.run import BudgetConfig, Config
from midas.errors import InputError
from midas.evaluators.judge_check import CONTROL_ROWS
from midas.models.calls import Cost, ModelFacts
from midas.orchestrator.budget import share_of
from midas.orchestrator.state import Setup
from midas.prompt.template import Examples, Prompt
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

    def __init__(self, setup: Setup, facts: Mapping[Role, ModelFacts]) -> None:
        rows = setup.splits.train + setup.splits.test
        self._setup = setup
        self._facts = facts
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

    def headroom(self, prompt: Prompt) -> Cost:
        """What the budget reserves for the longest test row while it is in flight."""
        others = self.row(prompt, judged=False).input_tokens - self._input + 400
        worst = self._longest + _BYTES_PER_TOKEN * others
        return self.call("generator", worst, self._setup.max_tokens + 400) + Cost(calls=-1)

    def test_rows(self, limits: BudgetConfig, *, judged: bool) -> int:
        """As many of the test rows as the budget's share for them buys."""
        pair = self.row(self._setup.seed, judged=judged) + self.grown_row(0, judged=judged)
        available = len(self._setup.splits.test)
        if share := share_of(pair, limits):
            # A winner with examples costs more than this pair, so part of the share stays free.
            return min(available, max(FEWEST_TEST_ROWS, int(0.6 * TEST_SHARE / share)))
        return available

    def least(self, *, judged: bool, tested: bool) -> Cost:
        """The smallest run that can find a prompt and test it."""
        tested_rows = min(FEWEST_TEST_ROWS, len(self._setup.splits.test)) * tested
        rows = self.grown_row(0, judged=judged) * (16 + 2 * tested_rows)
        check = self.judgement() * (4 * CONTROL_ROWS * judged)
        return rows + check + self.critique(3) * 2 + self.headroom(self._setup.seed)

    def whole_run(self, config: Config, *, judged: bool) -> Cost:
        """A typical run of the configured strategy, if no cap ends it."""
        splits = self._setup.splits
        train, dev = len(splits.train), len(splits.dev)
        evaluations, examples, advice = 0, 0, Cost()
        if config.strategy == "race":
            proposals = 2 * config.race.patience
            evaluations, examples = 16 * (8 + proposals) + 2 * (train + dev), 3
            advice = self.critique(3) * proposals + self.critique(8, "patterns")
        elif config.strategy == "midas":
            midas = config.midas
            evaluations = midas.iterations * (midas.candidates * min(midas.subset, train) + dev)
            advice = self.critique(midas.cases) * (midas.iterations * midas.candidates)
            advice += self.critique(10, "patterns") * (len(splits.holdout) // 10 + 1)
        elif config.strategy in ("crispo", "opro"):
            paper = config.crispo if config.strategy == "crispo" else config.opro
            proposals, examples = paper.iterations * paper.candidates, paper.shots
            evaluations = proposals * train + paper.iterations // paper.dev_every * dev
            advice = self.critique(10) * (proposals * (2 if config.strategy == "crispo" else 1))
        elif config.strategy == "zera":
            evaluations = config.zera.iterations * config.zera.rows
            advice = self.critique(5) * config.zera.iterations + self.judgement() * evaluations
        elif config.strategy == "few-shot":
            examples = config.few_shot.k
        if config.suffix:
            proposals = config.suffix.iterations * config.suffix.candidates
            evaluations += proposals * train
            advice += self.critique(10) * (2 * proposals)
        tested = len(splits.test) * config.final_test
        rows = self.grown_row(examples, judged=judged) * (evaluations + tested)
        return rows + advice + self.row(self._setup.seed, judged=judged) * tested

    def call(self, role: Role, read: float, written: float) -> Cost:
        if role not in self._facts:
            return Cost()
        return Cost.of_call(math.ceil(read), math.ceil(written), self._facts[role].price)


def refuse_small_budget(limits: BudgetConfig, least: Cost) -> None:
    needs = {"calls": least.calls, "tokens": least.tokens, "usd": least.usd or 0}
    for name, needed in needs.items():
        if (limit := getattr(limits, name)) and limit < needed:
            shown = f"{math.ceil(needed * 1e4) / 1e4:g}" if name == "usd" else str(needed)
            raise InputError(
                f"budget.{name} is {limit:g}, too small to find and test a prompt: "
                f"the minimum is {shown}"
            )
