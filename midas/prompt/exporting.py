"""A prompt for use without this package: as text to paste, and as one Python file."""

import ast
import inspect
import pprint
import re
from collections.abc import Callable, Sequence
from types import ModuleType

from midas import text
from midas.data import inputs
from midas.errors import InputError
from midas.prompt import rendering, retrieval
from midas.prompt.pool import ReadyPrompt
from midas.prompt.rendering import Message
from midas.prompt.template import plain_row
from midas.prompt.wording import joined
from midas.rows import Row

# A private-use character tells a blank from text like "{input}" in a fixed example.
_BLANK = re.compile("\ue000([^\ue000]+)\ue000")
_ENTRY_POINTS = '''
_RETRIEVER = Retriever(POOL)


def messages(text=None, /, **variables):
    """The chat messages for one text, or for a row's variables."""
    row = row_of(FORM, text, variables)
    return render(FORM, row, [POOL[at] for at in _RETRIEVER.pick(FORM["examples"], row["input"])])


def output(reply):
    """The part of the model's reply that was scored."""
    return answer_in(FORM, reply)
'''


def blank(name: str) -> str:
    return f"\ue000{name}\ue000"


class StaticPrompt:
    """The messages of a prompt that retrieves nothing, with blanks where a row's texts go."""

    def __init__(self, prompt: ReadyPrompt, shown: Sequence[Row] = ()) -> None:
        """`shown` replaces the prompt's own examples, and may have blanks too."""
        blanks = {name: blank(name) for name in ("input", "context", *prompt.variables.values())}
        row = Row(id=0, input=blanks["input"], context=blanks["context"], variables=blanks)
        self._marked = prompt.request(row, shown or prompt.pool.pick(prompt.examples, ""))
        marked = joined(self._marked)
        spellings = {name: spelling for spelling, name in reversed(prompt.variables.items())}
        self.placeholders: dict[str, str] = {}
        """The user's spelling of each variable, lengthened if the prompt's own text has that."""
        for name in _BLANK.findall(marked):
            longer, usual = name, spellings.get(name, f"{{{name}}}")
            while (spelling := usual.replace(name, longer)) in marked:
                longer += "_"
            self.placeholders[name] = spelling

    @property
    def messages(self) -> list[Message]:
        return self.spelled(self.placeholders.__getitem__)

    @property
    def text(self) -> str:
        return joined(self.messages)

    def spelled(
        self, variable: Callable[[str], str], literal: Callable[[str], str] = str
    ) -> list[Message]:
        """The messages in a template language: how it writes a blank, and how plain text."""

        def spell(content: str) -> str:
            parts = enumerate(_BLANK.split(content))
            return "".join(variable(part) if at % 2 else literal(part) for at, part in parts)

        return [message | {"content": spell(message["content"])} for message in self._marked]


def python_file(prompt: ReadyPrompt, remarks: list[str]) -> str:
    """The very functions that rendered the tested messages, with this prompt's data."""
    if prompt.examples.retrieved and prompt.examples.embedding:
        raise InputError(
            f"this prompt picks examples with {prompt.examples.embedding}, which the standard "
            "library cannot run: export it as text, or optimise without few_shot.embedding"
        )
    pool = [
        {k: v for k, v in plain_row(row).items() if k not in ("group", "history")}
        for row in prompt.rows_held
    ]
    imports: dict[str, None] = {}
    bodies = [_without_imports(module, imports) for module in (text, inputs, retrieval, rendering)]
    lines = [
        "A prompt from MIDAS. `messages(**variables)` gives the chat messages to send.",
        *remarks,
    ]
    parts = [
        "\n".join(f"# {' '.join(line.split())}" for line in lines),
        "\n".join(sorted(imports, key=lambda line: (line.startswith("from"), line))),
        f"FORM = {pprint.pformat(prompt.form, width=100, sort_dicts=False)}",
        "POOL = [" + "".join(f"\n    {row!r}," for row in pool) + "\n]",
        *bodies,
        _ENTRY_POINTS.strip(),
    ]
    return "\n\n\n".join(parts)


def _without_imports(module: ModuleType, imports: dict[str, None]) -> str:
    """A module's source after its imports. Those from the standard library join `imports`."""
    source = inspect.getsource(module)
    found = [n for n in ast.parse(source).body if isinstance(n, ast.Import | ast.ImportFrom)]
    imports |= dict.fromkeys(
        line for line in map(ast.unparse, found) if not line.startswith("from midas")
    )
    return "\n".join(source.splitlines()[found[-1].end_lineno :]).strip()
