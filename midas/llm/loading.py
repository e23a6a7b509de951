"""Load a transformers model, one at a time."""

import threading
from typing import Any
from unittest.mock import patch

# While it loads, transformers patches its classes for the whole process. A second model that
# loaded meanwhile would fail, or get random weights where they should be tied.
_one_at_a_time = threading.Lock()


def load_pretrained(auto_class: Any, source: object, **options: Any) -> Any:
    with _one_at_a_time, patch("transformers.modeling_utils.safe_open", _open_unmapped):
        return auto_class.from_pretrained(source, **options)


def _open_unmapped(*arguments: Any, **options: Any) -> Any:
    """A mapped file stays in memory whole while one weight uses it, beside the converted ones."""
    from safetensors import safe_open

    return safe_open(*arguments, **options | {"backend": "pread"})
