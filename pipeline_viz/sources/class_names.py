"""Which class a label names, however it is spelled."""

import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from pipeline_viz.support.arrays import Ints
from pipeline_viz.support.numbers import may_hold_thousands, typed_number

MISSING = frozenset(("", "nan", "NaN", "NA", "N/A", "#N/A", "null", "NULL"))
_INTEGER = re.compile(r"[+-]?\d{1,30}", re.ASCII)


class BadLabel(ValueError):
    """The label at `index` among those just given names no class. The reader knows where that is."""

    def __init__(self, cause: str, index: int = 0) -> None:
        super().__init__(cause)
        self.index = index


class Vocabulary:
    """Numbers values in the order in which they first come."""

    def __init__(self) -> None:
        self._codes: defaultdict[Hashable, int] = defaultdict(itertools.count().__next__)

    def __len__(self) -> int:
        return len(self._codes)

    def code(self, value: Hashable) -> int:
        return self._codes[value]

    def encode(self, values: Iterable[Hashable]) -> Ints:
        return np.fromiter(map(self._codes.__getitem__, values), np.int64)

    @property
    def values(self) -> list[Any]:
        return list(self._codes)


class ClassNames(Vocabulary):
    """Numbers the classes that labels name, in the order in which they first come."""

    def __init__(self) -> None:
        super().__init__()
        self._texts: set[str] = set()

    def code_of(self, label: object) -> int:
        name = class_name(label)
        if isinstance(label, str) and may_hold_thousands(doubtful := f"{name}.000"):
            self._texts.add(label.strip())
            if {name, doubtful} <= self._texts:
                raise BadLabel(f"the label {doubtful} is ambiguous beside {name}; write {name} or {name}000")
        return self.code(name)


def look_alikes(names: Sequence[str]) -> tuple[str, str] | None:
    """Two words that may be one class typed in two ways. Single letters are classes of their own."""
    first: dict[str, str] = {}
    for name in names:
        word = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if len(word) > 1 and first.setdefault(word, name) != name:
            return first[word], name
    return None


def class_name(value: object) -> str:
    """One name for 7, 7.0, "7.0" and b"7". Other text stays as it is, less the spaces around it."""
    if isinstance(value, bytes):
        try:
            value = value.decode()
        except UnicodeDecodeError:
            raise BadLabel("the label is raw bytes, not text") from None
    if isinstance(value, str):
        value = unicodedata.normalize("NFC", value.strip())
        if value in MISSING:
            raise BadLabel(f"the label is missing ({value})" if value else "the label is empty")
        if _INTEGER.fullmatch(value):
            return value
        number = typed_number(value)
        if number is None:
            if re.search(r"[\x00-\x08]", value):
                raise BadLabel("the label is raw bytes, not text")
            return value
        value = int(number) if number == int(number) else float(number)
    if isinstance(value, float) and not value.is_integer():
        raise BadLabel(f"the label {value:g} is not a class")
    if not isinstance(value, int | float):
        raise BadLabel("the label is not a number, a text or one-hot")
    return str(int(value))


def in_class_order(names: Sequence[str]) -> tuple[tuple[str, ...], Ints]:
    """The names sorted, by value if all are integers, and the place that each one got."""
    numeric = all(_INTEGER.fullmatch(name) for name in names)
    ordered = sorted(names, key=lambda name: (int(name) if numeric else 0, name))
    places = {name: place for place, name in enumerate(ordered)}
    return tuple(ordered), np.array([places[name] for name in names], np.int64)
