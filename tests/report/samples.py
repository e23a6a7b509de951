"""Made-up results to render. No model wrote these outputs or earned these scores."""

from midas import result as records
from midas.evaluators.confusions import Confusion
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

CRITIQUE = "- Length: outputs run long"
SEED = Prompt(template="Summarise the ticket.\n\n{input}")
PLAIN = Prompt(template='Name the fault in the ticket. Start with "Issue: ".\n\n{input}')
BEST = PLAIN.but(examples=Examples(mode="similar", k=3))
SUFFIXED = Prompt(template=f"{PLAIN.template}\n\nBe faithful.")


def changed(record, **changes):
    return record.model_copy(update=changes)


def with_result(detail, **changes):
    return changed(detail, result=changed(detail.result, **changes))


def with_test(detail, **changes):
    return with_result(detail, test=changed(detail.result.test, **changes))


def keeping(detail, prompt):
    return with_result(detail, prompt=ready(prompt), static_prompt=ready(prompt))


def ready(prompt):
    rows = [Row(id=n, input=f"Ticket {n}", references=(f"Issue: {n}",)) for n in range(40)]
    return ReadyPrompt.of(prompt, ExamplePool(rows))


def figures(prompt, rouge1, tokens, usd_per_token=2e-6, **others):
    return records.Tested(
        prompt=ready(prompt),
        scores={"rouge2": rouge1 / 2, "rouge1": rouge1},
        tokens_per_row=tokens,
        usd_per_row=usd_per_token and tokens * usd_per_token,
        cut_off=0,
        carried_over=0,
    ).but(**others)


def exchanged(request, reply="Be brief.", role="critic"):
    messages = [{"role": "user", "content": request}]
    return (records.Exchange(role=role, messages=messages, reply=reply),)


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
            "static": figures(PLAIN, 34.2, 131),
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
        static_prompt=ready(PLAIN),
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
            candidate("plain", "seed", prompt=PLAIN, critique=CRITIQUE, steps=("edits/0",)),
            candidate("loser", "seed", dropped="behind: -4 ± 2 on 12 rows", steps=("edits/0",)),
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
    exchanges = {
        "edits/0": exchanged("Here are six errors.", "Name the fault."),
        "rules": exchanged("Read these rows.", "1. Leave out greetings.", "patterns"),
    }
    return RunDetail(result=result, policy=policy, rows=rows, exchanges=exchanges)


