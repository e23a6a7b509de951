"""The Critic agent: says what is wrong with a prompt and writes a better one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from midas.agents import templates
from midas.agents.client import ModelClient, Question, fill, write_cases
from midas.agents.messages import (
    Criticise,
    Optimise,
    Proposal,
    Rated,
    Revise,
    RewriteState,
    ZeraState,
)
from midas.agents.replies import before_tag, quote_data, quote_prompt, tagged
from midas.config.models import ModelsConfig
from midas.llm.calls import Completion
from midas.mailbox import Failure, Mailbox, Responder
from midas.text import clip, estimate_tokens

_REPLY_TOKENS = 1600
_CRITIQUE_TOKENS = 1000
_TEMPERATURE = 1.0


class Critic(Responder):
    def __init__(self, calls: Mailbox, models: ModelsConfig) -> None:
        super().__init__(
            {
                Revise: self._revise,
                Criticise: self._criticise,
                Optimise: self._optimise,
                RewriteState: self._rewrite_state,
            }
        )
        self._client = ModelClient(models, calls)
        self._has_rewriter = models.rewriter is not None

    async def _revise(self, request: Revise) -> Proposal | Failure:
        write = partial(_write_revision, request)
        if not self._has_rewriter:
            question = _ask_for_prompt(
                partial(write, templates.REVISE), "Suggestion", request.sample
            )
            both = replace(question, role="critic", opening="<Critique>\n-")
            return await self._client.ask(both)
        critique = await self._critique(partial(write, templates.CRITIQUE_ONLY), request.sample)
        if isinstance(critique, Failure):
            return critique

        def write_rewrite(room: int) -> str:
            return write(templates.REWRITE_ONLY.format(critique=_quoted(critique, room // 5)), room)

        question = _ask_for_prompt(write_rewrite, "Suggestion", request.sample)
        proposal = await self._client.ask(question)
        if isinstance(proposal, Failure):
            return proposal
        return Proposal(template=proposal.template, critique=critique)

    async def _criticise(self, request: Criticise) -> str | Failure:
        aspects = request.aspects
        steps = (
            templates.ASPECT_STEPS[aspects]
            if isinstance(aspects, str)
            else templates.GIVEN_ASPECTS.format(aspects="; ".join(aspects))
        )

        def write(room: int) -> str:
            return fill(
                templates.CRITICISE,
                room,
                partial(write_cases, request.cases),
                setting=_setting(request, room // 5),
                prompt=_quoted(request.template, room // 3),
                steps=steps,
            )

        return await self._critique(write, request.sample)

    async def _optimise(self, request: Optimise) -> Proposal | Failure:
        placeholders = ", ".join(request.placeholders)
        layout = templates.FREE_LAYOUT if placeholders else templates.FIXED_LAYOUT

        def write(room: int) -> str:
            setting = _setting(request, room // 5)
            left = room - estimate_tokens(templates.OPTIMISE + templates.REASON_FIRST + setting)
            return fill(
                templates.OPTIMISE,
                room,
                partial(write_cases, request.cases),
                setting=setting,
                history=_write_history(request.history, left * 3 // 4),
                layout=layout.format(placeholders=placeholders),
                steps=templates.REASON_FIRST if request.reasoning else templates.ANSWER_AT_ONCE,
            )

        question = _ask_for_prompt(write, "instruction", request.sample)
        if request.reasoning:
            question = replace(question, opening="")
        return await self._client.ask(question)

    async def _rewrite_state(self, request: RewriteState) -> ZeraState | Failure:
        state = request.state

        def write(room: int) -> str:
            return fill(
                templates.REWRITE_STATE,
                room,
                partial(write_cases, request.cases),
                score=f"{request.score:.1f}",
                history=_write_history(
                    [*dict.fromkeys((*request.recent, request.best))], room // 5
                ),
                **{name: _quoted(text, room // 8) for name, text in state},
            )

        def read(reply: Completion) -> ZeraState | None:
            if template := tagged(reply.text, "user_prompt", complete=not reply.cut_off):
                return ZeraState(
                    template=template,
                    system=tagged(reply.text, "system_prompt") or state.system,
                    task_type=tagged(reply.text, "task_type") or state.task_type,
                    task_description=tagged(reply.text, "task_description")
                    or state.task_description,
                )
            return None

        question = Question(
            role="rewriter",
            write=write,
            read=read,
            reminder=templates.TAG_REMINDER.format(tag="user_prompt"),
            max_tokens=_REPLY_TOKENS,
            temperature=_TEMPERATURE,
            opening="<task_type>",
            second_opening="<user_prompt>",
            closing="</user_prompt>",
            sample=request.sample,
        )
        return await self._client.ask(question)

    async def _critique(self, write: Callable[[int], str], sample: str) -> str | Failure:
        question = Question(
            role="critic",
            write=write,
            # A critique is advice, so one without its tags or its end is still of use.
            read=lambda reply: (
                tagged(reply.text, "Critique", complete=True) or reply.text.strip() or None
            ),
            reminder=templates.TAG_REMINDER.format(tag="Critique"),
            max_tokens=_CRITIQUE_TOKENS,
            temperature=_TEMPERATURE,
            opening="<Critique>\n-",
            closing="</Critique>",
            sample=sample,
        )
        return await self._client.ask(question)


def _ask_for_prompt(write: Callable[[int], str], tag: str, sample: str) -> Question[Proposal]:
    def read(reply: Completion) -> Proposal | None:
        template = tagged(reply.text, tag, complete=not reply.cut_off)
        critique = tagged(before_tag(reply.text, tag), "Critique", complete=True) or ""
        return Proposal(template=template, critique=critique) if template else None

    return Question(
        role="rewriter",
        write=write,
        read=read,
        reminder=templates.TAG_REMINDER.format(tag=tag),
        max_tokens=_REPLY_TOKENS,
        temperature=_TEMPERATURE,
        opening=f"<{tag}>",
        second_opening=f"<{tag}>",
        closing=f"</{tag}>",
        sample=sample,
    )


def _write_revision(request: Revise, task: str, room: int) -> str:
    prompt = _quoted(request.current.template, room // 3)
    left = room - estimate_tokens(templates.REVISION + prompt + task)
    policy = clip(quote_data(request.policy), max(0, left // 4))
    failed = _newest_that_fit(
        [f"<failed_prompt>{quote_prompt(text)}</failed_prompt>" for text in request.failed],
        left // 8,
    )
    history = _write_history(request.history, left // 5)
    return fill(
        templates.REVISION,
        room,
        partial(write_cases, request.cases, input_tokens=request.input_tokens),
        policy=policy and templates.POLICY.format(rules=policy),
        history=history and f"{templates.HISTORY}\n{history}",
        failed=failed and f"{templates.FAILED}\n{failed}",
        prompt=prompt,
        score=f"{request.current.score:.1f}",
        task=task,
    )


def _write_history(history: Sequence[Rated], room: int) -> str:
    """The rated prompts that fit, worst first."""
    entries = []
    for rated in sorted(history, key=lambda rated: rated.score):
        prompt = _quoted(rated.template, room // 2)
        entry = f'<earlier_prompt score="{rated.score:.1f}">{prompt}</earlier_prompt>'
        if rated.critique:
            entry += f"\nCritique: {_quoted(rated.critique, room // 4)}"
        entries.append(entry)
    return _newest_that_fit(entries, room)


def _newest_that_fit(entries: list[str], room: int) -> str:
    while entries and estimate_tokens("\n".join(entries)) > room:
        entries = entries[1:]
    return "\n".join(entries)


def _quoted(prompt: str, room: int) -> str:
    return clip(quote_prompt(prompt), max(0, room))


def _setting(request: Criticise | Optimise, room: int) -> str:
    if request.frozen_prompt:
        prompt = _quoted(request.frozen_prompt, room)
        return templates.SUFFIX_SETTING.format(prompt=prompt, goal=request.goal)
    if request.goal:
        return templates.GOAL_SETTING.format(goal=request.goal)
    return templates.TARGET_SETTING
