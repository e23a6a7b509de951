"""Finds a model's files and reads its limits, without importing PyTorch."""

import json
from importlib.util import find_spec
from pathlib import Path

from midas.errors import InputError, missing_extra

# Weights come as safetensors only: the other formats are pickles or duplicates.
NEEDED_FILES = [
    "config.json",
    "generation_config.json",
    "model*.safetensors",
    "model.safetensors.index.json",
    "tokenizer*",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.json",
    "merges.txt",
    "chat_template.jinja",
]


def locate(name: str) -> Path:
    """The folder of a model named by its folder or hub id, downloading it if it is not cached."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise missing_extra("the embedded model")
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _cached(name) or _download(name)
    if not _is_complete(folder):
        raise InputError(
            f"'{name}' lacks config.json, a tokenizer or safetensors weights: "
            "name a chat model in the transformers format"
        )
    return folder


def context_window(folder: Path) -> int:
    """The most tokens that a prompt and its reply may have together."""
    path = folder / "config.json"
    try:
        config = json.loads(path.read_bytes())
        config = config.get("text_config", config)
        rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
        if "longrope" in (rope.get("rope_type"), rope.get("type")):
            # Past this length it encodes all positions differently, which voids cached ones.
            return int((rope | config)["original_max_position_embeddings"])
        return int(config.get("n_positions") or config["max_position_embeddings"])
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{path} states no context window: name a chat model in the transformers format"
        ) from error


def _is_complete(folder: Path) -> bool:
    """An interrupted download leaves a folder that holds only some of the files."""
    index = folder / "model.safetensors.index.json"
    weights = {"model.safetensors"}
    if index.is_file():
        weights = set(json.loads(index.read_bytes())["weight_map"].values())
    has_vocabulary = any(
        (folder / file).is_file() for file in ("tokenizer.json", "tokenizer.model", "vocab.json")
    )
    return has_vocabulary and all(
        (folder / file).is_file() for file in ("config.json", "tokenizer_config.json", *weights)
    )


def _cached(name: str) -> Path | None:
    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(name, allow_patterns=NEEDED_FILES, local_files_only=True))
    except (OSError, ValueError):
        return None
    return folder if _is_complete(folder) else None


def _download(name: str) -> Path:
    from huggingface_hub import errors, snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=NEEDED_FILES))
    except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
        raise InputError(
            f"'{name}' is neither a folder nor an open Hugging Face model: "
            "check the name, or set HF_TOKEN if the model is gated or private"
        ) from error
    except Exception as error:  # The hub lets through the errors of its several transports.
        raise InputError(
            f"could not download '{name}' ({type(error).__name__}): "
            "check the name and the network, or give a local folder"
        ) from error
