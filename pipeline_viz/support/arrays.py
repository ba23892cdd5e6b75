"""Names for the array types in use, and indexing and counting that numpy lacks."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Bools: TypeAlias = NDArray[np.bool_]


def ragged_indices(lengths: Ints, chosen: Ints) -> Ints:
    """Given runs of these lengths laid end to end, the positions of the chosen runs' items."""
    picked = lengths[chosen]
    shifts = np.cumsum(lengths)[chosen] - np.cumsum(picked)
    indices: Ints = np.repeat(shifts, picked) + np.arange(picked.sum())
    return indices


def take_runs(items: Ints, lengths: Ints, chosen: Ints) -> Ints:
    """The chosen runs of `items`, which holds runs of these lengths end to end."""
    if len(lengths) and (lengths == lengths[0]).all():  # whole runs are copied many times faster
        runs = items.reshape(len(lengths), lengths[0], *items.shape[1:])[chosen]
        return runs.reshape(len(chosen) * lengths[0], *items.shape[1:])
    return items.take(ragged_indices(lengths, chosen), axis=0)


def count_values(values: Ints, stop: int) -> Ints:
    """How often each of 0 … stop−1 occurs. This is bincount, without its copy of all the values as int64."""
    counts = np.zeros(stop, np.int64)
    for start in range(0, len(values), 1 << 20):
        counts += np.bincount(values[start : start + (1 << 20)], minlength=stop)
    return counts
