"""The Scorer agent: a model that judges an output against its reference, or against rules."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from string import digits

from midas.agents import replies, templates
from midas.agents.client import ModelClient, Question, fill, room_in, write_cases
from midas.agents.messages import Judge, JudgeByPrinciples, Judgement, WorkedCase
from midas.agents.scorer_templates import (
    GUIDE,
    JUDGE_BY_GUIDE,
    check_template,
    guide_dimensions,
)
from midas.config.metrics import JudgeConfig
from midas.config.models import ModelsConfig
from midas.llm.calls import Completion, Phase
from midas.mailbox import Failure, Mailbox, Responder
from midas.rows import Row
from midas.text import clip, estimate_tokens

REPLY_TOKENS = 400
_TASK_TOKENS = 100
_RUBRIC_TOKENS = 130
_GUIDE_SHARE = 0.5
_WEIGHT = re.compile(r"weight[^\w.]{0,5}(\d*\.?\d+)", re.IGNORECASE)


class Scorer(Responder):
    """`template` is the user's prompt for `Judge` requests, with the placeholders of our own."""

    def __init__(
        self, calls: Mailbox, models: ModelsConfig, judge: JudgeConfig, template: str | None = None
    ) -> None:
        super().__init__({Judge: self._judge, JudgeByPrinciples: self._judge_by_principles})
        self._client = ModelClient(models, calls)
        self._template = None if template is None else check_template(template)
        self._dimensions = judge.dimensions
        # The usual dimensions speak of a target. The user's own hold with or without one.
        is_usual = judge.dimensions == JudgeConfig().dimensions
        self._guide_dimensions = guide_dimensions() if is_usual else judge.dimensions
        self._guide = judge.guide.strip()

    async def _judge(self, request: Judge) -> Judgement | Failure:
        has_target = bool(request.row.references)
        dimensions = self._dimensions if has_target else self._guide_dimensions
        weights = {dimension.name: dimension.weight for dimension in dimensions}
        rubric = "\n".join(
            f"- {each.name}" + (f" ({each.description})" if each.description else "")
            for each in dimensions
        )
        template = self._template or (templates.JUDGE if has_target else JUDGE_BY_GUIDE)
        form = "\n".join(f"{name}: <number>" for name in weights)

        def write(room: int, cases: Callable[[int], str]) -> str:
            guide = self._guide_for(request.row, room)
            # Without the rubric, a user's own prompt would leave the judge nothing to go by.
            lacks_guide = guide and "{rubric}" not in template
            text = f"{{rubric}}\n\n{template}" if lacks_guide else template
            return fill(text, room, cases, rubric=rubric + guide, form=form)

        return await self._rate(request, write, weights, request.phase, REPLY_TOKENS)

    async def _judge_by_principles(self, request: JudgeByPrinciples) -> Judgement | Failure:
        form = "\n".join(f"{name}: <number>, weight <number>" for name in templates.PRINCIPLES)
        task = clip(replies.quote_data(request.task, templates.PRINCIPLES), _TASK_TOKENS)

        def write(room: int, cases: Callable[[int], str]) -> str:
            described = task + self._guide_for(request.row, room)
            return fill(templates.JUDGE_BY_PRINCIPLES, room, cases, task=described, form=form)

        weights = dict.fromkeys(templates.PRINCIPLES)
        return await self._rate(request, write, weights, "search", 2 * REPLY_TOKENS)

    def _guide_for(self, row: Row, room: int) -> str:
        """The paragraph that stands in for a reference, where the row has none."""
        if row.references or not self._guide:
            return ""
        return "\n\n" + GUIDE.format(guide=clip(self._guide, int(room * _GUIDE_SHARE)))

    async def _rate(
        self,
        request: Judge | JudgeByPrinciples,
        write: Callable[..., str],
        weights: dict[str, float] | dict[str, None],
        phase: Phase,
        max_tokens: int,
    ) -> Judgement | Failure:
        labels = list(weights)
        target = templates.OTHER_TARGET.join(request.row.references)
        row = request.row.model_copy(update={"references": (target,)})
        case = WorkedCase(row=row, output=request.output or "(nothing)")
        question = Question(
            role="scorer",
            write=lambda room: write(room, partial(write_cases, [case], labels=labels)),
            read=partial(_read_judgement, labels=labels, weights=list(weights.values())),
            reminder=templates.JUDGE_REMINDER.format(labels=", ".join(labels)),
            max_tokens=max_tokens,
            opening=f"{labels[0]}:",
            phase=phase,
        )
        return await self._client.ask(question)


def is_read_whole(row: Row, window: int | None, guide: str = "") -> bool:
    """Whether a judge with this context has room for the row and an output like its reference."""
    texts = (templates.JUDGE, row.context, row.input, *row.references, row.reference or guide)
    return estimate_tokens("".join(texts)) + _RUBRIC_TOKENS <= room_in(window, REPLY_TOKENS)


def _read_judgement(
    reply: Completion, labels: Sequence[str], weights: Sequence[float | None]
) -> Judgement | None:
    """The weighted mean of the reply's scores. A weight that is None is read from the reply."""
    # A number at the very end of a reply that was cut off may have lost digits.
    text = reply.text.rstrip(digits) if reply.cut_off else reply.text
    total = total_weight = 0.0
    for label, weight in zip(labels, weights, strict=True):
        if (found := replies.rating(text, label)) is None:
            return None
        score, rest = found
        if weight is None:
            weight = float(stated[1]) if (stated := _WEIGHT.search(rest)) else 1.0
        total += weight * score
        total_weight += weight
    if not total_weight:
        return None
    return Judgement(score=total / total_weight, explanation=replies.explanation(reply.text))
