import pytest

from midas import RunError
from midas.agents.templates import PRINCIPLES
from tests.provider import SECRET_RULE
from tests.scripted import Models

STATE = (
    "<task_type>headlines</task_type><task_description>PRIVATE NOTE</task_description>"
    f"<system_prompt>{SECRET_RULE}</system_prompt><user_prompt>Use Subject:</user_prompt>"
)


def test_four_texts_are_rewritten_until_good_enough_and_the_model_sees_two(tmp_path):
    models = Models(lambda seen: STATE if seen.role == "critic" else None)
    result = models.run(tmp_path, strategy="zera", zera={"iterations": 4})
    assert (result.prompt.system, result.prompt.template) == (
        SECRET_RULE,
        "Use Subject:\n\n{input}",
    )
    (rewrite,) = models.texts("critic")
    assert rewrite.count("<case>") == 5
    assert "headlines: PRIVATE NOTE" in models.texts("scorer")[-1]
    assert not any("PRIVATE NOTE" in text for text in models.texts("generator"))


def test_an_empty_output_counts_against_its_prompt_whatever_the_judge_would_say(tmp_path):
    def reply(seen):
        if seen.role == "scorer":
            return (
                "\n".join(f"{name}: 100" for name in PRINCIPLES)
                if "(nothing)" in seen.text
                else None
            )
        return "" if seen.role == "generator" and SECRET_RULE in seen.text else None

    result = Models(reply).run(tmp_path, strategy="zera")
    assert len(result.candidates) == 2
    assert result.test.prompts["best"].prompt.id == result.candidates[0].id


def test_its_judge_is_checked_whatever_the_objective(tmp_path):
    blind = "\n".join(f"{name}: 90" for name in PRINCIPLES)
    models = Models(lambda seen: blind if seen.role == "scorer" else None)
    with pytest.raises(RunError, match=r"the judge cannot tell .* another strategy"):
        models.run(tmp_path, strategy="zera")
    assert not models.texts("critic")
