"""Counts of values and of classes, and the entropy that chance gives a batch of them."""

from collections import Counter

import numpy as np

from pipeline_viz.sources.facts import Facts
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


def count_values(values: Ints, stop: int) -> Ints:
    """How often each of 0 … stop−1 occurs. This is bincount, without its copy of all the values as int64."""
    counts = np.zeros(stop, np.int64)
    for start in range(0, len(values), 1 << 20):
        counts += np.bincount(values[start : start + (1 << 20)], minlength=stop)
    return counts


def class_counts(facts: Facts, labels: Ints) -> Ints:
    """How many of these labels name each class."""
    return count_values(labels, len(facts.class_names) + 1)[:-1]  # the spare place takes unknown labels
