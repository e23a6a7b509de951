"""A run's prompt for use without this package, exactly as it was evaluated."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

import yaml

from midas.models.calls import ChatMessage
from midas.orchestrator.folder import StoredRun
from midas.prompt.pool import ReadyPrompt
from midas.prompt.template import Examples
from midas.result import Result, Tested
from midas.rows import Row

ExportFormat = Literal["text", "json", "promptfoo"]

# Stand-ins that no data holds, which tell the input's place from text like "{input}".
_MARKS = {"input": "\ue000input\ue000", "context": "\ue000context\ue000"}
_MARK = re.compile("\ue000(input|context)\ue000")


@dataclass(frozen=True)
class Export:
    text: str
    notes: tuple[str, ...]
    """What a user should know before passing it on."""


def export_run(stored: StoredRun, format: ExportFormat, *, without_examples: bool) -> Export:
    result = stored.result
    plain = _self_contained(result)
    retrieves = result.prompt.examples.mode == "similar"
    prompt, notes = result.prompt, []
    if without_examples or (retrieves and format != "json"):
        prompt = plain.prompt if plain else _seed(stored)
        if prompt.id != result.prompt.id:
            notes.append(_substitution(result, plain))
    if prompt.examples.k:
        rows = len(prompt.pool.rows) if prompt.examples.mode == "similar" else prompt.examples.k
        notes.append(f"This export holds {rows:,} rows of your data, as examples.")
    if prompt.answer_tag:
        notes.append(f"The output is what the reply holds inside <{prompt.answer_tag}>.")
    if not result.finished:
        notes.append("The run has not finished, so this prompt is untested.")
    if format == "json":
        document = _as_json(prompt, result)
        if prompt.examples.mode == "similar" and plain:
            document["self_contained"] = _as_json(plain.prompt, result) | {"scores": plain.scores}
        return Export(json.dumps(document, indent=2, ensure_ascii=False), tuple(notes))
    if format == "promptfoo":
        return Export(_as_promptfoo(prompt, stored), tuple(notes))
    return Export(_as_text(_unmarked(_marked_messages(prompt))), tuple(notes))


def _self_contained(result: Result) -> Tested | None:
    """The best tested prompt that needs no rows beside it."""
    tested = result.test.prompts.values() if result.test else ()
    plain = [each for each in tested if not each.prompt.examples.k]
    own = [each for each in plain if each.prompt.id == result.prompt.id]
    return max(own or plain, key=lambda each: each.scores[result.objective], default=None)


def _seed(stored: StoredRun) -> ReadyPrompt:
    facts, candidates = stored.state.facts, stored.state.candidates
    prompt = (
        candidates[facts.without_examples].prompt if facts.without_examples else stored.setup.seed
    )
    return ReadyPrompt.of(prompt.but(examples=Examples()), stored.result.prompt.pool)


def _substitution(result: Result, plain: Tested | None) -> str:
    scores = ""
    if plain and result.test:
        own, best = plain.scores[result.objective], result.test.best[result.objective]
        scores = f", which scored {own:.1f} against the winner's {best:.1f}"
    return (
        f"This is the best prompt without examples{scores}. The winner shows "
        f"{result.prompt.examples}; --format json exports it with them."
    )


def _marked_messages(prompt: ReadyPrompt, shown: list[Row] | None = None) -> list[ChatMessage]:
    if shown is None:
        shown = prompt.pool.pick(prompt.examples, _MARKS["input"])
    return prompt.messages(_MARKS["input"], _MARKS["context"], shown)


def _unmarked(messages: list[ChatMessage]) -> list[ChatMessage]:
    return [message | {"content": _MARK.sub(r"{\1}", message["content"])} for message in messages]


def _as_text(messages: list[ChatMessage]) -> str:
    if len(messages) == 1:
        return messages[0]["content"]
    return "\n\n".join(f"[{message['role']}]\n{message['content']}" for message in messages)


def _as_json(prompt: ReadyPrompt, result: Result) -> dict[str, Any]:
    document = result.generation.model_dump() | {"answer_tag": prompt.answer_tag}
    if prompt.examples.mode != "similar":
        return document | {"messages": _unmarked(_marked_messages(prompt))}
    # One stand-in example shows where each retrieved one goes.
    slot = Row(id=0, input="{example_input}", references=("{example_output}",))
    uncut = prompt.but(examples=prompt.examples.model_copy(update={"input_tokens": None}))
    if any(row.context for row in prompt.pool.rows):
        slot = slot.model_copy(update={"context": "{example_context}"})
    pool = [
        {"match": row.input, "input": prompt.cut(row.input), "output": row.reference}
        | ({"context": prompt.cut(row.context)} if row.context else {})
        for row in prompt.pool.rows
    ]
    return document | {
        "messages": _unmarked(_marked_messages(uncut, [slot])),
        "examples": {"k": prompt.examples.k, "embedding": prompt.examples.embedding, "pool": pool},
    }


def _as_promptfoo(prompt: ReadyPrompt, stored: StoredRun) -> str:
    model, generation = stored.config.models.of("generator"), stored.result.generation
    provider, _, name = model.model.partition("/")
    if not name:
        provider, name = "anthropic" if provider.startswith("claude") else "openai", provider
    if model.embedded:
        provider = "openai"
    settings = {
        "temperature": generation.temperature,
        "max_tokens": generation.max_tokens,
        "apiBaseUrl": "http://127.0.0.1:8000/v1" if model.embedded else model.api_base,
        "apiKeyEnvar": model.api_key_env,
    } | model.params
    kind = {
        "openai": "openai:chat",
        "anthropic": "anthropic:messages",
        "ollama_chat": "ollama:chat",
    }
    messages = [m | {"content": _as_nunjucks(m["content"])} for m in _marked_messages(prompt)]
    variables = {
        name: f"Put an {name} here." for name in _MARKS if f"{{{name}}}" in prompt.template
    }
    config = {
        "description": f"MIDAS prompt {prompt.id}",
        "prompts": [
            {"label": f"midas-{prompt.id}", "raw": json.dumps(messages, ensure_ascii=False)}
        ],
        "providers": [
            {
                "id": f"{kind.get(provider, provider)}:{name}",
                "config": {key: value for key, value in settings.items() if value is not None},
            }
        ],
        "tests": [{"vars": variables}],
    }
    return yaml.safe_dump(config, sort_keys=False, allow_unicode=True).rstrip()


def _as_nunjucks(content: str) -> str:
    """Promptfoo reads prompts as Nunjucks templates, so the text's own tags become strings."""
    literal = re.sub(r"\{[{%#]|#\}|\{(?=\ue000)", lambda tag: f"{{{{ '{tag[0]}' }}}}", content)
    return _MARK.sub(r"{{\1}}", literal)
