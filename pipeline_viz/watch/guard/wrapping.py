"""Putting our own function in the place of a library's."""

import functools
import inspect
import os
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]
Translate = Callable[[str], str]


class _Builtin:
    """Stands for a built-in function, which does not become a method when a class keeps it."""

    def __init__(self, function: Function) -> None:
        functools.update_wrapper(self, function)
        self._function = function

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)

    def __reduce__(self) -> str:
        return self._function.__name__  # pickled by name, as functions are


def wrap(owner: Any, name: str, instead: Function) -> None:
    """From now on, `owner.name(...)` calls `instead(the original, ...)`."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return instead(original, *args, **kwargs)

    vars(wrapper)["autograph_info__"] = None  # or tf.function would rewrite the guard's code
    if inspect.isbuiltin(original) and not inspect.isclass(owner):
        wrapper.__module__ = owner.__name__
        setattr(owner, name, _Builtin(wrapper))
    else:
        setattr(owner, name, wrapper)


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def translated(value: Any, translate: Translate) -> Any:
    """Text stays text and bytes stay bytes. What is no path, such as an open file, stays as it is."""
    if not is_path(value):
        return value
    path = os.fsdecode(value)
    result = translate(path)
    if result == path:
        return value
    return os.fsencode(result) if isinstance(value, bytes) else result


def redirect(owner: Any, name: str, position: int, keyword: str, translate: Translate) -> None:
    """Translate the path that `owner.name` gets at this position, or by this keyword."""

    def call(original: Function, /, *args: Any, **kwargs: Any) -> Any:
        if len(args) > position:
            args = (*args[:position], translated(args[position], translate), *args[position + 1 :])
        elif keyword in kwargs:
            kwargs[keyword] = translated(kwargs[keyword], translate)
        return original(*args, **kwargs)

    wrap(owner, name, call)


def silence(owner: Any, name: str, result: object = None) -> None:
    wrap(owner, name, lambda *args, **kwargs: result)
