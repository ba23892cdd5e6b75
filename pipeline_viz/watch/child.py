"""One watch, from the script's first line to what is sent back. It changes its process for good."""

import contextlib
import random
import signal
import time
from collections.abc import Iterator
from pathlib import Path

from pipeline_viz.watch import hooks
from pipeline_viz.watch.code import UserCode
from pipeline_viz.watch.guard import Guard, Stopped
from pipeline_viz.watch.imports import ImportHooks
from pipeline_viz.watch.messages import Outcome, Request
from pipeline_viz.watch.outcome import ending_of, outcome_of
from pipeline_viz.watch.watcher import Watcher

_LEAST_PATIENCE = 15.0  # seconds


def watch(request: Request, scratch: Path) -> Outcome:
    guard = Guard(scratch, request.allow_writes, request.journal)
    guard.install()
    imports = ImportHooks()
    for name in guard.libraries:
        imports.after(name, lambda _, name=name: guard.imported(name))  # type: ignore[misc]
    code = UserCode(request.path, request.overlay)
    watcher = Watcher(request, code, guard.cut_short)
    hooks.install(imports, watcher)
    # What the script leaves unseeded is then the same in the watch of a patch.
    random.seed(request.seed)
    imports.after("numpy.random", lambda numbers: numbers.seed(request.seed % 2**32))

    error = _run(code, watcher)
    watcher.end()
    guard.script_ended()
    try:
        return outcome_of(watcher, ending_of(guard.stopped or error, code), guard.diverted())
    finally:
        guard.clear_up()


def _run(code: UserCode, watcher: Watcher) -> BaseException | None:
    try:
        with _patience(watcher):
            code.run(watcher.request.arguments)
    except SystemExit as exit:
        return exit if exit.code else None
    except BaseException as error:
        return error
    return None


@contextlib.contextmanager
def _patience(watcher: Watcher) -> Iterator[None]:
    """Ends a script that has trained and then goes on and on, as a server or a demo does."""
    started, limit = time.monotonic(), None

    def look(number: int, frame: object) -> None:
        nonlocal limit
        if watcher.models.latest:
            # The next model's data may take as long to prepare as the first's did.
            limit = limit or max(_LEAST_PATIENCE, watcher.request.budget, 2 * (time.monotonic() - started))
            if time.monotonic() - watcher.last_news > limit:
                raise Stopped(f"it read no data for {limit:.0f} s")

    signal.signal(signal.SIGALRM, look)
    signal.siginterrupt(signal.SIGALRM, False)  # native code may not expect its reads to be interrupted
    signal.setitimer(signal.ITIMER_REAL, 1, 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
