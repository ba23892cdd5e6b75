"""The length of a loader that may have none."""

from typing import Any


def length_of(batches: Any) -> int | None:
    """A loader may define `__len__` and still refuse to answer."""
    try:
        return len(batches)
    except (TypeError, NotImplementedError):
        return None
