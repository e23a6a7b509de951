"""A run's prompt for use without this package, exactly as it was evaluated."""

import json
from dataclasses import dataclass
from typing import Literal, get_args

from midas.deploy.json_export import json_document, sent_settings
from midas.deploy.promptfoo import promptfoo_config
from midas.errors import InputError, suggest
from midas.prompt.exporting import StaticPrompt, python_file
from midas.prompt.pool import ReadyPrompt
from midas.prompt.template import Examples
from midas.result import Result
from midas.store.folder import StoredRun
from midas.store.records import Finalists, TunedSuffix

ExportFormat = Literal["text", "json", "promptfoo", "python"]


@dataclass(frozen=True)
class Export:
    text: str
    notes: tuple[str, ...]
    """What a user should know before passing it on."""


def export_run(run: StoredRun, format: ExportFormat, *, without_examples: bool) -> Export:
    if format not in get_args(ExportFormat):
        raise InputError(f"unknown format '{format}'; {suggest(format, get_args(ExportFormat))}")
    result, model = run.result, run.config.models.of("generator")
    prompt = result.prompt if format in ("json", "python") else result.static_prompt
    if without_examples and prompt.examples.k:
        prompt = _without_examples(run)
    notes = [_standing(prompt, result), *_rows_held(prompt)]
    if format == "python":
        settings = json.dumps(sent_settings(result.generation, model), ensure_ascii=False)
        remarks = [*notes, f"Settings: {settings}", "`output(reply)` gives the part to keep."]
        return Export(python_file(prompt, remarks), tuple(notes))
    if prompt.answer_tag:
        notes.append(f"The output is what the reply holds inside <{prompt.answer_tag}>.")
    if prompt.inputs.get("chat"):
        notes.append("A conversation's earlier turns go before the last user message.")
    if format == "json":
        text = json.dumps(json_document(prompt, result, model), indent=2, ensure_ascii=False)
    elif format == "promptfoo":
        text, limits = promptfoo_config(prompt, model, result.generation)
        notes += limits
    else:
        static = StaticPrompt(prompt)
        text = static.text
        if renamed := [
            each for each in static.placeholders.values() if each not in prompt.variables
        ]:
            notes.append(f"The text holds braces of its own: fill {', '.join(renamed)}.")
    return Export(text, tuple(notes))


def _without_examples(run: StoredRun) -> ReadyPrompt:
    """Chosen on dev rows, like the winner. Failing that, where the search began."""
    result, state = run.result, run.state
    if not result.static_prompt.examples.k:
        return result.static_prompt
    if result.test and (tested := result.test.prompts.get("without_examples")):
        return tested.prompt
    finalists = state.result_of(TunedSuffix) or state.result_of(Finalists)
    chosen = finalists.without_examples if finalists else None
    prompt = state.candidates[chosen].prompt if chosen else run.setup.start
    return state.ready(prompt.but(examples=Examples()))


def _standing(prompt: ReadyPrompt, result: Result) -> str:
    if not result.finished:
        return "The run has not finished, so this prompt is untested."
    own, winner, objective = result.tested(prompt), result.tested(result.prompt), result.objective
    standing = "This prompt was not tested."
    if own:
        standing = f"This prompt scored {own.scores[objective]:.1f} on {objective} in the test."
    if prompt.id == result.prompt.id:
        return standing
    figure = f" and scored {winner.scores[objective]:.1f}" if winner else ""
    return (
        f"{standing} The winner shows {result.prompt.examples}{figure}; "
        "--format python or json exports it."
    )


def _rows_held(prompt: ReadyPrompt) -> list[str]:
    rows = len(prompt.rows_held)
    return [f"This export holds {rows:,} of your data's rows, as examples."] if rows else []
