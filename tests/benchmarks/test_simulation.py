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


def revision_request(prompt, rows, extra="", task=TASK):
    cases = "".join(
        f"<case><input>{row['input']}</input>"
        f"<output>{ask('generator', prompt + row['input'], task=task)}</output>"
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


def edit_request(topics, rows, history=""):
    listed = "\n".join(f"{n}. {rules.sentence(topic)}" for n, topic in enumerate(topics, 1))
    cases = "".join(
        f'<case id="{id}"><input>{row["input"]}</input>'
        f"<output>{ask('generator', prompt_with(topics) + row['input'])}</output>"
        f"<target>{row['reference']}</target></case>"
        for id, row in enumerate(rows, 7)
    )
    return (
        f"<current_prompt>{SEED_PROMPT}</current_prompt><rules>\n{listed}\n</rules>{cases}"
        f"<history>{history}</history> Give a <Critique>, then each <edit>."
    )


def edits(request, samples=200):
    replies = [ask("critic", request, sample) for sample in range(samples)]
    assert all(reply.startswith("<Critique>") for reply in replies)
    return [re.findall(r"<edit ([^>]+)>(.*?)</edit>", reply) for reply in replies]


def test_more_edits_than_a_rewrite_has_need_failures_to_draw_from():
    assert set(map(len, edits(edit_request([], [])))) == {1, 2}
    assert set(map(len, edits(edit_request([], TASK.rows[:8])))) == {4}


def test_a_new_rule_is_as_likely_to_help_in_an_edit_as_in_a_rewrite():
    rows = TASK.rows[:8]
    edited = [rules.stated(text) for reply in edits(edit_request([], rows)) for _, text in reply]
    rewritten = suggested_topics(revision_request(SEED_PROMPT, rows), samples=400)
    shares = [
        np.mean([topic in WANTED for topics in proposals for topic in topics])
        for proposals in (edited, rewritten)
    ]
    assert shares[0] == pytest.approx(shares[1], abs=0.06)


def test_edits_name_shown_cases_and_rules_and_avoid_the_history():
    request = edit_request([WANTED[0], HARMFUL[0]], TASK.rows[:3], prompt_with(HARMFUL[1:]))
    made = [edit for reply in edits(request) for edit in reply]
    form = r'replaces="[12]"|(replaces="[12]" )?fixes="[789],[789]"'
    assert all(re.fullmatch(form, attributes) for attributes, _ in made)
    assert made.count(('replaces="2"', "")) > made.count(('replaces="1"', "")) > 0
    assert not set(HARMFUL[1:]) & rules.stated(" ".join(text for _, text in made))


def test_on_the_subtle_task_proposals_gain_nothing_on_average_and_some_help_a_little():
    task, gains = SimulatedTask(size=100, variant="subtle"), []
    for known in (2, 4, 6):
        prompt = prompt_with(sorted(task.book.wanted)[:known])
        for sample in range(100):
            request = revision_request(prompt, task.rows[sample % 90 :][:3], task=task)
            gains.append(task.true_score(ask("critic", request, sample, task)))
            gains[-1] -= task.true_score(prompt)
    assert abs(np.mean(gains)) < 0.25
    assert 0.2 < np.mean(np.greater(gains, 0)) < 0.5 and max(gains) < 4