def just_started_run():
    detail = changed(keeping(finished_run(), SEED), policy=Policy(), rows=(), exchanges={})
    return with_result(
        detail,
        finished=False,
        test=None,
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
    tree = [candidate("0", prompt=SEED, origin="seed")]
    tree += [candidate(str(n), str((n - 1) // 2 * 2), score=n / 4) for n in range(1, 300)]
    long_text = "The printer jams on every second page. " * 100 + "x" * 400
    rows = [row(n, f"{long_text} code{n}z", "Jam", long_text, n % 50 - 20) for n in range(1, 501)]
    return with_result(changed(finished_run(), rows=tuple(rows)), candidates=tuple(tree))


def run_with_text(text):
    """A run with `text` in every place that a user or a model fills."""
    detail = finished_run()
    prompt = Prompt(template=f"{text}\n{{input}}", system=text, answer_tag=text)
    scores = {text: 40.0, f"fields.{text}": 40.0}
    confusions = {text: Confusion(counts={text: {text: 1}})}
    seed, best = (figures(p, 40, 100, scores=scores, confusions=confusions) for p in (SEED, prompt))
    outcome = Outcome(row=1, output=text, scores={}, explanation=text, carried_over=(text,))
    shown = Row(id=1, input=text * 4, references=(text,), context=text, group=text)
    shown = shown.but(variables={text: f"{text}!"}, history=({"role": text, "content": text},))
    rules = Policy(measured=(Prefix(prefix=text),), static=(text,), learned=(text,))
    rows = (changed(detail.rows[0], row=shown, before=outcome, after=outcome),)
    rows += (rows[0].but(failure_after=text),)
    child = candidate(text, "seed", prompt=prompt, origin=text, critique=text, dropped=text)
    exchanges = {text: exchanged(text, text, text)}
    return with_result(
        changed(keeping(detail, prompt), policy=rules, rows=rows, exchanges=exchanges),
        **dict.fromkeys(("summary", "strategy", "objective", "stopped_because"), text),
        test=changed(detail.result.test, prompts={"seed": seed, "best": best}),
        removed=(text,),
        conflicts=(records.Conflict(rule=text, sentence=text),),
        rule_worth=(records.RuleWorth(rule=text, gain=1, error=1, rows=1),),
        notes=(text,),
        failures={text: 1},
        split_sizes={text: 1},
        usage=Usage.total({text: Cost()}, {text: 1}),
        generation=changed(detail.result.generation, model=text),
        candidates=(detail.result.candidates[0], child),
    )


def turned_down(verdict="worse", gain=-6.0, interval=(-9.0, -2.0)):
    """A run whose pick scored lower, so that the user keeps the seed."""
    prompts = {"seed": figures(SEED, 14.1, 96), "best": figures(BEST, 14.1 + gain, 388)}
    figured = {"best": prompts["best"].scores, "gain": gain, "interval": interval}
    detail = with_test(finished_run(), verdict=verdict, prompts=prompts, **figured)
    return with_result(keeping(detail, SEED), summary="The seed prompt is kept.")


def suffix_rejected():
    prompts = {
        "seed": figures(SEED, 14.1, 96),
        "best": figures(SUFFIXED, 41.5, 150),
        "before_suffix": figures(PLAIN, 43, 131),
    }
    return keeping(with_test(finished_run(), prompts=prompts), PLAIN)


def unfinished_run():
    return with_result(changed(finished_run(), rows=()), test=None, finished=False)


def with_failed_rows():
    """Of 12 test rows, 4 are scored, 2 are left out and 6 were not run. The winner failed on 1."""
    detail = finished_run()
    first, *others = detail.rows
    failed = first.but(after=first.after.but(output=""), score_after=0, failure_after="too_long")
    prompts = detail.result.test.prompts | {"best": figures(BEST, 41.5, 388, failed=1, cut_off=2)}
    detail = with_test(changed(detail, rows=(failed, *others)), prompts=prompts, failed_rows=2)
    return with_result(detail, split_sizes={"train": 40, "test": 12})


def judged_without_references():
    detail = finished_run()
    rows = tuple(each.but(row=each.row.but(references=())) for each in detail.rows)
    prompts = {
        name: each.but(scores={"judge": each.scores["rouge1"]})
        for name, each in detail.result.test.prompts.items()
    }
    check = records.JudgeCheck(reference=90, broken_rule=88, blind=False, weak_on=("broken_rule",))
    detail = with_test(changed(detail, rows=rows), prompts=prompts)
    return with_result(detail, objective="judge", judge_check=check)


def structured_run(labels=("low", "high"), booleans=10):
    """The seed always gives the first label and false. The winner is always right."""

    def tested(prompt, score, given):
        def confusion(values):
            return Confusion(counts={each: {given(each, values): 2} for each in values})

        flags = {f"topics.topic_{n}": confusion(("false", "true")) for n in range(booleans)}
        scores = {"fields": score, "fields.priority": score - 10, "fields.topics": score}
        confusions = {"priority": confusion(labels)} | flags
        return figures(prompt, score, 100, scores=scores, confusions=confusions)

    prompts = {
        "seed": tested(SEED, 50, lambda _, values: values[0]),
        "best": tested(PLAIN, 100, lambda expected, _: expected),
    }
    detail = keeping(with_test(finished_run(), prompts=prompts), PLAIN)
    return with_result(detail, objective="fields")
