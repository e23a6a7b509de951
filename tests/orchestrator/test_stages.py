import asyncio
import re

import pytest

from midas.errors import InputError, RunError
from midas.llm.wire import Load, Send
from midas.text import words
from tests.provider import tickets
from tests.scripted import MODEL, Models, failure

SEED_ONLY = {"strategy": "zero-shot"}


def judging(score):
    def reply(seen):
        if seen.role != "scorer":
            return None
        texts = (
            re.search(f"<{tag}>(.*?)</{tag}>", seen.text, re.S) for tag in ("output", "target")
        )
        given = score(*(found[1] for found in texts))
        return "\n".join(f"{name}: {given}" for name in re.findall("(.+): <number>", seen.text))

    return Models(reply)


def test_auto_uses_a_judge_that_passes_its_check(tmp_path):
    result = Models().run(tmp_path, objective="auto")
    assert (result.objective, result.notes) == ("judge", ())
    assert result.judge_check.reference == result.test.best["judge"] == 100


@pytest.mark.parametrize(("score", "said"), [(100, "cannot tell"), ("fine", "no readable scores")])
def test_auto_replaces_a_blind_judge_and_says_so(score, said, tmp_path):
    models = judging(lambda *_: score)
    result = models.run(tmp_path, objective="auto")
    assert (result.objective, result.test.verdict) == ("rouge1", "better")
    assert said in result.notes[0] and "the objective is rouge1" in result.notes[0]
    assert len(models.texts("scorer")) <= 16


@pytest.mark.parametrize("objective", ["judge", {"judge": 1, "rouge1": 1}])
def test_a_blind_judge_that_was_asked_for_stops_the_run(objective, tmp_path):
    models = judging(lambda *_: 100)
    with pytest.raises(RunError, match=r"cannot tell .* use a stronger models\.scorer"):
        models.run(tmp_path, objective=objective)
    assert models.texts("generator") == []


@pytest.mark.parametrize(
    ("objective", "used"), [("auto", "0.8*judge + 0.2*format"), ("judge", "judge")]
)
def test_the_format_metric_covers_for_a_judge_that_ignores_format(objective, used, tmp_path):
    models = judging(lambda output, target: 100 * (words(output)[-4:] == words(target)[-4:]))
    result = models.run(tmp_path, objective=objective, **SEED_ONLY)
    assert (result.objective, result.judge_check.weak_on) == (used, ("broken_format",))
    assert "hardly notices a broken format" in result.notes[0] and "format" in result.notes[1]


def test_auto_pays_no_judge_from_a_small_budget(tmp_path):
    models = Models()
    result = models.run(tmp_path, objective="auto", budget={"calls": 120})
    assert (result.objective, models.texts("scorer")) == ("rouge1", [])


def test_the_judges_own_dimensions_reach_it(tmp_path):
    models, judge = Models(), {"dimensions": [{"name": "Tone"}]}
    result = models.run(tmp_path, objective="judge", judge=judge)
    assert result.test.best["judge"] == 100 and "Tone: <number>" in models.texts("scorer")[-1]


def test_the_run_says_when_the_judge_cannot_read_whole_inputs(tmp_path):
    rows = [row | {"input": row["input"] + " More." * 1000} for row in tickets(40)]
    models = {"default": MODEL, "scorer": {"context_window": 2000}}
    result = Models().run(
        tmp_path, data={"rows": rows}, models=models, objective="auto", **SEED_ONLY
    )
    assert "only the start of 32 long inputs" in result.notes[0]


def test_weighted_and_custom_objectives_steer_the_search(tmp_path):
    async def wordy(output, reference):
        return len(output.split()) > 8

    result = Models().run(tmp_path / "a", objective={wordy: 3, "rouge1": 1})
    assert result.objective == "0.75*wordy + 0.25*rouge1"
    assert result.test.best[result.objective] == pytest.approx(0.75 * 100 + 0.25 * 40)
    result = Models().run(tmp_path / "b", objective={wordy: 1, "rouge1": 3})
    assert (result.test.best["wordy"], result.test.best["rouge1"]) == (0, 100)


def test_a_broken_custom_metric_is_named(tmp_path):
    def ratio(output, reference):
        return 1 / 0

    with pytest.raises(InputError, match="'ratio' raised ZeroDivisionError"):
        Models().run(tmp_path, objective=ratio)


def test_questions_are_answered_from_passages_against_several_references(tmp_path):
    rows = [
        {
            "question": f"Who keeps gate {n}?",
            "passages": [{"title": "Gates", "text": f"Keeper{n} does."}, "Second.", "THIRD."],
            "answers": [f"Warden {n}", f"the keeper{n}"],
        }
        for n in range(40)
    ]

    def reply(seen):
        if seen.role != "generator":
            return "<instruction>Name only the person.</instruction>"
        keeper = re.search(r"Keeper\d+", seen.text)[0]
        return f"I read it. <answer>{'' if 'only' in seen.text else 'It is '}{keeper}</answer>"

    data = {"input": "question", "reference": "answers", "context": "passages", "passages": 2}
    settings = {"strategy": "crispo", "objective": "exact_match", "answer_tag": "answer"}
    models = Models(reply)
    result = models.run(tmp_path, data=data | {"rows": rows}, **settings)
    assert (result.test.seed["exact_match"], result.test.best["exact_match"]) == (0, 100)
    for text in models.texts("generator"):
        assert "Second." in text and "THIRD." not in text and "<answer>" in text
    assert "MY PASSAGE" in result.prompt.render("Who?", context="MY PASSAGE")[0]["content"]


def test_multiple_choice_is_scored_on_the_letter_after_the_reasoning(tmp_path):
    rows = [{"q": f"Is {n} even?", "a": "yes", "b": "no", "right": n % 2 + 1} for n in range(40)]

    def reply(seen):
        assert "A. yes\nB. no" in seen.text
        odd = int(re.search(r"Is (\d+)", seen.text)[1]) % 2
        return f"A number is halved. B is tempting. <answer>{'AB'[odd]}</answer>"

    data = {"rows": rows, "input": "q", "reference": "right", "choices": ["a", "b"]}
    settings = {"objective": "auto", "answer_tag": "answer", **SEED_ONLY}
    result = Models(reply).run(tmp_path, data=data, **settings)
    assert (result.objective, result.test.best["accuracy"]) == ("accuracy", 100)


def test_an_input_too_long_for_the_model_is_reported_and_never_cut(tmp_path):
    test = tickets(12, start=100)
    test[0]["input"] += " More." * 1000 + " THE END"
    models = Models(lambda seen: failure("too_long") if len(seen.text) > 3000 else None)
    result = models.run(tmp_path, data={"rows": tickets(40), "test": test})
    assert (result.test.rows, result.test.failed_rows) == (11, 1)
    assert any("too long for their model" in note for note in result.notes)
    sent = [text for text in models.texts("generator") if "Case 100:" in text]
    assert sent and all("THE END" in text for text in sent)


def test_loading_the_embedded_model_takes_none_of_the_searchs_time(tmp_path, monkeypatch):
    class SlowToLoad(Models):
        loaded = False

        async def ask(self, request):
            if isinstance(request, Load | Send) and not self.loaded:
                await asyncio.sleep(120)
                self.loaded = True
            return None if isinstance(request, Load) else await super().ask(request)

    monkeypatch.setattr("midas.llm.embedded.files.locate", lambda _: tmp_path)
    settings = {"models": {"default": "local/slow"}, "budget": {"minutes": 1}}
    result = SlowToLoad().run(tmp_path / "run", strategy="midas", **settings)
    assert result.stopped_because == "its iterations were done"
