"""How mixed the labels of a batch are when chance picks its samples."""

from collections import Counter

import numpy as np

from pipeline_viz.support.arrays import Ints


def expected_entropy(class_counts: Ints, size: int) -> float:
    """The mean entropy, in bits, of the labels of `size` samples drawn without replacement."""
    n = int(class_counts.sum())
    size, total = min(size, n), 0.0
    for count, classes in Counter(class_counts[class_counts > 0].tolist()).items():
        drawn = np.arange(max(0, size - (n - count)), min(size, count) + 1, dtype=float)
        k = drawn[:-1]  # the hypergeometric chances, from the ratio of each to the one before
        logs = np.cumsum([0, *np.log((count - k) * (size - k) / ((k + 1) * (n - count - size + k + 1)))])
        chances, shares = np.exp(logs - logs.max()), drawn / size
        total -= classes * float(chances @ (shares * np.log2(np.maximum(shares, 1e-300))) / chances.sum())
    return total
