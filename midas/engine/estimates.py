"""What calls are likely to cost, for dry runs and for sharing out a budget."""

import math
from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean

from midas.config.models import Role
from midas.config.run import BudgetConfig, Config
from midas.errors import InputError
from midas.evaluators.judge_check import CONTROL_ROWS
from midas.llm.calls import Cost
from midas.llm.route import Route
from midas.prompt.template import Examples, Prompt
from midas.rows import Row
from midas.runtime.budget import share_of
from midas.store.records import Setup
from midas.strategies.needs import Needs, Workload
from midas.text import estimate_tokens

FEWEST_DEV_ROWS, FEWEST_TEST_ROWS = 8, 10
DEV_SHARE = 0.1
"""The most of a budget that the choice among the finalists is given."""
TEST_SHARE = 0.5
"""The most of a budget that the final test is given."""
_CHAT_TOKENS = 30
_GROWN_PROMPT_TOKENS = 150
_BYTES_PER_TOKEN = 4
_UNDERCOUNT = 1.5
"""How far a tokeniser may exceed our estimate."""
_LONGEST_JUDGEMENT, _LONGEST_ADVICE = 400, 1600
_ROWS_FOR_A_REQUEST = 10
_ANY_NUMBER = 10**7
_DEFAULT_CAP = BudgetConfig(calls=2500)


def limits_of(config: Config, needs: Needs) -> BudgetConfig:
    """The caps in force. The papers' strategies end by their iterations, and race by a default."""
    uncapped = not any(dict(config.budget).values())
    return _DEFAULT_CAP if uncapped and needs.open_ended else config.budget


