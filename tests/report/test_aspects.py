import pytest

from midas.report.aspects import top_aspects


@pytest.mark.parametrize(
    "line",
    [
        "- Word choice: too formal",
        "2. **Word choice**: too formal",
        "* **word  choice:** too formal",
        "WORD CHOICE:",
        "- Word choice：太正式",
    ],
)
def test_an_aspect_is_read_from_any_list_form(line):
    assert top_aspects([line]) == [("Word choice", 1)]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "The outputs run long.",
        "All of the outputs shown have the same fault: they run long",
        "See https://example.com",
        "Suggestion: be brief",
    ],
)
def test_free_text_names_no_aspect(text):
    assert top_aspects([text]) == []


def test_each_distinct_critique_counts_once():
    shared = "- Tone: cold\n- Length: long\n- Length: far too long"
    assert top_aspects([shared, shared, "- Length: short"]) == [("Length", 2), ("Tone", 1)]
