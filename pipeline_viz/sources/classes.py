"""From labels as files store them to small class indices and the classes' names."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline_viz.sources.class_names import BadLabel, ClassNames, Vocabulary, in_class_order, look_alikes
from pipeline_viz.sources.facts import Facts
from pipeline_viz.support.arrays import Ints

_BLOCK_VALUES = 1 << 22


class Classes:
    """Collects the labels of a source, file by file."""

    def __init__(self) -> None:
        self._names = ClassNames()
        self._codes: list[Ints] = []

    def add(self, distinct: Sequence[object], indices: Ints) -> None:
        """Add the labels ``distinct[indices]``."""
        codes = np.empty(len(distinct), np.int64)
        for number, value in enumerate(distinct):
            try:
                codes[number] = self._names.code_of(value)
            except BadLabel as error:
                raise BadLabel(str(error), int(np.argmax(indices == number))) from None
        self._codes.append(codes.astype(np.min_scalar_type(len(self._names)))[indices])

    def add_values(self, values: Iterable[Hashable]) -> None:
        distinct = Vocabulary()
        indices = distinct.encode(values)
        self.add(distinct.values, indices)

    def add_rows(self, shape: tuple[int, ...], rows: Callable[[slice], NDArray[Any]]) -> None:
        """Add an array shaped (n,), (n, 1) or one-hot, a slice at a time."""
        if len(shape) not in (1, 2) or 0 in shape[1:]:
            raise BadLabel(f"labels must be shaped (n,), (n, 1) or (n, classes), not {shape}", -1)
        stride = max(1, _BLOCK_VALUES // (shape[1] if len(shape) == 2 else 4))
        for start in range(0, shape[0], stride):
            block = rows(slice(start, start + stride))
            if block.dtype.kind not in "biufSUO":
                raise BadLabel(f"labels must be numbers or text, not {block.dtype}", -1)
            try:
                values = block.ravel() if block.size == len(block) else hot_columns(block)
                if values.dtype.kind == "O":
                    self.add_values(map(_plain, values))
                else:
                    distinct, indices = np.unique(values, return_inverse=True)
                    self.add(distinct.tolist(), indices)
            except BadLabel as error:
                raise BadLabel(str(error), start + error.index) from None

    def facts(self, counts: Sequence[int], notes: Sequence[str] = ()) -> Facts:
        """The facts of files that hold `counts` samples. Without labels if none were added."""
        starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)
        if not self._codes:
            return Facts(int(starts[-1]), file_starts=starts, notes=tuple(notes))
        names, ranks = in_class_order(self._names.values)
        ranks = ranks.astype(np.min_scalar_type(max(len(names) - 1, 0)))
        labels = np.concatenate([ranks[codes] for codes in self._codes])
        if len(names) == 1:
            notes = [*notes, f"Every sample has the label {names[0]}."]
        if alike := look_alikes(names):
            notes = [*notes, f"The labels {alike[0]!r} and {alike[1]!r} count as different classes."]
        return Facts(int(starts[-1]), labels, names, starts, tuple(notes))


def _plain(item: object) -> Hashable:
    """An item of an array of objects, as `class_name` takes it."""
    item = item.item() if isinstance(item, np.generic) else item
    return item if isinstance(item, bytes | str | int | float) else ()


def hot_columns(rows: NDArray[Any]) -> Ints:
    """Smoothed labels pass too: they sum to 1 and have one largest value."""
    if rows.dtype.kind not in "biuf":
        raise BadLabel("the label is several texts, not one")
    with np.errstate(all="ignore"):
        sound = np.abs(rows.sum(axis=1, dtype=np.float64) - 1) < 0.01
        sound &= (rows.min(axis=1) >= 0) & ((rows == rows.max(axis=1, keepdims=True)).sum(axis=1) == 1)
    if not sound.all():
        raise BadLabel(f"the label has {rows.shape[1]:,} values but is not one-hot", int(sound.argmin()))
    columns: Ints = rows.argmax(axis=1)
    return columns
