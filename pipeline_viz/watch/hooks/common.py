"""The kinds of hook that several libraries need."""

import inspect
from collections.abc import Iterator
from typing import Any

from pipeline_viz.support.sized import length_of
from pipeline_viz.watch import origins
from pipeline_viz.watch.guard.wrapping import Function, wrap
from pipeline_viz.watch.watcher import Watcher


def while_watching(owner: Any, name: str, hook: Function, watcher: Watcher) -> None:
    """`hook(the original, ...)` stands in for the script's own calls."""

    def call(original: Function, /, *args: Any, **kwargs: Any) -> Any:
        return hook(original, *args, **kwargs) if watcher.is_on else original(*args, **kwargs)

    wrap(owner, name, call)


def note_where_built(kind: type, watcher: Watcher, method: str = "__init__") -> None:
    def build(original: Function, data: Any, /, *args: Any, **kwargs: Any) -> None:
        original(data, *args, **kwargs)
        if watcher.sees_data and (places := watcher.code.places()):
            # A subclass of the user's runs its own `__init__` first; the call that matters is outside it.
            outside = [place for place in places if "__init__" not in place.text]
            origins.note(data, origins.Built(tuple(outside) or places))

    wrap(kind, method, build)


def watch_next(kind: type, method: str, watcher: Watcher, *ends: type[BaseException]) -> None:
    def advance(original: Function, iterator: Any, /, *args: Any, **kwargs: Any) -> Any:
        return watcher.advance(iterator, lambda: original(iterator, *args, **kwargs), (StopIteration, *ends))

    wrap(kind, method, advance)


def watch_iter(kind: type, watcher: Watcher) -> None:
    """For libraries that do not mind what type their iterator has."""

    def open_iterator(original: Function, data: Any) -> Any:
        if not watcher.sees_data:
            return original(data)
        with watcher.aside():
            iterator = _Watched(original(data), watcher)
        epochs = (
            getattr(getattr(data, name, None), "epoch", None)
            for name in ("sampler", "batch_sampler", "dataset")
        )
        watcher.opened(
            iterator, data, _length(data), epoch=tuple(each for each in epochs if isinstance(each, int))
        )
        return iterator

    wrap(kind, "__iter__", open_iterator)


def _length(data: Any) -> float | None:
    if hasattr(data, "__next__") and not inspect.isgenerator(data):  # Keras' image iterators never end
        return float("inf")
    return length_of(data)


class _Watched:
    def __init__(self, iterator: Iterator[Any], watcher: Watcher) -> None:
        self._iterator = iterator
        self._watcher = watcher

    def __iter__(self) -> "_Watched":
        return self

    def __next__(self) -> Any:
        return self._watcher.advance(self, self._iterator.__next__, (StopIteration,))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._iterator, name)
