"""Each table in docs/data.md, read with the settings under it, gives the row under those."""

import re
from pathlib import Path

import yaml

from midas.config.data import DataConfig
from midas.data.loading import load_rows

PAGE = (Path(__file__).parents[2] / "docs" / "data.md").read_text(encoding="utf-8")
EXAMPLE = r"```(?:csv|json)\n([^`]*)```\s+```yaml\n([^`]*)```\s+```text\n([^`]*)```"


def test_the_examples_give_the_rows_that_they_show(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(EXAMPLE, PAGE)
    assert len(examples) == PAGE.count("```text") > 0
    for table, settings, shown in examples:
        config = DataConfig(**yaml.safe_load(settings)["data"])
        config.path.write_text(table, encoding="utf-8")
        [row] = load_rows(config).rows
        assert f"{row.input} → {row.reference}".strip() == shown.strip()
