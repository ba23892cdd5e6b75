"""Importing TensorFlow without its noise, and choosing a device."""

import contextlib
import gc
import os
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

from pipeline_viz.support.errors import InputError


def import_tensorflow() -> Any:
    if "tensorflow" not in sys.modules:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")  # errors still show
        with _hushed(), _without_collection():
            import tensorflow
    import tensorflow

    return tensorflow


def choose_device(wanted: str) -> str:
    """The TensorFlow device for ``auto``, ``cpu``, ``gpu`` or a numbered one such as ``gpu:1``."""
    tf = import_tensorflow()
    with _hushed():
        for gpu in tf.config.list_physical_devices("GPU"):
            with contextlib.suppress(RuntimeError):  # the caller's program has set it up already
                tf.config.experimental.set_memory_growth(gpu, True)
        present = [
            device.name.lower().removeprefix("/device:") for device in tf.config.list_logical_devices()
        ]
    if wanted == "auto":
        wanted = "gpu" if "gpu:0" in present else "cpu"
    name = wanted if ":" in wanted else f"{wanted}:0"
    if name not in present:  # TensorFlow itself would use the CPU without a word
        cause = (
            f"TensorFlow sees no {wanted.upper()} here, only {', '.join(present)}; use --device cpu or auto"
        )
        raise InputError(cause)
    return name


@contextlib.contextmanager
def _hushed() -> Iterator[None]:
    """Hold back what C++ writes to standard error, and show it only if something fails."""
    sys.stderr.flush()
    terminal = os.dup(2)
    with tempfile.TemporaryFile() as held:
        os.dup2(held.fileno(), 2)
        try:
            yield
        except Exception:
            held.seek(0)
            os.write(terminal, held.read())
            raise
        finally:
            sys.stderr.flush()
            os.dup2(terminal, 2)
            os.close(terminal)


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """The import makes millions of lasting objects, which the collector would scan again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
