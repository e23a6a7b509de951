"""Candidates that are made in code: from the counted rules, and by changing the examples."""

from collections.abc import Iterable, Iterator
from statistics import median
from typing import Literal

from midas.prompt.template import Examples, Prompt
from midas.strategies.race.field import Field
from midas.strategies.race.wording import edited, statements, with_rules
from midas.strategies.search import Search
from midas.style.grounding import contradicted
from midas.style.policy import Policy
from midas.text import estimate_tokens

_FIRST_K, _MOST_K = 3, 12
# An example teaches mostly through its output, so the start of its input may be enough.
_SHORT_INPUT, _LONG_INPUT = 40, 400
# In points of the objective.
_CLEAR_EFFECT, _WORTH_RECOMBINING = 0.6, 2.0


def stated_policy(search: Search) -> Policy:
    """The rules that prompts and the critic are given."""
    measured = search.policy.measured if search.config.race.rules else ()
    return search.policy.model_copy(update={"measured": measured})


def seed_with(search: Search, policy: Policy) -> Prompt:
    """The seed with a policy's rules, and without what it says that the references refute."""
    seed = search.seed.prompt
    if not (rules := policy.block()):
        return seed
    stale = [each for each in statements(seed.template) if contradicted(each, search.train)]
    return with_rules(edited(seed, [], stale) if stale else seed, rules)


def openers(search: Search) -> Iterator[tuple[Prompt, str]]:
    """The first candidates, with their origins."""
    seed, ruled = search.seed.prompt, seed_with(search, stated_policy(search))
    yield ruled.but(examples=Examples()), "rules"
    if search.config.race.examples:
        own = Examples(
            mode=_retrieval(search), k=_FIRST_K, input_tokens=_cut_at(search, _SHORT_INPUT)
        )
        fixed = own.model_copy(update={"mode": "fixed"})
        for prompt, examples in ((seed, own), (ruled, own), (ruled, fixed)):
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
        if examples.mode == "fitting":
            yield examples.model_copy(update={"mode": "similar"})


def _retrieval(search: Search) -> Literal["similar", "fitting"]:
    """An option's letter says nothing of another row's, so examples must not agree on one."""
    return "similar" if search.config.data.choices else "fitting"


def _cut_at(search: Search, tokens: int) -> int | None:
    """None where inputs are so short that cutting them would save little."""
    usual = median(estimate_tokens(row.input + row.context) for row in search.train)
    return tokens if usual > 1.5 * tokens else None


def recombined(field: Field, prompt: Prompt, known: Iterable[Prompt]) -> Prompt:
    """The prompt with the sentences that have helped others, and without those that have hurt."""
    effects, own = field.standings.effects, statements(prompt.template)
    others = dict.fromkeys(s for each in known for s in statements(each.template) if s not in own)
    add = [sentence for sentence in others if effects.get(sentence, 0) > _CLEAR_EFFECT]
    remove = [sentence for sentence in own[1:] if effects.get(sentence, 0) < -_CLEAR_EFFECT]
    promised = sum(effects[s] for s in add) - sum(effects[s] for s in remove)
    return edited(prompt, add, remove) if promised >= _WORTH_RECOMBINING else prompt


def with_best_examples(search: Search, field: Field) -> Prompt:
    """The workpiece with the examples that have done best, once it has clearly better wording."""
    work = field.base.prompt
    everyone = (
        search.candidates[name].prompt for name in field.standings.ranked(search.candidates)
    )
    shown = next((prompt for prompt in everyone if prompt.examples.k), None)
    if shown is None or work.examples.k:
        return work

    better = field.wording(work) - field.wording(shown) >= _WORTH_RECOMBINING
    return work.but(examples=shown.examples) if better else work