class Estimator:
    """Costs from the lengths of the rows, without a tokeniser or a model."""

    def __init__(self, setup: Setup, routes: Mapping[Role, Route]) -> None:
        self._dearest = routes["generator"].dearest_price(0)
        rows = setup.splits.train + setup.splits.test
        self._setup = setup
        self._prices = {role: route.info.price for role, route in routes.items()}
        self._input = fmean(estimate_tokens(_text_of(row)) for row in rows)
        self._longest = max(len(_text_of(row).encode(errors="replace")) for row in rows)
        self._output = fmean(
            estimate_tokens(row.reference) if row.references else setup.max_tokens / 8
            for row in setup.splits.train
        )

    def row(self, prompt: Prompt, *, judged: bool) -> Cost:
        """Evaluating a prompt on one row."""
        shown = min(self._input, prompt.examples.input_tokens or math.inf) + self._output + 10
        fixed = _CHAT_TOKENS + estimate_tokens(prompt.text)
        written = min(2 * self._output + 20, self._setup.max_tokens)
        cost = self.call("generator", fixed + self._input + prompt.examples.k * shown, written)
        return cost + self.judgement() if judged else cost

    def grown_row(self, examples: int, *, judged: bool) -> Cost:
        """The same for the kind of prompt that a search ends with."""
        return self.row(self._grown(examples, _GROWN_PROMPT_TOKENS), judged=judged)

    def _grown(self, examples: int, tokens: int) -> Prompt:
        start = self._setup.start
        shown = Examples(mode="similar", k=examples) if examples else start.examples
        return start.but(guidance=("word" * tokens,), examples=shown)

    def judgement(self) -> Cost:
        return self.call("scorer", 200 + self._input + 3 * self._output, 60)

    def critique(self, cases: int, role: Role = "critic") -> Cost:
        prompt = estimate_tokens(self._setup.start.text)
        return self.call(role, 900 + prompt + cases * (self._input + 3 * self._output), 400)

    def headroom(self, prompt: Prompt, *, reasoning_room: int = 0) -> Cost:
        """What the budget reserves for the longest test row while it is in flight."""
        others = self.row(prompt, judged=False).input_tokens - self._input + 400
        worst = self._longest + _BYTES_PER_TOKEN * others
        written = self._setup.max_tokens + reasoning_room + 400
        return Cost.of_call(math.ceil(worst), written, self._dearest) + Cost(calls=-1)

    def test_rows(self, limits: BudgetConfig, *, judged: bool) -> int:
        """As many of the test rows as the budget's share for them buys."""
        pair = self.row(self._setup.seed, judged=judged) + self.grown_row(0, judged=judged)
        available = len(self._setup.splits.test)
        if share := share_of(pair, limits):
            # A winner with examples costs more than this pair, so part of the share stays free.
            return min(available, max(FEWEST_TEST_ROWS, int(0.6 * TEST_SHARE / share)))
        return available

    def least(self, config: Config, needs: Needs, *, judged: bool) -> Cost:
        """The smallest run that can find a prompt and test it."""
        work, advice = needs.least, self._advice(needs.least)
        # The test's share of a budget grows with it, to about a row for four of the search's calls.
        wanted = max(FEWEST_TEST_ROWS, (work.rows + advice.calls) // 4)
        tested = min(wanted, len(self._setup.splits.test)) * config.final_test
        evaluations = work.rows + 2 * FEWEST_DEV_ROWS * bool(needs.roles) + math.ceil(2.2 * tested)
        rows = self.grown_row(work.examples, judged=judged) * evaluations
        check = self.judgement() * (4 * CONTROL_ROWS * (judged or "scorer" in needs.roles))
        return rows + check + advice + self.headroom(self._setup.seed)

    def typical(self, config: Config, needs: Needs, *, judged: bool) -> Cost:
        """A usual run of the configured strategy, if no cap ends it."""
        work, tested = self._with_suffix(config, needs.usual), self._tested(config)
        rows = self.grown_row(work.examples, judged=judged) * (work.rows + tested)
        return rows + self._advice(work) + self.row(self._setup.seed, judged=judged) * tested

    def low(self, config: Config, limits: BudgetConfig, *, judged: bool) -> Cost:
        """What even a search that finds nothing costs: the test of the user's own prompt."""
        rows = min(self._tested(config), self.test_rows(limits, judged=judged))
        read = estimate_tokens(self._setup.seed.text) + self._input
        return self.call("generator", read / 2, 1) * rows

    def high(self, config: Config, needs: Needs, limits: BudgetConfig, *, judged: bool) -> Cost:
        """The cost if every prompt and reply were as long as it may be. The caps bound it too."""
        splits, work = self._setup.splits, self._with_suffix(config, needs.usual)
        # At most, five prompts meet on dev and five are tested.
        rows = work.rows + 5 * (len(splits.dev) + self._tested(config) + len(self._setup.corrected))
        requests = {role: 2 * count for role, count in work.requests.items()}
        if needs.open_ended:
            rows = limits.calls or _ANY_NUMBER
            requests |= {
                role: rows // _ROWS_FOR_A_REQUEST for role in needs.roles if role != "patterns"
            }
        longest = self._grown(2 * work.examples, config.race.max_prompt_tokens * bool(needs.roles))
        read = _UNDERCOUNT * self.row(longest, judged=False).input_tokens
        row = self.call("generator", read, self._setup.max_tokens)
        if judged:
            row += self.call("scorer", read + 2 * self._setup.max_tokens, _LONGEST_JUDGEMENT)
        cost = row * (rows + 4 * CONTROL_ROWS * judged)
        for role, count in requests.items():
            cases = self.critique(4 * work.cases, role).input_tokens
            cost += (
                self.call(role, _UNDERCOUNT * cases + 4 * _LONGEST_ADVICE, _LONGEST_ADVICE) * count
            )
        share = min(1, (limits.tokens or math.inf) / max(1, cost.tokens))
        return Cost(
            calls=min(cost.calls, limits.calls or cost.calls, limits.tokens or cost.calls),
            input_tokens=int(cost.input_tokens * share),
            output_tokens=int(cost.output_tokens * share),
            usd=cost.usd and min(cost.usd, limits.usd or math.inf),
        )

    def _tested(self, config: Config) -> int:
        return len(self._setup.splits.test) * config.final_test

    def _with_suffix(self, config: Config, work: Workload) -> Workload:
        proposals = config.suffix.iterations * config.suffix.candidates if config.suffix else 0
        requests = work.requests.copy()
        requests["critic"] = requests.get("critic", 0) + 2 * proposals
        rows = work.rows + proposals * len(self._setup.splits.train)
        return replace(work, rows=rows, requests=requests)

    def _advice(self, work: Workload) -> Cost:
        each = (
            (self.judgement() if role == "scorer" else self.critique(work.cases, role)) * count
            for role, count in work.requests.items()
        )
        return sum(each, Cost())

    def call(self, role: Role, read: float, written: float) -> Cost:
        if role not in self._prices:
            return Cost()
        return Cost.of_call(math.ceil(read), math.ceil(written), self._prices[role])


def _text_of(row: Row) -> str:
    others = (text for text in row.variables.values() if text not in row.input)
    return "".join((row.input, row.context, *others, *(turn["content"] for turn in row.history)))


def refuse_small_budget(limits: BudgetConfig, least: Cost) -> None:
    needs = {"calls": least.calls, "tokens": least.tokens, "usd": least.usd or 0}
    for name, needed in needs.items():
        if (limit := getattr(limits, name)) and limit < needed:
            shown = f"{math.ceil(needed * 1e4) / 1e4:g}" if name == "usd" else str(needed)
            raise InputError(
                f"budget.{name} is {limit:g}, too small to find and test a prompt: "
                f"the minimum is {shown}"
            )
