"""A progress bar on standard error, for work that turns out to be long."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE_SECONDS = 1.0
_enabled = False
_terminal = threading.Lock()  # held by the outermost bar; nested work stays silent


def enable() -> None:
    """Allow bars, if a person is watching. The library alone never draws one."""
    global _enabled
    _enabled = sys.stderr.isatty()


@contextmanager
def track(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with each amount of work done."""
    if not _enabled or not _terminal.acquire(blocking=False):
        yield lambda amount: None
        return
    began, done = time.monotonic(), 0.0
    bar: Progress | None = None

    def advance(amount: float) -> None:
        nonlocal bar, done
        done += amount
        if bar is None and time.monotonic() - began > _PATIENCE_SECONDS:
            bar = _start(description, total)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.stop()
        _terminal.release()


def _start(description: str, total: float | None) -> "Progress":
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task(description, total=total)
    bar.start()
    bar.console.show_cursor(True)  # Ctrl-C ends the process with no chance to restore it
    return bar
