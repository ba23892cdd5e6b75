"""Where each tf.data dataset is built, and when it is read."""

import importlib
import inspect
import math
import pickle
import random
from collections import deque
from typing import Any

import numpy as np

from pipeline_viz.watch import origins
from pipeline_viz.watch.guard.wrapping import Function, wrap
from pipeline_viz.watch.hooks.common import watch_next
from pipeline_viz.watch.watcher import Watcher

_OWN_MODULES = ("tensorflow.", "pipeline_viz.", "contextlib", "functools")


def install(tf: Any, watcher: Watcher) -> None:
    numbers = _PythonNumbers()

    def build(original: Function, dataset: Any, /, *args: Any, **kwargs: Any) -> None:
        original(dataset, *args, **kwargs)
        if watcher.sees_data and tf.executing_eagerly() and (places := watcher.code.places()):
            maker, has_seed = _callers(watcher, dataset)
            origins.note(dataset, origins.Built(places, maker, numbers.drawn_for(dataset), has_seed))

    def open_iterator(original: Function, dataset: Any) -> Any:
        iterator = original(dataset)
        if watcher.sees_data and tf.executing_eagerly():
            watcher.opened(iterator, dataset, length(dataset))
        return iterator

    wrap(tf.data.Dataset, "__init__", build)
    wrap(tf.data.Dataset, "__iter__", open_iterator)
    owned = importlib.import_module("tensorflow.python.data.ops.iterator_ops").OwnedIterator
    for method in ("__next__", "get_next", "get_next_as_optional"):
        watch_next(owned, method, watcher, tf.errors.OutOfRangeError)


def length(dataset: Any) -> float | None:
    count = int(dataset.cardinality())
    return {-1: math.inf, -2: None}.get(count, count)


def _callers(watcher: Watcher, dataset: Any) -> tuple[str | None, bool]:
    """The library function that the user called, if not TensorFlow's own, and whether a seed was given."""
    frame, maker, has_seed = inspect.currentframe(), None, True
    while frame and not watcher.code.owns(frame.f_code.co_filename):
        module, name = frame.f_globals.get("__name__", ""), frame.f_code.co_name
        if name == "__init__" and frame.f_locals.get("self") is dataset and "seed" in frame.f_locals:
            has_seed = has_seed and ("seed2" in frame.f_locals or frame.f_locals["seed"] is not None)
        if module.startswith("tensorflow_datasets"):
            maker = "tfds.load"
        elif name.startswith("make_") and module.startswith("tensorflow.python.data.experimental"):
            maker = name.removesuffix("_v2")
        elif not module.startswith(_OWN_MODULES) and name.isidentifier() and "wrap" not in name:
            maker = name
        frame = frame.f_back
    return maker, has_seed


class _PythonNumbers:
    """Tells the functions that draw from NumPy or `random` while they are traced, and so never again."""

    def __init__(self) -> None:
        self._generators: deque[Any] = deque(maxlen=64)
        wrap(np.random, "default_rng", self._make_generator)
        functions = importlib.import_module("tensorflow.python.data.ops.structured_function")
        wrap(functions.StructuredFunctionWrapper, "__init__", self._trace)

    def drawn_for(self, dataset: Any) -> bool:
        return getattr(vars(dataset).get("_map_func"), "draws_in_python", False)

    def _make_generator(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        self._generators.append(generator := original(*args, **kwargs))
        return generator

    def _trace(self, original: Function, wrapper: Any, function: Any, /, *args: Any, **kwargs: Any) -> None:
        named = getattr(function, "__globals__", {}).values()
        generators = [*self._generators, *(each for each in named if type(each) in _GENERATORS)]
        before = _state(generators)
        original(wrapper, function, *args, **kwargs)
        wrapper.draws_in_python = _state(generators) != before


_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


def _state(generators: list[Any]) -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state(), generators))
