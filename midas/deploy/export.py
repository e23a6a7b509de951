"""A run's prompt for use without this package, exactly as it was evaluated."""

import json
from dataclasses import dataclass
from typing import Any, Literal, get_args

from midas.deploy.blanks import Blanks
from midas.deploy.promptfoo import promptfoo_config
from midas.errors import InputError, suggest
from midas.prompt.fitting import IN_THE_INPUT, NEIGHBOURS, SHARPNESS
from midas.prompt.pool import ReadyPrompt
from midas.prompt.template import Examples
from midas.result import Result, Tested
from midas.store.folder import StoredRun

ExportFormat = Literal["text", "json", "promptfoo"]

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


@dataclass(frozen=True)
class Export:
    text: str
    notes: tuple[str, ...]
    """What a user should know before passing it on."""


def export_run(run: StoredRun, format: ExportFormat, *, without_examples: bool) -> Export:
    if format not in get_args(ExportFormat):
        raise InputError(f"unknown format '{format}'; {suggest(format, get_args(ExportFormat))}")
    prompt, notes = run.result.prompt, []
    # Only JSON has room for a pool to retrieve from.
    unfit = prompt.examples.retrieved and format != "json"
    if unfit or (without_examples and prompt.examples.k):
        prompt, tested = _self_contained(run)
        notes.append(_substitution(run.result, tested))
    blanks = Blanks(prompt)
    notes += _notes(prompt, run.result)
    if format == "promptfoo":
        model = run.config.models.of("generator")
        return Export(promptfoo_config(blanks, model, run.result.generation), tuple(notes))
    if format == "json":
        return Export(
            json.dumps(_document(run, prompt), indent=2, ensure_ascii=False), tuple(notes)
        )
    if blanks.renamed:
        notes.append(f"The text holds braces of its own: fill {blanks.placeholders['input']}.")
    return Export(_as_text(blanks), tuple(notes))


def _self_contained(run: StoredRun) -> tuple[ReadyPrompt, Tested | None]:
    """The best prompt that needs no rows beside it, with its test if it had one."""
    result, state = run.result, run.state
    tested = result.test.prompts.values() if result.test else ()
    if plain := [each for each in tested if not each.prompt.examples.k]:
        best = max(plain, key=lambda each: each.scores[result.objective])
        return best.prompt, best
    chosen = state.status.without_examples
    prompt = state.candidates[chosen].prompt if chosen else run.setup.seed
    return ReadyPrompt.of(prompt.but(examples=Examples()), result.prompt.pool), None


def _substitution(result: Result, tested: Tested | None) -> str:
    standing = "was not tested"
    if tested and result.test:
        kept = result.test.seed if result.test.verdict == "worse" else result.test.best
        own, best = tested.scores[result.objective], kept[result.objective]
        standing = f"scored {own:.1f} on {result.objective} against the winner's {best:.1f}"
    return (
        f"This is the best prompt without examples, which {standing}. The winner shows "
        f"{result.prompt.examples}; --format json exports it with them."
    )


def _notes(prompt: ReadyPrompt, result: Result) -> list[str]:
    notes = []
    if prompt.examples.k:
        rows = len(prompt.pool.rows) if prompt.examples.retrieved else prompt.examples.k
        notes.append(f"This export holds {rows:,} of your data's rows, as examples.")
    if prompt.answer_tag:
        notes.append(f"The output is what the reply holds inside <{prompt.answer_tag}>.")
    if not result.finished:
        notes.append("The run has not finished, so this prompt is untested.")
    return notes


def _as_text(blanks: Blanks) -> str:
    messages = blanks.messages
    if len(messages) == 1:
        return messages[0]["content"]
    return "\n\n".join(f"[{message['role']}]\n{message['content']}" for message in messages)


def _document(run: StoredRun, prompt: ReadyPrompt) -> dict[str, Any]:
    result, blanks = run.result, Blanks(prompt)
    tested = result.test.prompts.values() if result.test else ()
    document = result.generation.model_dump() | {
        "params": run.config.models.of("generator").params,
        "answer_tag": prompt.answer_tag,
        "scores": next((each.scores for each in tested if each.prompt.id == prompt.id), None),
        "placeholders": blanks.placeholders,
        "messages": blanks.messages,
    }
    if prompt.examples.retrieved:
        document["self_contained"] = _document(run, _self_contained(run)[0])
        document["examples"] = _retrieval(prompt, blanks)
    return document


def _retrieval(prompt: ReadyPrompt, blanks: Blanks) -> dict[str, Any]:
    model, block = prompt.examples.embedding, blanks.example_block
    pool = [
        {
            "match": row.input,
            "example_input": prompt.cut(row.input),
            "example_output": row.reference,
        }
        | ({"example_context": prompt.cut(row.context)} if row.context else {})
        for row in prompt.pool.rows
    ]
    reranking = _BY_FIT if prompt.examples.mode == "fitting" else ""
    return {
        "k": prompt.examples.k,
        "mode": prompt.examples.mode,
        "how": _HOW_TO_PICK.format(reranking=reranking) + (_AS_TEXT if block else _AS_TURNS),
        "similarity": f"Cosine similarity of embeddings by {model}." if model else _BY_WORDS,
        "block": block,
        "pool": pool,
    }
