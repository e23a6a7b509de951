import re
from random import Random

import numpy as np
import pytest
from rouge_score.rouge_scorer import RougeScorer

from benchmarks.simulation import SEED_PROMPT, SimulatedTask, rules

TASK = SimulatedTask(size=200)
WANTED = sorted(TASK.book.wanted)
HARMFUL = [topic for topic in rules.TOPICS if topic not in WANTED]
ROUGE = RougeScorer(["rouge1"])


def prompt_with(topics):
    return " ".join([SEED_PROMPT, *map(rules.sentence, topics)])


def ask(model, text, sample=0, task=TASK):
    return task.reply(model, [{"role": "user", "content": text}], sample)


def scores(prompt, rows, task=TASK):
    outputs = [ask("generator", f"{prompt}\n{row['input']}", task=task) for row in rows]
    pairs = zip(rows, outputs, strict=True)
    return [100 * ROUGE.score(row["reference"], text)["rouge1"].fmeasure for row, text in pairs]


def revision_request(prompt, rows, extra=""):
    cases = "".join(
        f"<case><input>{row['input']}</input>"
        f"<output>{ask('generator', prompt + row['input'])}</output>"
        f"<target>{row['reference']}</target></case>"
        for row in rows
    )
    return f"<current_prompt>{prompt}</current_prompt>{extra}{cases} Give a <Suggestion>."


def suggested_topics(request, samples=150):
    return [rules.stated(ask("critic", request, sample)) for sample in range(samples)]


def test_a_request_and_a_sample_fix_the_reply():
    request = TASK.rows[0]["input"]
    assert ask("generator", request) == ask("generator", request, task=SimulatedTask(size=200))
    assert ask("generator", request) != ask("generator", request, sample=1)


def test_spreads_are_near_those_of_a_real_model():
    # The prompts are those of a search half-way through.
    rng = Random(0)
    prompts = [
        prompt_with(rng.sample(WANTED, rng.randint(0, 6)) + rng.sample(HARMFUL, rng.randint(0, 2)))
        for _ in range(24)
    ]
    matrix = np.array([scores(prompt, TASK.rows[:100]) for prompt in prompts])
    by_prompt, by_row = matrix.mean(axis=1, keepdims=True), matrix.mean(axis=0)
    noise = matrix - by_prompt - by_row + matrix.mean()
    assert [by_prompt.std(), by_row.std(), noise.std()] == pytest.approx(
        [5.2, 14.1, 10.7], rel=0.15
    )


@pytest.mark.parametrize("topics", [[], WANTED, WANTED[:6] + HARMFUL[:2]])
def test_the_true_score_is_what_rouge_measures(topics):
    prompt = prompt_with(topics)
    assert np.mean(scores(prompt, TASK.rows)) == pytest.approx(TASK.true_score(prompt), abs=2.5)


def test_rules_hold_most_of_the_headroom_and_examples_help_less_and_less():
    by_examples = [TASK.true_score(SEED_PROMPT, examples) for examples in range(8)]
    steps = np.diff(by_examples)
    assert all(steps > 0) and all(np.diff(steps) < 0)
    assert TASK.true_score(prompt_with(WANTED)) - by_examples[0] > 3 * sum(steps)
    assert TASK.true_score(prompt_with(HARMFUL[:1])) < by_examples[0]


def test_inline_examples_raise_the_measured_score():
    examples = "\n".join(f"{row['input']} {row['reference']}" for row in TASK.rows[:4])
    rows = TASK.rows[4:]
    assert np.mean(scores(examples, rows)) > np.mean(scores(SEED_PROMPT, rows)) + 2


def test_in_flat_mode_prompts_differ_only_by_noise():
    flat = SimulatedTask(size=200, flat=True)
    good, bad = prompt_with(WANTED), prompt_with(HARMFUL)
    assert flat.true_score(good, examples=5) == flat.true_score(bad)
    gains = np.subtract(scores(good, flat.rows, flat), scores(bad, flat.rows, flat))
    assert abs(gains.mean()) < 2 and gains.std() > 5


def test_the_critic_helps_less_than_half_the_time_and_less_when_shown_no_rows():
    prompt = prompt_with(WANTED[:4])

    def share_that_help(rows):
        proposals = suggested_topics(revision_request(prompt, rows))
        return np.mean(
            [TASK.true_score(prompt_with(p)) > TASK.true_score(prompt) for p in proposals]
        )

    assert share_that_help([]) + 0.1 < share_that_help(TASK.rows[:5]) < 0.5


def test_the_critic_does_not_guess_what_failed():
    failed = f"<failed_prompt>{prompt_with(HARMFUL)}</failed_prompt>"
    proposals = suggested_topics(revision_request(SEED_PROMPT, TASK.rows[:3], failed))
    assert set().union(*proposals) <= set(WANTED)


def test_the_optimiser_applies_a_critique_to_the_best_prompt():
    request = (
        f'<earlier_prompt score="1">{prompt_with(["venue"])}</earlier_prompt>'
        f'<earlier_prompt score="2">{prompt_with(["owner"])}</earlier_prompt>'
        "<Critique>It should ask for the tariff.</Critique> Answer in <instruction> tags."
    )
    assert rules.stated(ask("critic", request)) == {"owner", "tariff"}


@pytest.mark.parametrize(
    ("request_text", "form"),
    [
        ("<Critique> and <Suggestion>", r"<Critique>.+</Critique>\n<Suggestion>.+{input}</Sugg.+"),
        ("<Critique>", "<Critique>[^<]+</Critique>"),
        ("<instruction>", "<instruction>[^<]+</instruction>"),
        ("numbered rules", r"(\d\. [^\n]+\n?)+"),
    ],
)
def test_the_critic_keeps_the_form_asked_for(request_text, form):
    assert re.fullmatch(form, ask("critic", request_text), re.DOTALL)


def test_a_begun_reply_is_continued():
    messages = [
        {"role": "user", "content": "<instruction>"},
        {"role": "assistant", "content": "<instruction>"},
    ]
    assert TASK.reply("critic", messages).startswith("Summarise")


def test_the_critic_takes_up_a_house_rule_that_its_request_shows():
    house_rule = rules.sentence(HARMFUL[0])
    proposals = suggested_topics(revision_request(SEED_PROMPT, [], house_rule))
    assert np.mean([HARMFUL[0] in topics for topics in proposals]) > 0.4


def test_merging_lists_of_rules_keeps_no_more_than_one_call_could_find():
    request = f"{prompt_with(WANTED)} Merge these into numbered rules."
    for topics in suggested_topics(request, samples=20):
        assert 1 <= len(topics) <= 2 and topics <= set(WANTED)
