"""Which of the tested prompts a run hands back. A user never gets a lower score than they had."""

from collections.abc import Sequence

from midas.result import FinalTest, Tested


def kept_prompt(test: FinalTest, objective: str, suffix_metrics: Sequence[str] = ()) -> Tested:
    seed, winner = test.prompts["seed"], test.prompts["best"]
    before = test.prompts.get("before_suffix")
    if before and any(winner.scores[n] < before.scores[n] for n in (objective, *suffix_metrics)):
        winner = before
    return seed if winner.scores[objective] < seed.scores[objective] else winner


def kept_static(test: FinalTest, objective: str, kept: Tested) -> Tested | None:
    """The prompt that can be pasted. None if the one chosen for that could not be tested."""
    if kept.prompt.is_static:
        return kept
    seed, static = test.prompts["seed"], test.prompts.get("static")
    if static and seed.prompt.is_static and static.scores[objective] < seed.scores[objective]:
        return seed
    return static
