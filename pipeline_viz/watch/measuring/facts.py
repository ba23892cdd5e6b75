"""The labels of measured samples, and whether they are stored in a random order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pipeline_viz.live.stored_order import looks_shuffled
from pipeline_viz.sources.array_labels import labels_or_none
from pipeline_viz.sources.facts import Facts
from pipeline_viz.support.arrays import Floats, Ints
from pipeline_viz.watch.measuring.values import Column

_MOST_CONFLICTS = 0.01  # of the draws; equal rows may have different labels


def with_labels(facts: Facts, placed: Sequence[tuple[Ints, Column]]) -> Facts:
    """From samples and their labels. A sample that is not among them gets the class `len(class_names)`."""
    if not placed or len({values.dtype.kind in "biuf" for _, values in placed}) > 1:
        return facts
    samples, values = map(np.concatenate, zip(*placed, strict=True))
    found = labels_or_none(values) if len(values) else None
    # With nearly as many values as samples, they are ids or the targets of a regression.
    if found is None or not 1 < len(found.names) <= len(np.unique(samples)) // 2:
        return facts
    labels = np.full(facts.size, len(found.names), np.min_scalar_type(len(found.names)))
    labels[samples] = found.codes
    if np.mean(labels[samples] != found.codes) > _MOST_CONFLICTS:  # mixed, as by MixUp
        return facts
    return replace(facts, labels=labels, class_names=found.names)


def is_stored_shuffled(facts: Facts, samples: Ints, excerpts: Floats | None) -> bool | None:
    """Judged by these samples, which are in stored order, and by an excerpt of each."""
    columns: list[Column] = [] if excerpts is None else [excerpts]
    if facts.labels is not None:
        columns.append(facts.labels[samples])
    verdict = looks_shuffled(columns) if columns else None
    # Mixed labels alone do not rule out a drift in the values.
    return None if verdict and excerpts is None else verdict
