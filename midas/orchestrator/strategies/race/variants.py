"""Candidates that are made in code: from the counted rules, and by changing the examples."""

from collections.abc import Iterator
from statistics import median

from midas.orchestrator.strategies.race.wording import with_rules
from midas.orchestrator.strategies.search import Search
from midas.prompt.template import Examples, Prompt
from midas.style.policy import Policy
from midas.text import estimate_tokens

_FIRST_K, _MOST_K = 3, 12
# An example teaches mostly through its output, so the start of its input may be enough.
_SHORT_INPUT, _LONG_INPUT = 40, 400


def stated_policy(search: Search) -> Policy:
    """The rules that prompts and the critic are given."""
    measured = search.policy.measured if search.config.race.rules else ()
    return search.policy.model_copy(update={"measured": measured})


def openers(search: Search) -> Iterator[tuple[Prompt, str]]:
    """The first candidates, with their origins."""
    seed, rules = search.seed.prompt, stated_policy(search).block()
    ruled = with_rules(seed, rules) if rules else seed
    yield ruled.but(examples=Examples()), "rules"
    if search.config.race.examples:
        similar = Examples(mode="similar", k=_FIRST_K, input_tokens=_cut_at(search, _SHORT_INPUT))
        fixed = similar.model_copy(update={"mode": "fixed"})
        for prompt, examples in ((seed, similar), (ruled, similar), (ruled, fixed)):
            yield prompt.but(examples=examples), "examples"


def neighbours(search: Search, examples: Examples) -> Iterator[Examples]:
    """The choices of examples that are one step from this one."""
    if examples.mode == "none":
        return
    more = min(2 * examples.k, _MOST_K, len(search.example_rows) - 1)
    yield examples.model_copy(update={"k": max(more, examples.k)})
    yield examples.model_copy(update={"input_tokens": _cut_at(search, _LONG_INPUT)})
    if examples.k == _FIRST_K and examples.input_tokens == _cut_at(search, _SHORT_INPUT):
        yield examples.model_copy(update={"k": 1})


def _cut_at(search: Search, tokens: int) -> int | None:
    """None where inputs are so short that cutting them would save little."""
    usual = median(estimate_tokens(row.input + row.context) for row in search.train)
    return tokens if usual > 1.5 * tokens else None
