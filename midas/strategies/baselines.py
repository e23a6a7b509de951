"""The two strategies that do not search."""

from midas.prompt.template import Examples, Prompt
from midas.strategies.search import Search


async def zero_shot(search: Search) -> str:
    search.select(search.seed, None)
    return "there was nothing to search"


async def few_shot(search: Search) -> str:
    prompt = with_similar_examples(search, search.config.few_shot.k)
    search.select(search.enter(prompt, "examples", search.seed), None)
    return "there was nothing to search"


def with_similar_examples(search: Search, k: int) -> Prompt:
    """The seed prompt, showing each input's `k` most similar rows."""
    examples = Examples(mode="similar", k=k, embedding=search.config.few_shot.embedding)
    return search.seed.prompt.but(examples=examples)
