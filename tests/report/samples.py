"""Made-up results to render. No model wrote these outputs or earned these scores."""

from midas import result as records
from midas.evaluators.messages import Outcome
from midas.llm.calls import Cost, Usage
from midas.prompt.pool import ExamplePool, ReadyPrompt
from midas.prompt.template import Examples, Prompt
from midas.result import Candidate, Milestone, RunDetail
from midas.rows import Row
from midas.style.policy import Policy
from midas.style.wording_rules import Length, Prefix

HOSTILE = (
    '"\'></div></title></style></script><script>document.title="ran"</script>'
    "<img src=missing.png onerror=\"document.title='ran'\">{{ 7 * 7 }}&amp;"
)

SEED = Prompt(template="Summarise the ticket.\n\n{input}")
PLAIN = Prompt(template='Name the fault in the ticket. Start with "Issue: ".\n\n{input}')
BEST = PLAIN.but(examples=Examples(mode="similar", k=3))


def changed(record, **changes):
    return record.model_copy(update=changes)


def with_result(detail, **changes):
    return changed(detail, result=changed(detail.result, **changes))


def ready(prompt):
    return ReadyPrompt.of(prompt, ExamplePool(()))


def figures(prompt, rouge1, tokens, usd=0.0002):
    return records.Tested(
        prompt=ready(prompt),
        scores={"rouge2": rouge1 / 2, "rouge1": rouge1},
        tokens_per_row=tokens,
        usd_per_row=usd,
        cut_off=0,
        carried_over=0,
    )


def row(number, input, before, after, gain, reference="Issue: card refused", reasons=""):
    return records.TestedRow(
        row=Row(id=number - 1, input=input, references=(reference,)),
        before=Outcome(row=number - 1, output=before, scores={}),
        after=Outcome(row=number - 1, output=after, scores={}, explanation=reasons),
        score_before=40,
        score_after=40 + gain,
    )


def candidate(id, parent=None, **fields):
    defaults = {"prompt": Prompt(template=f"Wording {id}.\n\n{{input}}"), "origin": "critic"}
    scored = {"rows": 12, "score": 30.0, "tokens_per_row": 120.0}
    return Candidate(id=id, parent=parent, **defaults | scored | fields)


def finished_run():
    test = records.FinalTest(
        rows=4,
        seed={"rouge1": 14.1},
        best={"rouge1": 41.5},
        gain=27.4,
        interval=(20.1, 34.0),
        verdict="better",
        detectable=7.3,
        prompts={
            "seed": figures(SEED, 14.1, 96),
            "best": figures(BEST, 41.5, 388),
            "without_examples": figures(PLAIN, 34.2, 131),
        },
    )
    spending = {
        "generator": Cost(calls=800, input_tokens=280_000, output_tokens=12_000, usd=0.16),
        "critic": Cost(calls=12, input_tokens=21_000, output_tokens=2_200, usd=0.25),
    }
    result = records.Result(
        finished=True,
        strategy="race",
        objective="rouge1",
        prompt=ready(BEST),
        test=test,
        usage=Usage.total(spending, {"rate_limit": 7}),
        summary="The new prompt is better than the seed.",
        notes=("The test set is small.",),
        stopped_because="progress had stopped",
        seconds=252,
        generation=records.Generation(model="openai/small", max_tokens=64, temperature=0),
        split_sizes={"train": 40, "dev": 30, "test": 4},
        judge_check=records.JudgeCheck(
            reference=96, unrelated=11, invented_fact=88, blind=False, weak_on=("invented_fact",)
        ),
        failures={"unparsable": 2},
        candidates=(
            candidate("seed", prompt=SEED, origin="seed", score=15.0),
            candidate("plain", "seed", prompt=PLAIN, critique="- Length: outputs run long"),
            candidate("loser", "seed", dropped="behind the leader on 12 rows"),
            candidate("best", "plain", prompt=BEST, origin="examples", score=44.0),
        ),
        milestones=(
            Milestone(candidate="seed", score=15, tokens=4_000, seconds=5),
            Milestone(candidate="best", score=44, tokens=190_000, seconds=150),
        ),
    )
    rules = (Prefix(prefix="Issue: ", support=0.97), Length(unit="words", low=2, high=6))
    rows = (
        row(1, "My card was refused.", "A card failed.", "Issue: card refused", 60),
        row(2, "The Export is slow.", "Issue: slow", "Slow export", -25, reasons="No prefix."),
        row(3, "لا أستطيع تسجيل الدخول.", "مشكلة", "Issue: تسجيل الدخول", 10),
        row(4, "請求書が届きません。", "請求書", "Issue: 請求書の未着", -5),
    )
    policy = Policy(measured=rules, learned=("Leave out greetings.",))
    return RunDetail(result=result, policy=policy, rows=rows)


def just_started_run():
    detail = changed(finished_run(), policy=Policy(), rows=())
    return with_result(
        detail,
        finished=False,
        test=None,
        prompt=ready(SEED),
        usage=Usage.total({}, {}),
        summary="The search is still going.",
        notes=(),
        stopped_because="",
        judge_check=None,
        failures={},
        candidates=(),
        milestones=(),
    )


def huge_run():
    """300 candidates in which every second one branches off, and 500 long rows."""
    family = [candidate("0", prompt=SEED, origin="seed")]
    family += [candidate(str(n), str((n - 1) // 2 * 2), score=n / 4) for n in range(1, 300)]
    long_text = "The printer jams on every second page. " * 100 + "x" * 400
    rows = [row(n, f"{long_text} code{n}z", "Jam", long_text, n % 50 - 20) for n in range(1, 501)]
    return with_result(changed(finished_run(), rows=tuple(rows)), candidates=tuple(family))


def run_with_text(text):
    """A run with `text` in every place that a user or a model fills."""
    detail = finished_run()
    prompt = Prompt(template=f"{text}\n{{input}}", system=text, answer_tag=text)
    tested = changed(figures(prompt, 40, 100), scores={text: 40.0})
    outcome = Outcome(row=1, output=text, scores={}, explanation=text, carried_over=(text,))
    shown = Row(id=1, input=text * 4, references=(text,), context=text)
    rules = Policy(measured=(Prefix(prefix=text),), static=(text,), learned=(text,))
    rows = (changed(detail.rows[0], row=shown, before=outcome, after=outcome),)
    child = candidate(text, "seed", prompt=prompt, origin=text, critique=text, dropped=text)
    return with_result(
        changed(detail, policy=rules, rows=rows),
        **dict.fromkeys(("summary", "strategy", "objective", "stopped_because"), text),
        prompt=ready(prompt),
        test=changed(detail.result.test, prompts={"best": tested, "without_examples": tested}),
        notes=(text,),
        failures={text: 1},
        split_sizes={text: 1},
        usage=Usage.total({text: Cost()}, {text: 1}),
        generation=changed(detail.result.generation, model=text),
        candidates=(detail.result.candidates[0], child),
    )
