import re

import pytest

from midas.agents import templates
from tests.provider import SECRET_RULE
from tests.scripted import Models

MOVED = f"Read this.\n{{input}}\nNow use Subject: {SECRET_RULE}"


def requests_of(tmp_path, strategy="crispo", prompt=MOVED, **switches):
    """The result, the requests for critiques, and the requests for prompts."""

    def reply(seen):
        return f"<instruction>{prompt}</instruction>" if "<instruction>" in seen.text else None

    models = Models(reply)
    result = models.run(tmp_path, strategy=strategy, **{strategy: {"iterations": 2} | switches})
    asked = models.texts("critic")
    optimising = [text for text in asked if "<instruction>" in text]
    return result, [text for text in asked if text not in optimising], optimising


def test_the_optimiser_reasons_over_prompts_scores_and_critiques_worst_first(tmp_path):
    result, critiques, optimising = requests_of(tmp_path)
    assert (len(critiques), len(optimising)) == (2, 6)
    assert templates.ASPECT_STEPS["free"] in critiques[0] and critiques[0].count("<case>") == 10
    last = optimising[-1]
    assert re.findall(r'score="([\d.]+)"', last) == ["40.0", "100.0"]
    assert last.count("the site is missing") == last.count("<case>") == 2
    assert templates.REASON_FIRST in last
    assert [each.prompt.template for each in result.candidates[1:]] == [MOVED]


@pytest.mark.parametrize("switch", [None, "critique", "reasoning", "flexible_template", "opro"])
def test_each_switch_turns_off_its_own_part_and_opro_all(switch, tmp_path):
    options = {"opro": {"strategy": "opro"}, None: {}}.get(switch, {switch: False})
    result, critiques, optimising = requests_of(tmp_path, **options)
    present = {
        "critique": bool(critiques),
        "reasoning": templates.REASON_FIRST in optimising[0],
        "flexible_template": not result.prompt.template.endswith("\n\n{input}"),
    }
    assert present == {part: switch not in (part, "opro") for part in present}
    assert result.test.best["rouge1"] == 100


@pytest.mark.parametrize(
    ("aspects", "asked"),
    [
        ("predefined", "verbosity"),
        ("none", "Say what is wrong"),
        (["tone", "dates"], "tone; dates"),
    ],
)
def test_aspects_can_be_given_or_left_out(aspects, asked, tmp_path):
    _, critiques, _ = requests_of(tmp_path, aspects=aspects)
    assert asked in critiques[0] and "Decide which aspects" not in critiques[0]


def test_with_shots_the_optimiser_places_the_examples(tmp_path):
    prompt = "INSERT_INPUT_HERE"
    result, _, optimising = requests_of(
        tmp_path, prompt=f"{SECRET_RULE} {{examples}} {prompt}", shots=2
    )
    assert "{input}, {examples}" in optimising[0]
    (message,) = result.prompt.render("A new case")
    assert message["content"].count("Output: Subject:") == 2


def test_only_every_fifth_iterations_leader_and_the_last_go_to_dev(tmp_path):
    def reply(seen):
        if "<instruction>" in seen.text:
            return f"<instruction>Write {seen.text.count('<earlier_prompt')}.</instruction>"
        count = re.search(r"Write (\d)", seen.text)
        return " ".join(["Subject"] + ["x"] * (9 - int(count[1]))) if count else "y"

    settings = {"iterations": 7, "candidates": 1}
    result = Models(reply).run(tmp_path, strategy="opro", opro=settings)
    assert [each.rows for each in result.candidates] == [18, 10, 10, 10, 10, 18, 10, 18]
    assert result.prompt.template.startswith("Write 7.")
