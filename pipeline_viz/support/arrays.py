"""Names for the array types in use, and indexing that numpy lacks."""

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
