"""The MIDAS paper's search: learn a policy, then criticise, select on a subset, confirm on dev."""

from dataclasses import dataclass, field
from random import Random

from midas.agents.messages import InduceRules, Rated, Revise
from midas.config.run import Config
from midas.result import Candidate
from midas.rows import Splits
from midas.strategies.guards import rewritten
from midas.strategies.needs import Needs, Workload, declares
from midas.strategies.search import (
    ITERATIONS_DONE,
    SEED_FAILED,
    BestOnDev,
    Search,
    mean_score,
    together,
    worked_cases,
)


def _needs(config: Config, splits: Splits) -> Needs:
    settings = config.midas

    def workload(rounds: int) -> Workload:
        proposals, subset = rounds * settings.candidates, min(settings.subset, len(splits.train))
        return Workload(
            rows=(1 + proposals) * subset + (1 + rounds) * len(splits.dev),
            requests={"critic": proposals, "patterns": len(splits.holdout) // 10 + 1},
            cases=settings.cases,
        )

    return Needs(("critic", "patterns"), workload(1), workload(settings.iterations))


@declares(_needs)
async def midas(search: Search) -> str:
    history, best_on_dev, current = _History(search), BestOnDev(search), search.start
    if not await history.best_of([current]):
        return SEED_FAILED
    await best_on_dev.challenge(current)
    policy = await _policy_block(search)
    for iteration in range(search.config.midas.iterations):
        rivals = await history.successors(current, policy, iteration)
        if winner := await history.best_of(rivals):
            current = winner
            await best_on_dev.challenge(winner)
    return ITERATIONS_DONE


async def _policy_block(search: Search) -> str:
    """The user's rules and the DataPattern agent's. The paper has no measured ones."""
    policy = search.policy.model_copy(update={"measured": ()})
    if any(row.references for row in search.holdout) and (
        rules := await search.ask(
            "rules", InduceRules(rows=search.holdout, known=policy, sample="rules")
        )
    ):
        search.adopt_rules(rules.kept)
        policy = policy.model_copy(update={"learned": policy.learned + rules.kept})
    return policy.block()


@dataclass
class _History:
    """The prompts so far, with their scores on the subset and their critiques."""

    search: Search
    _scores: dict[str, float] = field(default_factory=dict)
    _critiques: dict[str, str] = field(default_factory=dict)

    async def best_of(self, rivals: list[Candidate]) -> Candidate | None:
        search = self.search
        subset = search.train[: search.config.midas.subset]
        means = await together(mean_score(search, rival, subset) for rival in rivals)
        scored = {r.id: mean for r, mean in zip(rivals, means, strict=True) if mean is not None}
        self._scores |= scored
        ranked = [search.candidates[each] for each in _best_first(scored)]
        for loser in ranked[1:]:
            figures = f"{scored[loser.id]:.3g} against {scored[ranked[0].id]:.3g}"
            search.drop(loser, f"behind another of its iteration: {figures} on {len(subset)} rows")
        return ranked[0] if ranked else None

    async def successors(self, current: Candidate, policy: str, iteration: int) -> list[Candidate]:
        """The critic's new prompts. One that was scored before is left out."""
        search = self.search
        steps = [f"midas/{iteration}/{n}" for n in range(search.config.midas.candidates)]
        proposals = await together(
            search.ask(step, self._revision(current, policy, step)) for step in steps
        )
        rivals: dict[str, Candidate] = {}
        for step, proposal in zip(steps, proposals, strict=True):
            if proposal is None:
                continue
            if proposal.critique:
                self._critiques[current.id] = proposal.critique
            draft = rewritten(current, proposal.template)
            rival = search.propose(draft, "critic", current, proposal.critique, [step])
            if rival.id not in self._scores:
                rivals[rival.id] = rival
        return list(rivals.values())

    def _revision(self, current: Candidate, policy: str, step: str) -> Revise:
        search, settings = self.search, self.search.config.midas
        cases = worked_cases(search, current, search.train)
        Random(f"{search.config.seed} {step}").shuffle(cases)
        others = [each for each in _best_first(self._scores) if each != current.id]
        return Revise(
            current=self._rated(current.id),
            cases=tuple(cases[: settings.cases]),
            history=tuple(map(self._rated, others[: settings.history])),
            policy=policy,
            sample=step,
        )

    def _rated(self, name: str) -> Rated:
        return Rated(
            template=self.search.candidates[name].draft.wording,
            score=self._scores[name],
            critique=self._critiques.get(name, ""),
        )


def _best_first(scores: dict[str, float]) -> list[str]:
    return sorted(scores, key=lambda name: -scores[name])
