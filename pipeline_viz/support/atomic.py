"""Replacing files whole or not at all."""

import os
import shutil
import signal
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipeline_viz.support.errors import InputError

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` whole or not at all, keeping its permissions and any link to it."""
    target = path.resolve()
    draft = target.with_name(f".pipeline-viz-{os.getpid()}-{os.urandom(4).hex()}.tmp")
    try:
        require_writable(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        with _removed_afterwards(draft):
            with draft.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        cause = "its folder is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot write it: {cause or error}", path) from None


def require_writable(path: Path) -> None:
    """A rename replaces whatever it finds, so what an ordinary write would not replace is refused here."""
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"cannot write it: it is {'a folder' if path.is_dir() else 'no regular file'}", path)
    anyone_may_write = path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
    if not (anyone_may_write and os.access(path, os.W_OK)):  # root has access to every file
        raise InputError("cannot write it: the file is read-only", path)


@contextmanager
def _removed_afterwards(draft: Path) -> Iterator[None]:
    """Also when a signal ends the process at once, as Ctrl-C does on the command line."""

    def stop(number: int, _frame: object) -> None:
        draft.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    may_handle = threading.current_thread() is threading.main_thread()
    fatal = [number for number in _STOP_SIGNALS if may_handle and signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, stop)
    try:
        yield
    finally:
        draft.unlink(missing_ok=True)
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
