"""The labels of arrays in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline_viz.sources.class_names import BadLabel, Vocabulary
from pipeline_viz.sources.classes import Classes
from pipeline_viz.support.arrays import Ints

_MOST_GUESSED_CLASSES = 100_000


@dataclass(frozen=True, eq=False)
class Labels:
    codes: Ints  # each sample's index into `names`
    names: tuple[str, ...]

    @property
    def is_grouped(self) -> bool:
        """Whether each class is stored in one run."""
        return int(np.count_nonzero(np.diff(self.codes))) + 1 == len(np.unique(self.codes))


def read_labels(values: Any, class_names: Sequence[str] = ()) -> Labels:
    """Of an array in memory. `class_names` name the labels from 0 on, or from 1 on if they count from 1."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise BadLabel("the labels have different shapes", -1) from None
    classes = Classes()
    classes.add_rows(array.shape, array.__getitem__)
    facts = classes.facts([len(array)])
    if facts.labels is None:
        raise BadLabel("there are no labels", -1)
    return Labels(facts.labels, _named(facts.class_names, class_names))


def labels_or_none(values: Any, class_names: Sequence[str] = ()) -> Labels | None:
    """As `read_labels`, for an array that may as well hold something else."""
    try:
        labels = read_labels(values, class_names)
    except BadLabel:
        return None
    return labels if len(labels.names) <= _MOST_GUESSED_CLASSES else None


def merge_labels(size: int, placed: Sequence[tuple[Ints, Labels]]) -> Labels | None:
    """One label for each of `size` samples, from each part's positions and labels. None for one class."""
    names = Vocabulary()
    recoded = [(positions, names.encode(labels.names)[labels.codes]) for positions, labels in placed]
    codes = np.zeros(size, np.int32)
    for positions, own in reversed(recoded):
        codes[positions] = own
    used, firsts = np.unique(codes, return_index=True)
    if len(used) < 2:
        return None
    order = used[np.argsort(firsts)] if Labels(codes, ()).is_grouped else used
    renumbered = np.zeros(len(names), np.min_scalar_type(len(used)))
    renumbered[order] = np.arange(len(order))
    return Labels(renumbered[codes], tuple(np.array(names.values, object)[order]))


def _named(labels: tuple[str, ...], class_names: Sequence[str]) -> tuple[str, ...]:
    """The names are used for all labels or for none, so that two classes never get the same one."""
    if len(set(class_names)) == len(class_names):
        for first in (0, 1):
            names = {str(number): name for number, name in enumerate(class_names, first)}
            if all(label in names for label in labels):
                return tuple(names[label] for label in labels)
    return labels
