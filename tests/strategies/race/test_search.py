import re
from itertools import count

import pytest

from benchmarks.scheduling import run as simulated_run
from midas import Run
from midas.store.folder import StoredRun
from tests.provider import SECRET_RULE, simulated_reply, tickets, write_output
from tests.scripted import MODEL, Models

STRONG = {"default": MODEL, "critic": "openai/strong", "patterns": "openai/strong"}


def race(models, folder, /, **settings):
    return models.run(folder, **{"strategy": "race", "data": {"rows": tickets(120)}} | settings)


def critic_saying(reply):
    return Models(lambda seen: reply(seen) if seen.role == "critic" else None)


def test_counted_rules_win_without_a_critic(tmp_path):
    models = Models()
    result = race(models, tmp_path, race={"critics": 0, "examples": False})
    assert "Subject:" in result.prompt.template and result.test.verdict == "better"
    assert not models.texts("critic")


def test_examples_win_without_rules(tmp_path):
    result = race(Models(), tmp_path, race={"critics": 0, "rules": False})
    assert result.prompt.examples.k and not result.prompt.guidance
    assert result.test.verdict == "better"


@pytest.mark.parametrize("models", [{"default": MODEL}, STRONG])
def test_the_critic_finds_the_rest_and_what_earns_nothing_is_pruned(models, tmp_path):
    result = race(Models(), tmp_path, models=models)
    assert result.test.best["rouge1"] == 100
    assert len(result.prompt.guidance) <= 2 and not result.prompt.examples.k
    worth = {each.rule: each.gain for each in result.rule_worth}
    assert all((gain > 0) == (SECRET_RULE in rule) for rule, gain in worth.items()) and worth


def test_the_reading_grows_with_the_budget_and_shrinks_with_the_price(tmp_path):
    def rows_read(name, usd, price):
        strong = {"model": "openai/strong", "price": {"input": price, "output": price}}
        cheap = MODEL | {"price": {"input": 1, "output": 1}, "context_window": 200_000}
        models = Models()
        roles = {"default": cheap, "critic": strong, "patterns": strong}
        race(
            models, tmp_path / name, data={"rows": tickets(400)}, models=roles, budget={"usd": usd}
        )
        (reading,) = models.texts("patterns")
        assert "Stock phrases" in reading and "rouge1" in reading and "scripted" in reading
        return reading.count("<case>")

    assert rows_read("dear", 1, 40) < rows_read("usual", 1, 20) < rows_read("rich", 10, 20)


def test_the_critic_is_shown_only_errors_that_are_new_to_it_with_the_edits_scored(tmp_path):
    numbers = count()
    models = critic_saying(lambda _: f"<edit>Try hard, take {next(numbers)}.</edit>")
    result = race(models, tmp_path, models=STRONG, race={"critics": 1})
    first, *later = models.texts("critic")
    shown = re.findall(r'<case id="(\d+)">', "".join([first, *later]))
    assert later and len(shown) == len(set(shown)) > 6 * len(later)
    assert "Often missing" in first and re.search(r'Added "Try hard, take 0\.": \+0 ± 0', later[0])
    assert "Try hard" not in result.prompt.text


def test_confused_labels_are_counted_and_grouped(tmp_path):
    rows = [row | {"reference": re.search(r"site (\w+)", row["input"])[1]} for row in tickets(120)]
    models = Models(lambda seen: "north" if seen.role == "generator" else None)
    race(models, tmp_path, data={"rows": rows}, objective="auto")
    assert "Shares of" in models.texts("patterns")[0]
    request = models.texts("critic")[0]
    assert "## Wanted west, got north" in request and re.search(r"west 0/\d+", request)


def test_only_the_edits_that_help_are_kept(tmp_path):
    def reply(seen):
        if seen.role == "critic":
            return f"<edit>Shout.</edit><edit>{SECRET_RULE}</edit><edit>Hum.</edit>"
        return f"{simulated_reply(seen)} LOUD" if "Shout." in seen.text else None

    result = race(Models(reply), tmp_path, models=STRONG)
    assert SECRET_RULE in result.prompt.guidance
    assert not any(
        {"Shout.", "Hum."} & set(c.prompt.guidance) for c in result.candidates if not c.dropped
    )


def test_a_whole_prompt_in_the_papers_form_is_read_as_edits(tmp_path):
    reply = f"<Suggestion>Use Subject: first. {SECRET_RULE} {{input}}</Suggestion>"
    result = race(critic_saying(lambda _: reply), tmp_path, prompt="Sum it up. Be polite.")
    assert result.test.best["rouge1"] == 100
    assert "Sum it up. Be polite." in result.prompt.text and not result.removed


@pytest.mark.parametrize(
    "sentence",
    [
        'Write "REDACTED" in place of any card number.',
        "Do not write anything outside the JSON.",
        "Use at most 30 characters.",
        'Start with "Topic:".',
    ],
)
def test_a_users_sentence_stays_unless_rows_show_that_it_harms(sentence, tmp_path):
    models = critic_saying(lambda _: f"<edit removes='{sentence}'></edit>")
    result = race(models, tmp_path, prompt=f"Summarise. {sentence}", models=STRONG)
    assert sentence in result.test.prompts["best"].prompt.text and not result.removed


