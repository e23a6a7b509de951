"""CriSPO, and OPRO, which is CriSPO without critiques, reasoning or a movable input."""

from collections.abc import Sequence
from statistics import fmean

from midas.config.strategies import CrispoConfig
from midas.prompt.template import Prompt, without_placeholders
from midas.result import Candidate
from midas.strategies.baselines import with_similar_examples
from midas.strategies.guards import repaired
from midas.strategies.search import ITERATIONS_DONE, SEED_FAILED, BestOnDev, Search
from midas.strategies.trajectory import Trajectory


async def crispo(search: Search) -> str:
    return await _optimise(search, search.config.crispo, "crispo")


async def opro(search: Search) -> str:
    switched_off = {"critique": False, "reasoning": False, "flexible_template": False}
    return await _optimise(search, CrispoConfig(**dict(search.config.opro) | switched_off), "opro")


async def _optimise(search: Search, settings: CrispoConfig, name: str) -> str:
    start = with_similar_examples(search, settings.shots) if settings.shots else search.seed.prompt
    flexible = settings.flexible_template
    first = start.template if flexible else without_placeholders(start.template)

    def build(text: str) -> Prompt:
        if text == first:
            return start
        return repaired(search, text if flexible else without_placeholders(text), start)

    def train_means(candidates: Sequence[Candidate]) -> list[float]:
        train = {row.id for row in search.train}
        return [
            fmean(
                search.objective.of(o) for row, o in search.outcomes(each).items() if row in train
            )
            for each in candidates
        ]

    placeholders = placeholders_for(search, start) if flexible else ()
    trajectory = Trajectory(search, settings, name, build, train_means, placeholders)
    best_on_dev = BestOnDev(search)
    await trajectory.add([first], "examples", search.seed)
    if not trajectory.attempts:
        return SEED_FAILED
    await best_on_dev.challenge(trajectory.attempts[0].candidate)
    for iteration in range(1, settings.iterations + 1):
        await trajectory.step(iteration, "critic")
        leader = trajectory.ranked()[0][0].candidate
        best_on_dev.stand_in(leader)
        if iteration % settings.dev_every == 0 or iteration == settings.iterations:
            await best_on_dev.challenge(leader)
    return ITERATIONS_DONE


def placeholders_for(search: Search, prompt: Prompt) -> tuple[str, ...]:
    wanted = {
        "{input}": True,
        "{context}": bool(search.config.data.context),
        "{examples}": prompt.examples.mode != "none",
    }
    return tuple(name for name, needed in wanted.items() if needed)
