"""Drafts that code makes: from the counted rules, by changing the form, and by an edit."""

from collections.abc import Iterator, Sequence
from statistics import median

from midas.agents.messages import Edit
from midas.prompt.rendering import split_instruction, with_system_text
from midas.prompt.template import Draft, Examples
from midas.prompt.wording import from_text, joined, without_statement
from midas.strategies.search import Search
from midas.style.policy import Policy
from midas.text import estimate_tokens

_FIRST_K = 3
# An example teaches mostly through its output, so the start of its input may be enough.
_SHORT_INPUT, _LONG_INPUT = 40, 400


def stated_policy(search: Search) -> Policy:
    """The rules that prompts are given before a model has read the data."""
    return search.policy if search.config.race.rules else search.policy.but(measured=(), learned=())


def openers(search: Search) -> list[tuple[Draft, str]]:
    """The first drafts with their origins. Those that usually win come first."""
    start = search.start.draft
    ruled = start.but(guidance=stated_policy(search).guidance())
    drafts = [(ruled, "rules"), (start, "seed")]
    if examples := first_examples(search):
        shown = [(ruled, examples), (start, examples), (ruled, examples.but(mode="fixed"))]
        drafts[:0] = [(draft.but(examples=each), "examples") for draft, each in shown]
    return drafts


def as_system_message(search: Search, draft: Draft) -> Draft:
    """A prompt of one message, with its instruction and rules moved to a system message."""
    instruction, frame = split_instruction(draft.wording, search.start.prompt.variables)
    # Examples already move it there.
    if not instruction or draft.examples.k or len(from_text(draft.wording)) > 1:
        return draft
    messages = with_system_text([{"role": "user", "content": frame}], instruction)
    return draft.but(wording=joined(messages))


def first_examples(search: Search) -> Examples | None:
    if not (search.config.race.examples and search.train[0].references):
        return None
    # An option's letter says nothing of another row's, so examples must not agree on one.
    mode = "similar" if search.config.data.choices else "fitting"
    return Examples(mode=mode, k=_FIRST_K, input_tokens=_cut_at(search, _SHORT_INPUT))


def other_examples(search: Search, examples: Examples) -> Iterator[Examples]:
    """The choices of examples that are one step from this one."""
    if not (first := first_examples(search)):
        return
    if not examples.k:
        yield first
        return
    yield examples.but(k=max(examples.k, min(2 * examples.k, len(search.example_rows) - 1)))
    yield examples.but(input_tokens=_cut_at(search, _LONG_INPUT))


def _cut_at(search: Search, tokens: int) -> int | None:
    """None where inputs are so short that cutting them would save little."""
    usual = median(estimate_tokens(row.input + row.context) for row in search.train)
    return tokens if usual > 1.5 * tokens else None


def edited(draft: Draft, edits: Sequence[Edit]) -> Draft:
    """A rule that replaces another takes its place in the list."""
    rules, wording = list(draft.guidance), draft.wording
    for edit in edits:
        at = next((at for at, rule in enumerate(rules) if rule in edit.drop), len(rules))
        rules = [*rules[:at], *edit.add, *(rule for rule in rules[at:] if rule not in edit.drop)]
        for sentence in edit.drop:
            wording = (
                wording if sentence in draft.guidance else without_statement(wording, sentence)
            )
    return draft.but(wording=wording, guidance=tuple(dict.fromkeys(rules)))


def added_tokens(draft: Draft) -> int:
    return estimate_tokens("\n".join(draft.guidance))
