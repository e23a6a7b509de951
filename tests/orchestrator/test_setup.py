import pytest

from midas import Config
from midas.config.models import EMBEDDED_MODEL
from midas.errors import InputError
from midas.orchestrator.setup import set_up
from tests.provider import tickets
from tests.scripted import MODEL, Models


def setup_of(data=None, **settings):
    return set_up(Config.parse({"data": {"rows": tickets(40)} | (data or {})} | settings))


def test_a_seed_without_placeholders_gets_them_and_a_request_for_its_tag():
    seed = setup_of({"context": "input"}, prompt="Answer.", answer_tag="a").seed
    assert seed.template == "Answer. Put your answer inside <a></a>.\n\n{context}\n\n{input}"


def test_a_context_placeholder_needs_its_column():
    with pytest.raises(InputError, match=r"data\.context"):
        setup_of(prompt="{context} {input}")


def test_the_run_says_which_roles_the_embedded_model_plays():
    serves = f"No model was named, so the embedded {EMBEDDED_MODEL} serves"
    assert setup_of().notes == (f"{serves}.",)
    assert setup_of(models={"default": MODEL}).notes == ()
    notes = setup_of(models={"generator": MODEL, "critic": MODEL}, objective="rouge1").notes
    assert notes == (f"{serves} for these roles: patterns.",)


def test_skipped_rows_are_counted_aloud():
    rows = [*tickets(40), {"input": "No reference", "reference": ""}]
    assert "Skipped 1 rows without an input or a reference." in setup_of({"rows": rows}).notes


def test_the_output_limit_grows_with_the_references():
    rows = [row | {"reference": row["reference"] + " more" * 500} for row in tickets(40)]
    assert setup_of().max_tokens < 500 < 1000 < setup_of({"rows": rows}).max_tokens


def test_an_edited_policy_replaces_the_measured_rules(tmp_path):
    (tmp_path / "policy.md").write_text("- Be calm.\n")
    policy = setup_of(policy=tmp_path / "policy.md", rules=["No dates."]).policy
    assert (policy.static, policy.measured) == (("No dates.", "Be calm."), ())
    assert setup_of().policy.measured


def test_a_run_that_starts_from_another_takes_its_winner_and_tests_on_unlearned_rows(tmp_path):
    result = Models().run(tmp_path)
    earlier = setup_of().splits
    later = setup_of({"rows": tickets(60)}, start_from=tmp_path, seed=1)
    assert later.seed.id == result.prompt.id
    assert later.policy.learned == ("Say which thing is affected.",)
    learned = {row.input for row in earlier.examples + earlier.dev}
    assert learned.isdisjoint(row.input for row in later.splits.test)
