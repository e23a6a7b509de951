"""The MIDAS paper's search: learn a policy, then criticise, select on a subset, confirm on dev."""

from random import Random

from midas.agents.messages import InduceRules, Rated, Revise
from midas.orchestrator.strategies.guards import repaired
from midas.orchestrator.strategies.search import (
    DevChampion,
    Search,
    mean_score,
    together,
    worked_cases,
)
from midas.result import Candidate


async def midas(search: Search) -> str:
    settings = search.config.midas
    subset = search.train[: settings.subset]
    champion = DevChampion(search)
    policy = await _policy_block(search)
    current = search.seed
    scores = {current.id: await mean_score(search, current, subset) or 0.0}
    await champion.challenge(current)
    critiques: dict[str, str] = {}
    entered = {current.id}
    for iteration in range(settings.iterations):
        top = sorted(scores.keys() - {current.id}, key=lambda each: (-scores[each], each))
        history = tuple(
            Rated(
                template=search.candidates[each].prompt.template,
                score=scores[each],
                critique=critiques.get(each, ""),
            )
            for each in top[: settings.history]
        )
        steps = [f"midas/{iteration}/{number}" for number in range(settings.candidates)]
        rated = Rated(template=current.prompt.template, score=scores[current.id])
        proposals = await together(
            search.ask(step, _revision(search, current, rated, history, policy, step))
            for step in steps
        )
        rivals: list[Candidate] = []
        for proposal in filter(None, proposals):
            critiques[current.id] = proposal.critique
            prompt = repaired(search, proposal.template, current.prompt)
            if prompt.id not in entered:
                entered.add(prompt.id)
                rivals.append(search.enter(prompt, "critic", current, proposal.critique))
        means = await together(mean_score(search, rival, subset) for rival in rivals)
        scores |= {r.id: mean for r, mean in zip(rivals, means, strict=True) if mean is not None}
        if rivals := [rival for rival in rivals if rival.id in scores]:
            current = max(rivals, key=lambda rival: scores[rival.id])
            for loser in (rival for rival in rivals if rival is not current):
                search.drop(loser, "another of its iteration did better on the subset")
            await champion.challenge(current)
    return "its iterations were done"


async def _policy_block(search: Search) -> str:
    """The user's rules and the DataPattern agent's. The paper has no measured ones."""
    policy = search.policy.model_copy(update={"measured": ()})
    if search.holdout and (
        rules := await search.ask("rules", InduceRules(rows=search.holdout, known=policy))
    ):
        search.adopt_rules(rules.kept)
        policy = policy.model_copy(update={"learned": policy.learned + rules.kept})
    return policy.block()


def _revision(
    search: Search,
    current: Candidate,
    rated: Rated,
    history: tuple[Rated, ...],
    policy: str,
    step: str,
) -> Revise:
    cases = worked_cases(search, current, search.train)
    Random(f"{search.config.seed} {step}").shuffle(cases)
    shown = tuple(cases[: search.config.midas.cases])
    return Revise(current=rated, cases=shown, history=history, policy=policy, sample=step)
