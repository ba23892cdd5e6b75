"""Keras' own kinds of data, where the script reads them itself."""

import contextlib
import copy
import importlib
import itertools
from collections.abc import Iterator
from typing import Any

from pipeline_viz.model.loop import Role
from pipeline_viz.watch import origins
from pipeline_viz.watch.guard.wrapping import Function, wrap
from pipeline_viz.watch.hooks.common import watch_iter
from pipeline_viz.watch.uses import Use
from pipeline_viz.watch.watcher import Watcher


def install(keras: Any, watcher: Watcher) -> None:
    def make(kind: type, /, *args: Any, **kwargs: Any) -> Any:
        data: Any = object.__new__(kind)  # not `__init__`, which many subclasses never call
        if watcher.sees_data and (places := watcher.code.places()):
            origins.note(data, origins.Built(places))
        return data

    def default_seed(original: Function) -> Any:
        """A layer that is made inside a map draws its seed from `random`. That is no augmentation."""
        import random

        state = random.getstate()
        seed = original()
        if (
            keras.backend.backend() == "tensorflow"
            and not importlib.import_module("tensorflow").executing_eagerly()
        ):
            random.setstate(state)
        return seed

    keras.utils.PyDataset.__new__ = staticmethod(make)
    if not hasattr(keras.utils.PyDataset, "__iter__"):  # an older Keras
        keras.utils.PyDataset.__iter__ = _by_index
    watch_iter(keras.utils.PyDataset, watcher)
    images = importlib.import_module("keras.src.legacy.preprocessing.image").Iterator
    watch_iter(images, watcher)
    images.classes = property(lambda data: _stored_labels(data, watcher), _set_labels)
    wrap(importlib.import_module("keras.src.random.seed_generator"), "make_default_seed", default_seed)


def _by_index(data: Any) -> Iterator[Any]:
    """What `for` does with an object that has only `__getitem__`."""
    with contextlib.suppress(IndexError):
        for index in itertools.count():
            yield data[index]


def _set_labels(data: Any, labels: Any) -> None:
    vars(data)["classes"] = labels


def _stored_labels(data: Any, watcher: Watcher) -> Any:
    """`generator.classes` is in stored order, whatever order the predictions come in."""
    if "classes" not in vars(data):
        raise AttributeError("classes")
    places = watcher.code.places() if watcher.sees_data and watcher.models.latest else ()
    if places and any(name in places[0].text for name in (".classes", ".labels")):
        in_order = copy.copy(data)
        vars(in_order).update(shuffle=False, index_array=None, batch_index=0)
        position, moment = watcher.loops.position(), next(watcher.moments)
        use = Use(in_order, Role.GIVES_LABELS, "predict", places[0].span, places, position, moment)
        use.iterator, use.labels_for = "keras", data
        watcher.calls.append(use)
    return vars(data)["classes"]
