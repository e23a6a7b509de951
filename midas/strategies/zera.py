"""ZERA: judge a few fresh rows on eight principles, and rewrite four texts together."""

from random import Random
from statistics import fmean

from midas.agents.messages import JudgeByPrinciples, Rated, RewriteState, WorkedCase, ZeraState
from midas.config.run import Config
from midas.prompt.rendering import question_position, with_system_text
from midas.prompt.wording import joined
from midas.result import Candidate
from midas.rows import Row, Splits
from midas.strategies.evidence import kept_share
from midas.strategies.guards import rewritten
from midas.strategies.needs import Needs, Workload, declares
from midas.strategies.search import ITERATIONS_DONE, Search, together

_RECENT = 4
_BEST_CASES, _WORST_CASES = 3, 2
_FINALISTS = 3


def _needs(config: Config, _: Splits) -> Needs:
    def workload(rounds: int) -> Workload:
        rows = rounds * config.zera.rows
        return Workload(rows, requests={"critic": rounds, "scorer": rows})

    return Needs(("critic", "scorer"), workload(3), workload(config.zera.iterations))


@declares(_needs)
async def zera(search: Search) -> str:
    settings, candidate = search.config.zera, search.start
    state = ZeraState(
        task_type="general",
        task_description="Write the expected output for each input.",
        **_texts_of(candidate),
    )
    means: dict[str, float] = {}
    random, rows = Random(search.config.seed), search.train + search.dev
    history: list[Rated] = []
    for iteration in range(settings.iterations):
        drawn = random.sample(rows, min(settings.rows, len(rows)))
        judged = await together(_judge(search, candidate, state, row, iteration) for row in drawn)
        cases = sorted(filter(None, judged), key=lambda pair: -pair[0])
        if not cases:
            continue
        score = fmean(score for score, _ in cases)
        means[candidate.id] = max(score, means.get(candidate.id, 0))
        best, *rivals = (search.candidates[n] for n in sorted(means, key=lambda n: -means[n]))
        search.select(best, means[best.id], rivals[: _FINALISTS - 1])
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
        if new := await search.ask(step, request):
            draft = rewritten(candidate, _wording_of(new, candidate))
            candidate = search.propose(draft, "critic", candidate, steps=[step])
            state = new.but(**_texts_of(candidate))
    return ITERATIONS_DONE if history else "the judge scored none of its outputs"


def _texts_of(candidate: Candidate) -> dict[str, str]:
    messages = candidate.prompt.messages
    system = messages[0]["content"] if messages[0]["role"] == "system" else ""
    return {"system": system, "template": messages[question_position(messages)]["content"]}


def _wording_of(state: ZeraState, parent: Candidate) -> str:
    messages = [dict(each) for each in parent.prompt.messages if each["role"] != "system"]
    messages[question_position(messages)]["content"] = state.template
    return joined(with_system_text(messages, state.system))


async def _judge(
    search: Search, candidate: Candidate, state: ZeraState, row: Row, iteration: int
) -> tuple[float, WorkedCase] | None:
    for outcome in await search.evaluate(candidate, [row], metrics=()):
        if not outcome.output:
            return 0, WorkedCase(row=row, output="(nothing)", feedback="0 of 100.")
        task = f"{state.task_type}: {state.task_description}"
        request = JudgeByPrinciples(row=row, output=outcome.output, task=task)
        if judgement := await search.ask(f"zera/{iteration}/{row.id}", request):
            score = judgement.score * kept_share(outcome)
            feedback = f"{score:.0f} of 100. {judgement.explanation}"
            return score, WorkedCase(row=row, output=outcome.output, feedback=feedback)
    return None
