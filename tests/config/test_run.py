import re
from pathlib import Path
from typing import get_args

import pytest

from midas import Config
from midas.config.section import Section
from midas.config.strategies import RaceConfig
from midas.errors import InputError

ROOT = Path(__file__).parents[2]
DATA = {"data": {"path": "tickets.csv"}}


def load(tmp_path, text):
    (tmp_path / "midas.yaml").write_text(text, encoding="utf-8")
    return Config.load(tmp_path / "midas.yaml")


def test_only_data_is_required():
    config = Config.parse(DATA)
    assert (config.strategy, config.objective) == ("race", "auto")
    assert config.models.default.embedded


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stratgy": "race"}, "unknown key 'stratgy'; the nearest valid key is 'strategy'"),
        ({"budget": {"call": 5}}, "budget: unknown key 'call'; the nearest valid key is 'calls'"),
        ({"models": {"critc": "a"}}, "models: unknown key 'critc'; .* 'critic'"),
        ({"models": {"critic": {"modle": "a"}}}, "models.critic: unknown key 'modle'; .* 'model'"),
        ({"judge": {"dimensions": [{"nam": "a"}]}}, "judge.dimensions.0: unknown key .* 'name'"),
        ({"judge": {"dimensions": [{"name": "a"}, {"name": "A"}]}}, "its own name"),
        ({"strategy": "crisp"}, "strategy: 'crisp' is unknown; did you mean 'crispo'"),
        ({"objective": {"rouge1": 0}}, "objective.rouge1: .* greater than 0"),
        ({"budget": {"usd": float("inf")}}, "budget.usd: .* finite"),
        ({"data": "tickets.csv"}, "data: give keys and values under it"),
        ({"data": {}}, "data: give exactly one of"),
    ],
)
def test_a_mistake_is_named_in_one_line(settings, message):
    with pytest.raises(InputError, match=message) as error:
        Config.parse(DATA | settings)
    assert "\n" not in str(error.value)


def test_paths_are_relative_to_the_file(tmp_path):
    (tmp_path / "mine").mkdir()
    text = "data: {path: a.csv, test: b.csv}\npolicy: c.md\nmodels: {default: local/mine}"
    config = load(tmp_path, text)
    paths = (config.data.path, config.data.test, config.policy)
    assert paths == (tmp_path / "a.csv", tmp_path / "b.csv", tmp_path / "c.md")
    assert config.models.default.model == f"local/{tmp_path / 'mine'}"


def test_a_section_that_is_commented_out_is_left_out(tmp_path):
    assert load(tmp_path, "data: {path: a.csv}\nbudget:\n  # calls: 5\n").budget.calls is None


@pytest.mark.parametrize(
    ("text", "message"),
    [("data:\n  reference: Subject: {subject}", "line 2, is not valid YAML"), ("", "no settings")],
)
def test_a_bad_file_is_explained(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def sections_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Section):
        yield annotation
        for field in annotation.model_fields.values():
            yield from sections_in(field.annotation)
    for argument in get_args(annotation):
        yield from sections_in(argument)


def test_every_setting_is_documented():
    page = (ROOT / "docs/config.md").read_text(encoding="utf-8")
    first_cells = " ".join(re.findall(r"^\|([^|]+)\|", page, re.MULTILINE))
    documented = set(re.findall(r"`(?:\w+\.)?(\w+)`", first_cells))
    sections = set(sections_in(Config)) - {RaceConfig}
    assert len(sections) > 10
    assert {name for section in sections for name in section.model_fields} <= documented


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/**/*.yaml")), ids=lambda path: path.stem)
def test_each_example_config_parses_and_says_where_its_data_comes_from(path):
    config = Config.load(path)
    assert config.data.source.resolve().parent == ROOT.resolve() / "data"
    assert "# Data:" in path.read_text(encoding="utf-8")
