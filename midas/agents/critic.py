"""The Critic agent: says what is wrong with a prompt and writes a better one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from midas.agents import templates
from midas.agents.client import ModelClient, Question, fill, with_instructions, write_cases
from midas.agents.edits import read_edits, write_edit_request
from midas.agents.messages import (
    Criticise,
    Edits,
    Optimise,
    Proposal,
    ProposeEdits,
    Rated,
    Revise,
    RewriteState,
    Write,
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
    def __init__(
        self, calls: Mailbox, models: ModelsConfig, instructions: str | None = None
    ) -> None:
        super().__init__(
            {
                ProposeEdits: self._propose_edits,
                Revise: self._revise,
                Write: self._write,
                Criticise: self._criticise,
                Optimise: self._optimise,
                RewriteState: self._rewrite_state,
            }
        )
        self._client = ModelClient(models, calls)
        self._has_rewriter = models.rewriter is not None
        self._instructions = instructions

    def _template(self, template: str) -> str:
        return with_instructions(template, self._instructions)

    async def _propose_edits(self, request: ProposeEdits) -> Edits | Failure:
        write, task = partial(write_edit_request, request, self._template(templates.EDIT)), ""
        if self._has_rewriter:
            critique = await self._critique(partial(write, templates.CRITIQUE_ONLY), request.sample)
            if isinstance(critique, Failure):
                return critique
            task = f"A reviewer found:\n{quote_prompt(critique)}\n\n"
        question = Question(
            role="rewriter" if self._has_rewriter else "critic",
            write=partial(write, task + templates.EDIT_FORM),
            read=partial(read_edits, request),
            reminder=templates.TAG_REMINDER.format(tag="edit"),
            max_tokens=_CRITIQUE_TOKENS,
            temperature=_TEMPERATURE,
            opening="<edit>",
            closing="</edit>",
            fits_budget=True,
            sample=request.sample,
        )
        return await self._client.ask(question)

    async def _revise(self, request: Revise) -> Proposal | Failure:
        write = partial(_write_revision, request, self._template(templates.REVISION))
        ask_for_prompt = partial(_ask_for_prompt, like=request.current.template)
        if not self._has_rewriter:
            question = ask_for_prompt(
                partial(write, templates.REVISE), "Suggestion", request.sample
            )
            both = replace(question, role="critic", opening="<Critique>\n-")
            return await self._client.ask(both)
        critique = await self._critique(partial(write, templates.CRITIQUE_ONLY), request.sample)
        if isinstance(critique, Failure):
            return critique

        def write_rewrite(room: int) -> str:
            return write(templates.REWRITE_ONLY.format(critique=_quoted(critique, room // 5)), room)

        question = ask_for_prompt(write_rewrite, "Suggestion", request.sample)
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
                self._template(templates.CRITICISE),
                room,
                partial(write_cases, request.cases),
                setting=_setting(request),
                prompt=quote_prompt(request.template),
                steps=steps,
            )

        return await self._critique(write, request.sample)

    async def _optimise(self, request: Optimise) -> Proposal | Failure:
        placeholders = ", ".join(request.placeholders)
        layout = templates.FREE_LAYOUT if placeholders else templates.FIXED_LAYOUT

        def write(room: int) -> str:
            setting = _setting(request)
            left = room - estimate_tokens(templates.OPTIMISE + templates.REASON_FIRST + setting)
            return fill(
                self._template(templates.OPTIMISE),
                room,
                partial(write_cases, request.cases),
                setting=setting,
                history=_write_history(request.history, left * 3 // 4, best_whole=True),
                layout=layout.format(placeholders=placeholders),
                steps=templates.REASON_FIRST if request.reasoning else templates.ANSWER_AT_ONCE,
            )

        best = max(request.history, key=lambda rated: rated.score).template
        question = _ask_for_prompt(write, "instruction", request.sample, like=best)
        if request.reasoning:
            question = replace(question, opening="")
        return await self._client.ask(question)

    async def _rewrite_state(self, request: RewriteState) -> ZeraState | Failure:
        state = request.state

        def write(room: int) -> str:
            return fill(
                self._template(templates.REWRITE_STATE),
                room,
                partial(write_cases, request.cases),
                score=_figure(request.score),
                history=_write_history(
                    [*dict.fromkeys((*request.recent, request.best))], room // 5
                ),
                system=quote_prompt(state.system),
                template=quote_prompt(state.template),
                task_type=_quoted(state.task_type, room // 16),
                task_description=_quoted(state.task_description, room // 8),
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
            least_reply=_reply_for(state.system + state.template),
            sample=request.sample,
        )
        return await self._client.ask(question)

    async def _write(self, request: Write) -> str | Failure:
        question = Question(
            role="critic",
            write=lambda _: request.text,
            read=lambda reply: reply.text.strip() or None,
            reminder="",
            max_tokens=_CRITIQUE_TOKENS,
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


def _reply_for(prompt: str) -> int:
    """Room to write a prompt of this length again, somewhat longer."""
    return estimate_tokens(prompt) * 3 // 2


def _ask_for_prompt(
    write: Callable[[int], str], tag: str, sample: str, *, like: str
) -> Question[Proposal]:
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
        least_reply=_reply_for(like),
        sample=sample,
    )


def _write_revision(request: Revise, template: str, task: str, room: int) -> str:
    prompt = quote_prompt(request.current.template)
    left = room - estimate_tokens(template + prompt + task)
    policy = clip(quote_data(request.policy), max(0, left // 4))
    history = _write_history(request.history, left // 5)
    return fill(
        template,
        room,
        partial(write_cases, request.cases),
        policy=policy and templates.POLICY.format(rules=policy),
        history=history and f"{templates.HISTORY}\n{history}",
        prompt=prompt,
        score=_figure(request.current.score),
        task=task,
    )


def _write_history(history: Sequence[Rated], room: int, *, best_whole: bool = False) -> str:
    """The rated prompts that fit, worst first. One that is to be rewritten is never cut."""
    entries: list[str] = []
    for rated in sorted(history, key=lambda rated: rated.score)[::-1]:
        is_whole = best_whole and not entries
        prompt = quote_prompt(rated.template) if is_whole else _quoted(rated.template, room // 2)
        entry = f'<earlier_prompt score="{_figure(rated.score)}">{prompt}</earlier_prompt>'
        if rated.critique:
            entry += f"\nCritique: {_quoted(rated.critique, room // 4)}"
        if not is_whole and estimate_tokens("\n".join([*entries, entry])) > room:
            break
        entries.append(entry)
    return "\n".join(reversed(entries))


def _figure(score: float) -> str:
    return f"{score:.{1 if score > 2 else 3}f}"


def _quoted(prompt: str, room: int) -> str:
    return clip(quote_prompt(prompt), max(0, room))


def _setting(request: Criticise | Optimise) -> str:
    if request.frozen_prompt:
        prompt = quote_prompt(request.frozen_prompt)
        return templates.SUFFIX_SETTING.format(prompt=prompt, goal=request.goal)
    if request.goal:
        return templates.GOAL_SETTING.format(goal=request.goal)
    return templates.TARGET_SETTING
