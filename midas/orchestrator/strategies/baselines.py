"""The two strategies that do not search."""

from midas.orchestrator.strategies.search import Search
from midas.prompt.template import Examples


async def zero_shot(search: Search) -> str:
    search.crown(search.seed, None)
    return "there was nothing to search"


async def few_shot(search: Search) -> str:
    settings = search.config.few_shot
    examples = Examples(mode="similar", k=settings.k, embedding=settings.embedding)
    prompt = search.seed.prompt.but(examples=examples)
    search.crown(search.enter(prompt, "examples", search.seed), None)
    return "there was nothing to search"
