"""A prompt, its settings and its pool as JSON, for programs in any language."""

from typing import Any

from midas.config.models import ModelConfig
from midas.config.params import without_secrets
from midas.prompt.exporting import StaticPrompt, blank
from midas.prompt.pool import ReadyPrompt
from midas.prompt.rendering import EXAMPLES
from midas.prompt.retrieval import IN_THE_INPUT, NEIGHBOURS, SHARPNESS
from midas.prompt.template import Examples
from midas.result import Generation, Result
from midas.rows import Row
from midas.text import clip

_BY_WORDS = (
    "Cosine similarity of TF-IDF vectors. The terms are the lower-cased runs of letters and digits "
    "in a text's first 6000 characters. In a script without spaces each character is a term, and "
    "two neighbouring terms under 3 characters, the first not ASCII, also form one together. "
    "A term weighs (1 + ln count) * ln((1 + pool size) / number of pool entries with it)."
)
_HOW_TO_PICK = (
    "Rank the pool by the similarity of each entry's `match` to the input, the earlier entry first "
    "in a tie. Pass over an entry that equals the input, or one already taken, but for case and "
    "spacing. {reranking}Take the first `k`, and show them in reverse, the best last. "
)
_BY_FIT = (
    f"Keep the first {NEIGHBOURS}, or `k` if that is more. Each has a vote in proportion to its "
    f"similarity to the power of {SHARPNESS}; the votes sum to 1, and are equal if all are 0. "
    "The words of an `example_output` are its lower-cased runs of letters and digits, or single "
    "characters in a script without spaces. A word's chance is the sum of the votes of the outputs "
    f"that have it, plus {IN_THE_INPUT} if the input has it. The usual length is exp of the sum of "
    "vote * ln(1 + words in the output). Rank these entries again, by the sum of the chances of "
    "their different words / (words in the output + usual length), keeping the order in a tie. "
)
_AS_TURNS = "Repeat the two messages with the example placeholders, once for each."
_AS_TEXT = (
    "Repeat `block` where it stands in the message, once for each, with a blank line between."
)


def sent_settings(generation: Generation, model: ModelConfig) -> dict[str, Any]:
    """Under litellm's names. What the model was not sent is None."""
    limit = (
        "max_completion_tokens"
        if generation.limit_name == "max_completion_tokens"
        else "max_tokens"
    )
    return {
        "model": generation.model,
        "max_tokens": None,
        limit: generation.max_tokens,
        "temperature": generation.temperature,
        "params": without_secrets(model.params),
    }


def json_document(prompt: ReadyPrompt, result: Result, model: ModelConfig) -> dict[str, Any]:
    tested = result.tested(prompt)
    static = StaticPrompt(prompt) if prompt.is_static else _with_a_blank_example(prompt)
    document = sent_settings(result.generation, model) | {
        "answer_tag": prompt.answer_tag,
        "scores": tested.scores if tested else None,
        "placeholders": static.placeholders,
        "messages": static.messages,
    }
    if not prompt.is_static:
        document["self_contained"] = json_document(result.static_prompt, result, model)
        document["examples"] = _retrieval(prompt, static.placeholders)
    return document


def _with_a_blank_example(prompt: ReadyPrompt) -> StaticPrompt:
    """One example of blanks stands for the retrieved ones."""
    rows = prompt.pool.rows
    example = Row(
        id=0,
        input=blank("example_input"),
        references=(blank("example_output"),),
        context=blank("example_context") if any(row.context for row in rows) else "",
        variables={name: blank(f"example.{name}") for name in prompt.variables.values()},
    )
    return StaticPrompt(prompt.but(examples=Examples()), [example])


def _retrieval(prompt: ReadyPrompt, placeholders: dict[str, str]) -> dict[str, Any]:
    block = None
    if EXAMPLES in prompt.text:
        listing = ({"role": "user", "content": EXAMPLES},)
        alone = _with_a_blank_example(prompt.but(messages=listing, keep=(), rules=(), guidance=()))
        block = alone.spelled(placeholders.__getitem__)[0]["content"]
    model = prompt.examples.embedding
    reranking = _BY_FIT if prompt.examples.mode == "fitting" else ""
    return {
        "k": prompt.examples.k,
        "mode": prompt.examples.mode,
        "how": _HOW_TO_PICK.format(reranking=reranking) + (_AS_TEXT if block else _AS_TURNS),
        "similarity": f"Cosine similarity of embeddings by {model}." if model else _BY_WORDS,
        "block": block,
        "pool": [
            _entry(row, prompt.examples.input_tokens, placeholders) for row in prompt.pool.rows
        ],
    }


def _entry(row: Row, tokens: int | None, placeholders: dict[str, str]) -> dict[str, str]:
    texts = {"example_input": row.input, "example_context": row.context}
    texts |= {f"example.{name}": text for name, text in row.variables.items()}
    shown = {
        name: clip(text, tokens) if tokens else text
        for name, text in texts.items()
        if name in placeholders
    }
    return {"match": row.input, **shown, "example_output": row.reference}
