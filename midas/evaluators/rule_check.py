"""Test a judge that has no references, on outputs that keep the rules and that break one."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from statistics import fmean

from midas.agents.messages import Judge, Judgement
from midas.agents.replies import tagged
from midas.evaluators.judge_check import NOTICED_GAP, Control, JudgeCheck, least_related
from midas.rows import Row
from midas.style.controls import break_format, break_rule
from midas.style.grounding import checks_of
from midas.text import clip, sentences

ROWS = 6
MOST_CALLS = 5 * ROWS
"""For each row: two rewrites and three judgements, a judge's second tries aside."""

_CLEAR_GAP = 10
_LEAST_SHARE_LOWER = 0.8
_TOKENS_SHOWN = 600

_REWRITE = """\
A team has these rules for its texts:
{guide}

This text was written for the input that follows it.
<text>{output}</text>
<input>{input}</input>

{change} Reply with the whole text between <text> and </text>."""
_MEND = "Change the text as little as it takes to keep every rule."
_BREAK = (
    "To test a grader, change the text so that it plainly breaks this rule, and leave the rest "
    "as it is: {rule}\n"
)

Write = Callable[[str], Awaitable[str | None]]
"""A model's reply to a text, or None if the call failed."""


async def check_judge_by_rules(
    judge: Callable[[Judge], Awaitable[Judgement | None]],
    outputs: Sequence[tuple[Row, str]],
    guide: str,
    write: Write,
) -> JudgeCheck:
    """The judge is blind unless it scores nearly every spoilt output below its original.

    `outputs` are rows with what a prompt wrote for them. Each is mended first: where an output
    already breaks the rules, a sharp judge has nothing to lower.
    """
    rules = [rule for rule in sentences(guide) if _is_rule(rule)]
    samples = [(row, output) for row, output in outputs if output.strip()][:ROWS]
    if not samples:
        return JudgeCheck(blind=True)
    rows = [row for row, _ in samples]
    rewriter = _Rewriter(guide, rules, write)
    good = await asyncio.gather(*(rewriter.mended(*sample) for sample in samples))
    spoilt = await asyncio.gather(*map(rewriter.broken, rows, good, range(ROWS)))
    control: Control = "broken_rule"
    if 2 * sum(map(bool, spoilt)) <= len(rows):
        control, spoilt = "broken_format", [break_format(text, ()) for text in good]

    async def score(row: Row, output: str | None) -> float | None:
        judgement = await judge(Judge(row=row, output=output)) if output else None
        return judgement.score if judgement else None

    async def scores(texts: Sequence[str | None]) -> list[float | None]:
        return await asyncio.gather(*map(score, rows, texts))

    kept, broken = await asyncio.gather(scores(good), scores(spoilt))
    gaps = _gaps(kept, broken)
    means = {"reference": _mean(kept), control: _mean(broken)}
    noticed = sum(gap > 0 for gap in gaps) >= _LEAST_SHARE_LOWER * len(gaps)
    if 2 * len(gaps) <= len(rows) or not noticed or fmean(gaps) < _CLEAR_GAP:
        return JudgeCheck.model_validate(means | {"blind": True})
    others = [least_related(text, good) for text in good]
    unrelated = await scores([None if a == b else a for a, b in zip(others, good, strict=True)])
    weak_on = ["broken_rule"] if control != "broken_rule" else []
    if (drops := _gaps(kept, unrelated)) and fmean(drops) < NOTICED_GAP:
        weak_on.append("unrelated")
    return JudgeCheck.model_validate(
        means | {"unrelated": _mean(unrelated), "blind": False, "weak_on": weak_on}
    )


class _Rewriter:
    def __init__(self, guide: str, rules: Sequence[str], write: Write) -> None:
        self._guide = clip(guide, _TOKENS_SHOWN)
        self._rules = rules
        self._write = write

    async def mended(self, row: Row, output: str) -> str:
        def faults(text: str) -> int:
            checks = (check for rule in self._rules for check in checks_of(rule))
            return sum(check(text, row.input) is False for check in checks)

        rewritten = await self._rewrite(row, output, _MEND)
        return rewritten if rewritten and faults(rewritten) <= faults(output) else output

    async def broken(self, row: Row, output: str, turn: int) -> str | None:
        """Rules take turns. Code breaks one where it can, as it is then sure to be broken."""
        if not self._rules:
            return None
        first = turn * max(1, len(self._rules) // ROWS) % len(self._rules)
        rule, *others = [*self._rules[first:], *self._rules[:first]]
        return (
            break_rule(rule, output, row.input)
            or await self._rewrite(row, output, _BREAK.format(rule=rule))
            or next(filter(None, (break_rule(each, output, row.input) for each in others)), None)
        )

    async def _rewrite(self, row: Row, output: str, change: str) -> str | None:
        """None unless the model gave a text that differs."""
        input = clip(row.input, _TOKENS_SHOWN)
        request = _REWRITE.format(guide=self._guide, output=output, input=input, change=change)
        text = tagged(await self._write(request) or "", "text")
        return None if text == output.strip() else text


def _is_rule(sentence: str) -> bool:
    """A guide also has headings, and numbers that read as sentences."""
    return any(map(str.isalpha, sentence)) and sentence[0] != "#" and sentence[-1] != ":"


def _gaps(before: Sequence[float | None], after: Sequence[float | None]) -> list[float]:
    return [a - b for a, b in zip(before, after, strict=True) if a is not None and b is not None]


def _mean(scores: Sequence[float | None]) -> float | None:
    given = [score for score in scores if score is not None]
    return fmean(given) if given else None
