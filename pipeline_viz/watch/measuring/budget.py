"""The time that reading real data may take."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from pipeline_viz.plan.memory import machine_memory

_Item = TypeVar("_Item")

_GRACE = 1.0  # seconds for a reader that has noticed the end to get out


class StopReading(Exception):
    """Reading must stop, for the reason given."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._began = time.monotonic()
        self._most_memory = (_peak_memory() + machine_memory()) / 2

    @property
    def used(self) -> float:
        return time.monotonic() - self._began

    @property
    def left(self) -> float:
        return self.seconds - self.used

    @property
    def reason(self) -> str:
        return f"the --budget of {round(self.seconds, 1):g} s did not suffice"

    def limit(self, items: Iterable[_Item]) -> Iterator[_Item]:
        """Raises `StopReading` when the time is up, or caches and buffers have half of the memory left."""
        for item in items:
            if self.left < 0:
                raise StopReading(self.reason)
            if _peak_memory() > self._most_memory:
                raise StopReading("the memory did not suffice")
            yield item

    def result(self, work: Callable[[], _Item]) -> _Item | None:
        """None if the work fails or does not end in time. If it hangs, it is left behind in its thread."""
        results: list[_Item] = []
        thread = threading.Thread(target=lambda: results.append(work()), daemon=True)
        thread.start()
        thread.join(min(max(0, self.left) + _GRACE, threading.TIMEOUT_MAX))
        return results[0] if results else None


def _peak_memory() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
