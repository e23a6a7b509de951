"""The typed messages that agents take, each with the type of its reply."""

from typing import Literal

from midas.frozen import Frozen
from midas.llm.calls import Phase
from midas.mailbox import Request
from midas.prompt.template import Prompt
from midas.rows import Row
from midas.style.policy import Policy


class Generated(Frozen):
    output: str
    cut_off: bool
    carried_over: tuple[str, ...]
    input_tokens: int
    output_tokens: int


class Repair(Frozen):
    """An output to write again, and the house rules that it broke."""

    output: str
    violations: tuple[str, ...]


class Generate(Request[Generated]):
    """Generator: write the output for a row."""

    prompt: Prompt
    row: Row
    phase: Phase = "search"
    repair: Repair | None = None
    sample: str = ""
    """Tells apart requests that must not share an answer."""


class Judgement(Frozen):
    score: float
    explanation: str


class Judge(Request[Judgement]):
    """Scorer: rate an output against its row's reference, on the configured dimensions."""

    row: Row
    output: str
    phase: Phase = "search"


class JudgeByPrinciples(Request[Judgement]):
    """Scorer: rate an output on ZERA's eight principles, weighted for this row."""

    row: Row
    output: str
    task: str


class LearnedRules(Frozen):
    kept: tuple[str, ...]
    contradicted: tuple[str, ...]


class InduceRules(Request[LearnedRules]):
    """DataPattern: state the rules that turn these inputs into their references."""

    rows: tuple[Row, ...]
    known: Policy
    input_tokens: int = 400
    prompt: str = ""
    """When set, the rules are for this prompt, and one request reads all that `tokens` allows."""
    tokens: int = 0
    words: int = 0
    by_label: bool = False
    setting: str = ""
    counts: str = ""
    sample: str = ""


class GeneraliseFeedback(Request[LearnedRules]):
    """DataPattern: turn the `feedback` on these rows into rules that hold for any input."""

    rows: tuple[Row, ...]
    sample: str = ""


class WorkedCase(Frozen):
    """A row, what a prompt wrote for it, and what is known to be wrong with that."""

    row: Row
    output: str = ""
    feedback: str = ""
    kind: str = ""
    """A heading that says the output and the target of all the cases under it."""


class Rated(Frozen):
    """An earlier prompt."""

    template: str
    score: float
    critique: str = ""


class Proposal(Frozen):
    template: str
    critique: str


class Revise(Request[Proposal]):
    """Critic: criticise a prompt and write its successor."""

    current: Rated
    cases: tuple[WorkedCase, ...]
    history: tuple[Rated, ...] = ()
    policy: str = ""
    sample: str


class Edit(Frozen):
    """One change to a prompt's learned rules."""

    add: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    """Rules, or sentences of the wording."""
    fixes: tuple[int, ...] = ()
    """The rows that it is meant to put right."""


class Edits(Frozen):
    edits: tuple[Edit, ...]
    critique: str = ""


class ProposeEdits(Request[Edits]):
    """Critic: propose small edits that answer a digest of a prompt's errors."""

    setting: str
    prompt: str
    """Without its learned rules."""
    rules: tuple[str, ...]
    counts: str
    cases: tuple[WorkedCase, ...]
    history: tuple[str, ...] = ()
    sample: str


class Criticise(Request[str]):
    """Critic: CriSPO's critique and suggestions, along aspects that are found, given or absent."""

    template: str
    cases: tuple[WorkedCase, ...]
    aspects: Literal["free", "predefined", "none"] | tuple[str, ...] = "free"
    frozen_prompt: str = ""
    """When set, `template` is a postscript to it, to be improved for `goal`."""
    goal: str = ""
    sample: str


class Optimise(Request[Proposal]):
    """Critic: write a prompt that beats the rated ones, as CriSPO's and OPRO's optimisers do."""

    history: tuple[Rated, ...]
    cases: tuple[WorkedCase, ...]
    placeholders: tuple[str, ...]
    """Those that the writer may place; with none, it writes the instruction alone."""
    reasoning: bool
    frozen_prompt: str = ""
    goal: str = ""
    sample: str


class Write(Request[str]):
    """Critic: answer a plain request, such as to spoil an output for the judge's check."""

    text: str


class ZeraState(Frozen):
    system: str
    template: str
    task_type: str
    task_description: str


class RewriteState(Request[ZeraState]):
    """Critic: rewrite ZERA's four texts together."""

    state: ZeraState
    score: float
    cases: tuple[WorkedCase, ...]
    recent: tuple[Rated, ...]
    best: Rated
    sample: str
