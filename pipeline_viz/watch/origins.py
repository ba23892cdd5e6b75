"""Where each dataset and loader was built, and by whom."""

import ast
import re
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pipeline_viz.watch.code import Place

_LONGEST_TERM = 60


@dataclass(eq=False)
class Built:
    places: tuple[Place, ...]
    maker: str | None = None  # the library call that built it on the user's behalf
    draws_in_python: bool = False  # a map that drew NumPy's or Python's random numbers while it was traced
    has_seed: bool = True  # False where TensorFlow chose it, so that it differs from build to build

    @property
    def seed_is_drawn(self) -> bool:
        """By the script, or by a library that was given none."""
        call = self.places[0].call
        seeds = [ast.unparse(each.value) for each in call.keywords if each.arg == "seed"] if call else []
        return (
            bool(re.search(r"(rand\w*|integers|time\w*|getpid)\(", seeds[0])) if seeds else bool(self.maker)
        )

    @property
    def term(self) -> str | None:
        """The call as the user spelled it, such as ".map(decode)"."""
        call = self.places[0].call
        if self.maker or call is None:
            return None
        name = f".{call.func.attr}" if isinstance(call.func, ast.Attribute) else ast.unparse(call.func)
        arguments = ", ".join(map(ast.unparse, (*call.args, *call.keywords)))
        return f"{name}({arguments if len(arguments) <= _LONGEST_TERM else '…'})"


_built: dict[int, Built] = {}  # not kept on the objects, which the script may copy or pickle


def note(data: Any, origin: Built) -> None:
    if id(data) not in _built:
        weakref.finalize(data, _built.pop, id(data))
    _built[id(data)] = origin


def all_built() -> list[Built]:
    return list(_built.values())


def built(data: Any) -> Built | None:
    return _built.get(id(data))


def is_a(value: Any, package: str, name: str) -> bool:
    return any(
        kind.__name__ == name and kind.__module__.partition(".")[0] == package for kind in type(value).__mro__
    )


def is_dataset(data: Any) -> bool:
    """Whether it is tf.data's, asked without importing TensorFlow."""
    return is_a(data, "tensorflow", "DatasetV2")


def inputs(dataset: Any) -> list[Any]:
    wrapped = [each for name in ("_impl", "_dataset") if is_dataset(each := vars(dataset).get(name))]
    return wrapped or list(dataset._inputs())


def upstream(data: Any) -> Iterator[Any]:
    """The data itself and, of a tf.data dataset, each that it is made from."""
    waiting, seen = [data], {id(data)}
    while waiting:
        yield (each := waiting.pop())
        for earlier in inputs(each) if is_dataset(each) else ():
            if id(earlier) not in seen:
                seen.add(id(earlier))
                waiting.append(earlier)


def without_repackaging(data: Any) -> Any:
    """The dataset under the last ops, which only change the values or how they are batched."""
    kinds = ("Map", "Batch", "Unbatch", "Prefetch", "Options", "V1Adapter")
    while is_dataset(data) and any(kind in type(data).__name__ for kind in kinds) and len(inputs(data)) == 1:
        data = inputs(data)[0]
    return data
