"""The benchmarks' tasks: a table, a plain seed prompt, and room for the longest usual output."""

from pathlib import Path

from benchmarks.simulation import SEED_PROMPT, SimulatedTask
from midas.config.data import DataConfig
from midas.frozen import Frozen


class Task(Frozen):
    name: str
    data: DataConfig
    prompt: str
    max_tokens: int


def _task(
    name: str, file: str, input: str, reference: str | list[str], prompt: str, max_tokens: int
) -> Task:
    data = DataConfig(path=Path(file), input=input, reference=reference)
    return Task(name=name, data=data, prompt=prompt, max_tokens=max_tokens)


def _tickets(name: str, reference: str) -> Task:
    return _task(name, "tickets.csv", "{body}\n\n{answer}", reference, "Summarise the ticket.", 48)


_DIALOGUE_PROMPT = "Summarise the conversation."
_USED_WHILE_BUILDING = [
    _tickets(
        "ticket-metadata",
        "Type: {type}, Queue: {queue}, Priority: {priority}, Language: {language}",
    ),
    _tickets("ticket-subject", "Subject: {subject}"),
    _tickets("ticket-tags", "tag_1: {tag_1}, tag_2: {tag_2}, tag_3: {tag_3}"),
    _task("meqsum", "meqsum.xlsx", "CHQ", "Summary", "Summarise the question.", 48),
    _task("mts-dialog", "mts-dialog.csv", "dialogue", "section_text", _DIALOGUE_PROMPT, 96),
]
_NOT_USED_WHILE_BUILDING = [
    _task("samsum", "samsum-val.json", "dialogue", "summary", _DIALOGUE_PROMPT, 64),
    _task("webnlg", "webnlg.jsonl", "triples", "texts", "Describe the facts.", 80),
    _task(
        "dialogsum",
        "dialogsum.jsonl",
        "dialogue",
        ["summary1", "summary2", "summary3"],
        _DIALOGUE_PROMPT,
        64,
    ),
]
REAL_TASKS = {task.name: task for task in _USED_WHILE_BUILDING + _NOT_USED_WHILE_BUILDING}


def real_task(name: str, folder: Path) -> Task:
    """A task on public data, whose file is in `folder`."""
    task = REAL_TASKS[name]
    data = task.data.model_copy(update={"path": folder.resolve() / str(task.data.path)})
    return task.model_copy(update={"data": data})


def simulated_task(simulation: SimulatedTask) -> Task:
    """The simulation's rows as a task."""
    data = DataConfig(rows=[*simulation.rows])
    return Task(name="simulated", data=data, prompt=SEED_PROMPT, max_tokens=128)
