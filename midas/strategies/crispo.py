"""CriSPO, and OPRO, which is CriSPO without critiques, reasoning or a movable input."""

import math
from collections.abc import Sequence

from midas.config.strategies import CrispoConfig, OproConfig
from midas.prompt.rendering import EXAMPLES
from midas.prompt.template import Draft
from midas.prompt.wording import without_variables
from midas.result import Candidate
from midas.rows import Splits
from midas.strategies.baselines import with_similar_examples
from midas.strategies.guards import rewritten
from midas.strategies.needs import Needs, Workload, declares
from midas.strategies.search import ITERATIONS_DONE, SEED_FAILED, BestOnDev, Search, mean_on
from midas.strategies.trajectory import Trajectory


def _needs(settings: OproConfig, splits: Splits, calls_each: int) -> Needs:
    def workload(rounds: int) -> Workload:
        proposals, checks = rounds * settings.candidates, math.ceil(rounds / settings.dev_every)
        rows = (1 + proposals) * len(splits.train) + (1 + checks) * len(splits.dev)
        return Workload(rows, settings.shots, {"critic": 1 + proposals * calls_each}, cases=10)

    return Needs(("critic",), workload(1), workload(settings.iterations))


@declares(lambda config, splits: _needs(config.crispo, splits, 2))
async def crispo(search: Search) -> str:
    return await _optimise(search, search.config.crispo, "crispo")


@declares(lambda config, splits: _needs(config.opro, splits, 1))
async def opro(search: Search) -> str:
    switched_off = {"critique": False, "reasoning": False, "flexible_template": False}
    return await _optimise(search, CrispoConfig(**dict(search.config.opro) | switched_off), "opro")


async def _optimise(search: Search, settings: CrispoConfig, name: str) -> str:
    start = with_similar_examples(search, settings.shots) if settings.shots else search.start
    flexible, variables = settings.flexible_template, start.prompt.variables

    def tuned_part(text: str) -> str:
        return text if flexible else without_variables(text, variables)

    first = tuned_part(start.draft.wording)

    def build(text: str) -> Draft:
        return start.draft if text == first else rewritten(start, tuned_part(text))

    def train_means(candidates: Sequence[Candidate]) -> list[float]:
        return [mean_on(search, each, search.train) for each in candidates]

    placeholders = placeholders_of(start) if flexible else ()
    trajectory = Trajectory(search, settings, name, build, train_means, placeholders)
    best_on_dev = BestOnDev(search)
    await trajectory.add({"": first}, "examples", search.start)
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


def placeholders_of(candidate: Candidate) -> tuple[str, ...]:
    used = [each for each in candidate.prompt.variables if each in candidate.draft.wording]
    return (*used, EXAMPLES) if candidate.draft.examples.k else tuple(used)
