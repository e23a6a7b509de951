"""The first model-written prompt, from one reading of as many rows as the budget allows."""

from contextlib import suppress

from midas.agents.messages import InduceRules
from midas.prompt.template import Draft, Examples
from midas.prompt.wording import without_variables
from midas.strategies.guards import Guard
from midas.strategies.race import digest
from midas.strategies.race.variants import added_tokens, stated_policy
from midas.strategies.search import BudgetSpent, Search

STEP = "race/reading"
_FEWEST_TOKENS, _MOST_TOKENS = 600, 24_000


async def read_data(search: Search, guard: Guard, tokens: float) -> Draft | None:
    """`tokens` is what the request and its reply may take together."""
    settings, known = search.config.race, stated_policy(search)
    if not (settings.rules and search.train[0].references):
        return None
    # The races begin with the train rows, so those are read last.
    train = set(search.train)
    rows = [*digest.varied([r for r in search.example_rows if r not in train]), *search.train]
    start = search.start.draft.but(guidance=known.guidance(), examples=Examples())
    if not search.users_words:
        # Our default instruction is a guess, which must not stand against what the data shows.
        guess = without_variables(start.wording, search.start.prompt.variables)
        start = start.but(wording=start.wording.replace(guess, "Follow the rules below."))
    request = InduceRules(
        rows=tuple(rows[:1000]),
        known=known,
        prompt=start.wording,
        tokens=int(min(max(tokens * 0.7, _FEWEST_TOKENS), _MOST_TOKENS)),
        # With a word at two tokens, a third of the room stays free for edits.
        words=max(40, (settings.max_prompt_tokens - added_tokens(start)) // 3),
        by_label=digest.are_labels(rows),
        setting=digest.setting(search),
        counts=digest.reference_counts(rows),
        sample=STEP,
    )
    learned = None
    # A budget too small for this request may still buy many rows.
    with suppress(BudgetSpent):
        learned = await search.ask(STEP, request)
    allowed = f"{search.start.prompt.text}\n{known.block()}"
    draft = start
    for rule in learned.kept if learned else ():
        sound = guard.sound_part(rule, allowed, request.rows)
        longer = draft.but(guidance=(*draft.guidance, sound))
        if sound and added_tokens(longer) <= settings.max_prompt_tokens:
            draft = longer
    search.adopt_rules(draft.guidance[len(start.guidance) :])
    return draft if draft != start else None
