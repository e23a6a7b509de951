import pytest

from midas.data.templates import Template
from midas.errors import InputError

RECORD = {
    " Body ": " a {answer}\r\nb ",
    "Answer": "c",
    "n": 7.0,
    "{odd}": "d",
    "why?": "e",
    "x": "",
}


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ("body", "a {answer}\nb"),
        ("{BODY}\n\n{ answer }", "a {answer}\nb\n\nc"),
        ('{"count": {n}} {}', '{"count": 7} {}'),
        ("{odd}", "d"),
        ("{why?} {answer}{answer}", "e cc"),
    ],
)
def test_columns_are_filled_and_other_braces_are_text(text, filled):
    assert Template(text, list(RECORD)).fill_any(RECORD) == filled


@pytest.mark.parametrize("text", ["answr", "ANSWR", "{body} {anser}"])
def test_a_misspelt_column_names_the_nearest(text):
    with pytest.raises(InputError, match="did you mean 'Answer'"):
        Template(text, list(RECORD))


def test_columns_that_differ_only_in_case_need_their_exact_name():
    assert Template("Tag", ["tag", "Tag"]).columns == ["Tag"]
    with pytest.raises(InputError, match="spell it exactly"):
        Template("TAG", ["tag", "Tag"])


def test_a_template_is_empty_only_when_all_its_cells_are():
    template = Template("Subject: {x}{answer}", list(RECORD))
    assert template.fill_any(RECORD) == "Subject: c"
    assert Template("Subject: {x}", list(RECORD)).fill_any(RECORD) == ""