@pytest.mark.parametrize("keep", [[], ["Always apologise."]])
def test_a_harmful_sentence_goes_and_is_listed_unless_it_is_kept(keep, tmp_path):
    def reply(seen):
        if seen.role == "critic":
            return '<edit removes="Always apologise."></edit>'
        return f"{simulated_reply(seen)} so sorry" if "Always apologise." in seen.text else None

    result = race(Models(reply), tmp_path, prompt="Summarise. Always apologise.", keep=keep)
    assert result.removed == (() if keep else ("Always apologise.",))
    assert ("Always apologise." in result.prompt.text) == bool(keep)


def test_a_counted_rule_gives_way_to_the_users_words(tmp_path):
    result = race(Models(), tmp_path, prompt='Summarise. Start with "Topic:".', race={"critics": 0})
    (conflict,) = result.conflicts
    assert (conflict.rule, conflict.sentence) == ('Start with "Subject:".', 'Start with "Topic:".')
    assert not any(conflict.rule in each.prompt.guidance for each in result.candidates)
    assert any("Topic:" in note for note in result.notes)
    assert not Run(tmp_path).check(tickets(120)).drifted


def test_poor_candidates_get_fewer_rows_only_when_racing(tmp_path):
    def seed_rows(racing):
        result = race(Models(), tmp_path / str(racing), race={"racing": racing})
        return result.candidates[0].rows, result.split_sizes["train"]

    raced, train = seed_rows(True)
    assert raced < train == seed_rows(False)[0]


def test_rows_are_run_while_the_data_is_read(tmp_path):
    models = Models()
    race(models, tmp_path)
    roles = [seen.role for seen in models.seen]
    assert roles.index("patterns") <= 5 * 4 < roles.index("critic")


def test_no_deterministic_request_is_sent_twice(tmp_path):
    models = Models()
    race(models, tmp_path, objective="judge")
    asked = [seen.text for seen in models.seen if seen.body["temperature"] == 0]
    assert len(asked) == len(set(asked))


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ("Write what the reference summary says.", "reference"),
        ("Okay, so the outputs are long. Let me think", "reasoning"),
        ("Be very brief. " * 400, "longer than"),
    ],
)
def test_an_unsound_edit_is_never_run(rule, reason, tmp_path):
    result = race(critic_saying(lambda _: f"<edit>{rule}</edit>"), tmp_path)
    proposed = [each for each in result.candidates if each.origin == "critic"]
    assert proposed and all(reason in each.dropped and not each.rows for each in proposed)


def test_a_weak_critics_wording_does_not_win_by_a_lucky_row(tmp_path):
    lucky = iter([True])

    def reply(seen):
        if seen.role == "critic":
            return f"<edit>Think of elephants, act {seen.number}.</edit>"
        if "elephants" in seen.text and next(lucky, False):
            return write_output(seen.text + SECRET_RULE)
        return None

    result = race(Models(reply), tmp_path, race={"examples": False})
    assert any(each.origin == "critic" and each.rows for each in result.candidates)
    assert "elephants" not in result.prompt.text


def test_a_critic_that_gains_nothing_ends_the_search(tmp_path):
    models = critic_saying(lambda _: "<edit>Try hard.</edit>")
    result = race(models, tmp_path, data={"rows": tickets(400)}, race={"patience": 6, "critics": 1})
    assert (len(models.texts("critic")), result.stopped_because) == (2, "progress had stopped")


def test_a_critic_that_cannot_keep_the_form_is_soon_given_up(tmp_path):
    result = race(
        critic_saying(lambda _: "Nice!"), tmp_path, data={"rows": tickets(400)}, race={"critics": 1}
    )
    assert (result.failures, result.test.verdict) == ({"unparsable": 3}, "better")
    assert "could not be read" in result.summary


def test_an_output_that_borrows_from_an_example_counts_against_its_prompt(tmp_path):
    def reply(seen):
        first, *rest = seen.text.split("Case ")[1:] or [""]
        if seen.role == "generator" and rest:
            site = rest[-1].split("site ")[1].split(",")[0]
            return f"{simulated_reply(seen)} {site} {first.split(':')[0]}"
        return None

    result = race(Models(reply), tmp_path, race={"critics": 0})
    scores = {bool(each.prompt.examples.k): each.score for each in result.candidates if each.rows}
    assert scores[True] > scores[False] and not result.prompt.examples.k


def test_a_small_budget_still_chooses_on_dev_rows(tmp_path):
    models = Models()
    result = race(models, tmp_path, data={"rows": tickets(400)}, budget={"calls": 200})
    dev = StoredRun(tmp_path).setup.splits.dev
    assert sum(any(row.input in text for text in models.texts("generator")) for row in dev) >= 5
    assert result.usage.calls <= 200 and not any("failed" in note for note in result.notes)


def test_it_gains_on_a_noisy_simulation():
    run = simulated_run("race", "clear", 0, 200_000, 1)
    assert run.score_within() > run.score_within(-1) + 10


@pytest.mark.parametrize("heeds_system_alone", [True, False])
def test_rules_move_to_a_system_message_only_where_that_helps(heeds_system_alone, tmp_path):
    def reply(seen):
        first = seen.body["messages"][0]
        if heeds_system_alone and seen.role == "generator" and first["role"] != "system":
            return f"{simulated_reply(seen)} if you please"
        return None

    result = race(Models(reply), tmp_path, prompt="Summarise.", race={"examples": False})
    assert result.prompt.system.startswith("Summarise.") == heeds_system_alone
    assert result.test.best["rouge1"] == 100 and not result.removed
