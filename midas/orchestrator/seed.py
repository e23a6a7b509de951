"""The prompt to beat, and the one that the search starts from."""

from collections.abc import Sequence
from dataclasses import dataclass

from midas.config.data import DataConfig
from midas.config.run import Config
from midas.data.columns import Columns, input_spec
from midas.errors import InputError
from midas.evaluators.metrics.registry import wants_row
from midas.prompt.binding import bind, filling, passages_in
from midas.prompt.rendering import Message
from midas.prompt.source import read_messages
from midas.prompt.template import Prompt
from midas.prompt.wording import statements, with_variables
from midas.store.folder import StoredRun
from midas.store.settings import objective_specs


@dataclass(frozen=True)
class Seed:
    baseline: Prompt
    start: Prompt
    users_words: str
    data: DataConfig
    """Reads the table so that its rows fill the prompt."""
    notes: tuple[str, ...] = ()


def own_seed(config: Config, rules: Sequence[str]) -> Seed:
    """From the user's prompt, the system message of their chats, or else a plain request."""
    data, columns = config.data, Columns(config.data)
    if rules and not columns.has_reference:
        data = data.unlabelled()
    messages = read_messages(config.prompt) if config.prompt else _shared_by_chats(columns)
    bound = bind(
        messages or [{"role": "user", "content": _plain_request(data)}],
        data,
        columns,
        keep=config.keep,
        rules=rules,
        answer_tag=config.answer_tag,
        given_by_code=config.program is not None,
        whole_rows=reads_whole_rows(config),
    )
    start = bound.prompt
    if not messages:
        return Seed(start, start, "\n".join(rules), bound.data, bound.notes)
    in_wording = tuple(passage for passage in start.keep if passage in start.draft.wording)
    return Seed(start.but(rules=(), keep=in_wording), start, start.text, bound.data, bound.notes)


def inherited_seed(
    config: Config, rules: Sequence[str], earlier: StoredRun, *, reads_table: bool
) -> Seed:
    """From an earlier run's prompt, which keeps the examples that it was tested with."""
    in_use = earlier.result.prompt
    data = filling(in_use, config.data, whole_rows=reads_whole_rows(config))
    prompt = in_use.bare
    if "{context}" in prompt.text and not (data.context or config.program):
        raise InputError("the prompt has {context}, but data.context names no column: set it")
    if reads_table:
        data = data.unlabelled() if rules and not Columns(data).has_reference else data
        prompt = prompt.but(inputs=input_spec(data))
    keep = tuple(dict.fromkeys((*prompt.keep, *passages_in(prompt.text, config.keep))))
    start = prompt.but(rules=tuple(rules), keep=keep, examples=prompt.examples.but(pool="own"))
    if data.context and "context" not in prompt.variables.values():
        messages = tuple(with_variables(prompt.messages, ["{context}", *prompt.variables]))
        start = start.but(messages=messages, variables=prompt.variables | {"{context}": "context"})
    baseline = (
        prompt.but(examples=prompt.examples.but(pool="earlier")) if prompt.examples.k else prompt
    )
    # What an earlier critic wrote may be out of date, and has no claim to stand.
    own = [each for each in statements(prompt.draft.wording) if each in earlier.setup.users_words]
    return Seed(baseline, start, "\n".join([*own, *rules]), data)


def reads_whole_rows(config: Config) -> bool:
    metrics = (
        *objective_specs(config),
        *config.metrics,
        *(config.suffix.metrics if config.suffix else ()),
    )
    return config.program is not None or any(map(wants_row, metrics))


def _shared_by_chats(columns: Columns) -> list[Message]:
    if not columns.is_chat:
        return []
    system = (
        [{"role": "system", "content": columns.system_message}] if columns.system_message else []
    )
    return [*system, {"role": "user", "content": "{input}"}]


def _plain_request(data: DataConfig) -> str:
    if data.choices:
        return "Choose the right option and give its letter."
    return "Answer the question from the context." if data.context else "Summarise this text."
