"""The benchmarks' tasks: a table, a seed prompt, an objective, and room for a usual output."""

from collections.abc import Iterable
from pathlib import Path
from random import Random
from typing import Any

import yaml

from benchmarks.simulation import SEED_PROMPT, SimulatedTask
from midas.config.data import DataConfig, SplitSizes
from midas.data.loading import load_rows
from midas.data.splits import make_splits
from midas.frozen import Frozen
from midas.rows import Row

Messages = list[dict[str, str]]
_PLACEHOLDER = "{input}"


def plain_request(instruction: str, input: str) -> Messages:
    """An instruction as the system message, and an input as the user's."""
    return [{"role": "system", "content": instruction}, {"role": "user", "content": input}]


def as_records(rows: Iterable[Row]) -> list[dict[str, Any]]:
    """Rows as a table with the default column names."""
    return [{"input": row.input, "reference": list(row.references)} for row in rows]


class Task(Frozen):
    name: str
    data: DataConfig
    prompt: str = ""
    system: str = ""
    """Goes with a prompt that says where its input belongs."""
    prompt_file: str | None = None
    """YAML beside the data, whose `system` and `user` are the seed prompt."""
    max_tokens: int
    objective: str = "rouge1"
    input_chars: int | None = None
    """Only rows with a shorter input take part."""

    @property
    def instruction(self) -> str:
        """The seed prompt as one text, for a peer that places the input itself."""
        return f"{self.system}\n\n{self.prompt.replace(_PLACEHOLDER, '(the input)')}".strip()

    def request(self, prompt: str, input: str) -> Messages:
        """What the seed prompt, or a rewrite of it, asks for one input."""
        if _PLACEHOLDER not in prompt:
            return plain_request(prompt, input)
        messages = plain_request(self.system, prompt.replace(_PLACEHOLDER, input))
        return [message for message in messages if message["content"]]

    def split(self, rows: int, test_rows: int, seed: int) -> tuple[list[Row], list[Row]]:
        """Up to `rows` rows to learn from, in a random order, and test rows unrelated to them."""
        usable = [
            row
            for row in load_rows(self.data).rows
            if self.input_chars is None or len(row.input) < self.input_chars
        ]
        table = DataConfig(rows=as_records(usable))
        splits = make_splits(table, SplitSizes(test=test_rows), seed).splits
        others = [*splits.dev, *splits.examples]
        return Random(seed).sample(others, min(rows, len(others))), list(splits.test)


def _task(
    name: str, file: str, input: str, reference: str | list[str], prompt: str, **settings: Any
) -> Task:
    data = DataConfig(path=Path(file), input=input, reference=reference)
    return Task(name=name, data=data, prompt=prompt, **settings)


def _tickets(name: str, reference: str, input: str = "{body}\n\n{answer}") -> Task:
    return _task(name, "tickets.csv", input, reference, "Summarise the ticket.", max_tokens=48)


def _short(task: Task, name: str, input_chars: int, max_tokens: int) -> Task:
    changes = {"name": name, "input_chars": input_chars, "max_tokens": max_tokens}
    return task.model_copy(update=changes)


def _dialogues(name: str, file: str, reference: str | list[str], max_tokens: int) -> Task:
    prompt = "Summarise the conversation."
    return _task(name, file, "dialogue", reference, prompt, max_tokens=max_tokens)


_SUBJECT = "Subject: {subject}"
_MEQSUM = _task(
    "meqsum-full", "meqsum.xlsx", "CHQ", "Summary", "Summarise the question.", max_tokens=48
)
_WEBNLG = _task(
    "webnlg-full", "webnlg.jsonl", "triples", "texts", "Describe the facts.", max_tokens=80
)
_USED_WHILE_BUILDING = [
    _task(
        "trec",
        "trec.csv",
        "question",
        "label",
        "Label the question as Description, Entity, Expression, Human, Location or Number, "
        "and reply with the label alone.",
        max_tokens=8,
        objective="accuracy",
    ),
    _short(_MEQSUM, "meqsum", 330, 48),
    _short(_tickets("", _SUBJECT, input="body"), "ticket-subject", 400, 32),
    _task(
        "facility",
        "facility.json",
        "fields.input",
        "answer",
        "",
        prompt_file="facility-prompt.yaml",
        max_tokens=200,
        objective="fields",
    ),
    _MEQSUM,
    _tickets("ticket-subject-full", _SUBJECT),
    _tickets(
        "ticket-metadata",
        "Type: {type}, Queue: {queue}, Priority: {priority}, Language: {language}",
    ),
    _tickets("ticket-tags", "tag_1: {tag_1}, tag_2: {tag_2}, tag_3: {tag_3}"),
    _dialogues("mts-dialog", "mts-dialog.csv", "section_text", 96),
]
_NOT_USED_WHILE_BUILDING = [
    _short(_WEBNLG, "webnlg", 130, 48),
    _task(
        "mts-section",
        "mts-dialog.csv",
        "dialogue",
        "section_header",
        "Name the section of the clinical note that the conversation belongs in (ALLERGY, "
        "ASSESSMENT, CC, DIAGNOSIS, DISPOSITION, EDCOURSE, EXAM, FAM/SOCHX, GENHX, GYNHX, IMAGING, "
        "IMMUNIZATIONS, LABS, MEDICATIONS, OTHER_HISTORY, PASTMEDICALHX, PASTSURGICAL, PLAN, "
        "PROCEDURES or ROS), and reply with the name alone.",
        max_tokens=12,
        objective="accuracy",
        input_chars=330,
    ),
    _WEBNLG,
    _dialogues("samsum", "samsum-val.json", "summary", 64),
    _dialogues("dialogsum", "dialogsum.jsonl", ["summary1", "summary2", "summary3"], 64),
]
REAL_TASKS = {task.name: task for task in _USED_WHILE_BUILDING + _NOT_USED_WHILE_BUILDING}
SHORT_TASKS = ("trec", "meqsum", "ticket-subject", "webnlg", "mts-section")


def real_task(name: str, folder: Path) -> Task:
    """A task on public data, whose files are in `folder`."""
    task = REAL_TASKS[name]
    changes: dict[str, Any] = {
        "data": task.data.model_copy(update={"path": folder.resolve() / str(task.data.path)})
    }
    if task.prompt_file:
        seed = yaml.safe_load((folder / task.prompt_file).read_bytes())
        changes |= {"system": seed["system"], "prompt": seed["user"]}
    return task.model_copy(update=changes)


def simulated_task(simulation: SimulatedTask, name: str = "simulated") -> Task:
    """The simulation's rows as a task."""
    data = DataConfig(rows=[*simulation.rows])
    return Task(name=name, data=data, prompt=SEED_PROMPT, max_tokens=128)
