"""Find what each learned rule is worth, since every one is paid for on every row."""

from midas.agents.messages import Edit
from midas.result import Candidate, RuleWorth
from midas.strategies.evidence import lead
from midas.strategies.race.heats import FIRST_HEAT, LONGEST_RACE, Heats
from midas.strategies.race.variants import edited
from midas.strategies.search import Search, together


async def without_idle_rules(
    search: Search, heats: Heats, leader: Candidate, tokens: float
) -> list[Candidate]:
    """Shorter prompts that are worth a race, shortest first. None if `tokens` cannot tell."""
    # Reviewers ask for what the references may not show yet.
    rules = [rule for rule in leader.draft.guidance if rule not in search.policy.feedback]
    affordable = int(min(LONGEST_RACE / 2, tokens / heats.row_tokens(leader) / (len(rules) + 1)))
    size = search.remember(f"race/pruning/{leader.id}", affordable * (affordable >= 3 * FIRST_HEAT))
    if not (rules and size):
        return []
    rows = heats.take(size)

    def without(*dropped: str) -> Candidate:
        return search.propose(edited(leader.draft, [Edit(drop=dropped)]), "pruned", leader)

    # One at a time, as a prompt without half of its rules would say little about this one.
    shorter = {rule: without(rule) for rule in rules}
    await together(search.evaluate(each, rows) for each in (leader, *shorter.values()))
    worth = {rule: lead(search, leader, each, rows) for rule, each in shorter.items()}
    for rule, each in worth.items():
        search.record_worth(RuleWorth(rule=rule, gain=each.gain, error=each.error, rows=each.rows))
        search.drop(shorter[rule], f"it served to measure a rule, which is worth {each}")
    idle = sorted((rule for rule in rules if worth[rule].gain <= 0), key=lambda r: worth[r].gain)
    # Two rules that say the same each seem idle, so dropping half of them is tried too.
    return [without(*idle), without(*idle[: (len(idle) + 1) // 2])] if idle else []
