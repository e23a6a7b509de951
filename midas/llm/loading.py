"""Load a transformers model, one at a time."""

import threading
from typing import Any

# While it loads, transformers patches its classes for the whole process. A second model that
# loaded meanwhile would fail, or get random weights where they should be tied.
_one_at_a_time = threading.Lock()


def load_pretrained(auto_class: Any, source: object, **options: Any) -> Any:
    with _one_at_a_time:
        return auto_class.from_pretrained(source, **options)
