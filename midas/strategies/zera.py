"""ZERA: judge a few fresh rows on eight principles, and rewrite four texts together."""

from random import Random
from statistics import fmean

from midas.agents.messages import JudgeByPrinciples, Rated, RewriteState, WorkedCase, ZeraState
from midas.evaluators.evaluator import CUT_OFF_SHARE
from midas.prompt.template import without_placeholders
from midas.result import Candidate
from midas.rows import Row
from midas.strategies.guards import repaired
from midas.strategies.search import ITERATIONS_DONE, Search, together

_RECENT = 4
_BEST_CASES, _WORST_CASES = 3, 2


async def zera(search: Search) -> str:
    settings, candidate = search.config.zera, search.seed
    state = ZeraState(
        system=candidate.prompt.system,
        template=candidate.prompt.template,
        task_type="general",
        task_description="Write the expected output for each input.",
    )
    random, rows = Random(search.config.seed), search.train + search.dev
    history: list[Rated] = []
    for iteration in range(settings.iterations):
        drawn = random.sample(rows, min(settings.rows, len(rows)))
        judged = await together(_judge(search, candidate, state, row, iteration) for row in drawn)
        cases = sorted(filter(None, judged), key=lambda pair: -pair[0])
        if not cases:
            continue
        score = fmean(score for score, _ in cases)
        if all(score > earlier.score for earlier in history):
            search.select(candidate, score)
        history.append(Rated(template=f"{state.system}\n\n{state.template}", score=score))
        if score >= settings.good_enough or iteration == settings.iterations - 1:
            continue
        extremes = cases[:_BEST_CASES] + cases[_BEST_CASES:][-_WORST_CASES:]
        step = f"zera/{iteration}"
        request = RewriteState(
            state=state,
            score=score,
            cases=tuple(case for _, case in extremes),
            recent=tuple(history[-_RECENT:]),
            best=max(history, key=lambda rated: rated.score),
            sample=step,
        )
        if rewritten := await search.ask(step, request):
            texts = {
                "template": repaired(search, rewritten.template, candidate.prompt).template,
                "system": without_placeholders(rewritten.system),
            }
            candidate = search.enter(candidate.prompt.but(**texts), "critic", candidate)
            state = rewritten.model_copy(update=texts)
    return ITERATIONS_DONE if history else "the judge scored none of its outputs"


async def _judge(
    search: Search, candidate: Candidate, state: ZeraState, row: Row, iteration: int
) -> tuple[float, WorkedCase] | None:
    for outcome in await search.evaluate(candidate, [row], metrics=()):
        if not outcome.output:
            return 0, WorkedCase(row=row, output="(nothing)", feedback="0 of 100.")
        task = f"{state.task_type}: {state.task_description}"
        request = JudgeByPrinciples(row=row, output=outcome.output, task=task)
        if judgement := await search.ask(f"zera/{iteration}/{row.id}", request):
            score = judgement.score * (CUT_OFF_SHARE if outcome.cut_off else 1)
            feedback = f"{score:.0f} of 100. {judgement.explanation}"
            return score, WorkedCase(row=row, output=outcome.output, feedback=feedback)
    return None
