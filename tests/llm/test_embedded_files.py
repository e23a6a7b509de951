import json
import subprocess
import sys

import pytest

from midas.errors import InputError
from midas.llm.embedded import files

WHOLE = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A hub whose cache is `tmp_path`, with no network behind it."""

    def snapshot_download(name, allow_patterns, local_files_only=False):
        if not local_files_only:
            raise ConnectionError
        return tmp_path

    monkeypatch.setattr(files, "find_spec", lambda name: True)
    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    for name in WHOLE:
        (tmp_path / name).touch()


def test_cached_model_needs_no_network(hub, tmp_path):
    assert files.locate("owner/model") == tmp_path


@pytest.mark.parametrize("missing", WHOLE)
def test_partial_download_is_not_taken_for_the_model(hub, tmp_path, missing):
    (tmp_path / missing).unlink()
    with pytest.raises(InputError, match="could not download 'owner/model'"):
        files.locate("owner/model")
    with pytest.raises(InputError, match="lacks"):
        files.locate(str(tmp_path))


def test_missing_folder_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(files, "find_spec", lambda name: True)
    with pytest.raises(InputError, match="neither a folder nor"):
        files.locate(str(tmp_path / "absent"))


def test_missing_pytorch_names_the_extra(monkeypatch):
    monkeypatch.setattr(files, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="'local' extra"):
        files.locate("owner/model")


@pytest.mark.parametrize(
    "config",
    [
        {"max_position_embeddings": 512, "rope_scaling": None},
        {"n_positions": 512},
        {"text_config": {"max_position_embeddings": 512}},
        {
            "max_position_embeddings": 4096,
            "original_max_position_embeddings": 512,
            "rope_scaling": {"type": "longrope"},
        },
    ],
)
def test_context_window(tmp_path, config):
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert files.context_window(tmp_path) == 512


def test_import_is_light():
    code = "import sys, midas.llm.embedded.files; print({'torch', 'transformers'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
