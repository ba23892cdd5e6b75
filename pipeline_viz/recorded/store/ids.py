"""From the user's ids and labels to samples numbered 0 … size−1 and their facts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pipeline_viz.plan.limits import MAX_SIZE
from pipeline_viz.recorded.store.draws import NO_LABEL, DrawStore
from pipeline_viz.sources.class_names import in_class_order
from pipeline_viz.sources.facts import Facts
from pipeline_viz.support.arrays import Ints
from pipeline_viz.support.errors import InputError

_DIGITS = re.compile(r"\d+", re.ASCII)


@dataclass(frozen=True, eq=False)
class Numbering:
    size: int
    size_is_known: bool
    samples: Callable[[Ints], Ints]  # from ids as stored
    notes: tuple[str, ...] = ()
    ranked: bool = False  # the ids were not positions


def check_count(name: str, value: object) -> None:
    is_count = isinstance(value, int | np.integer) and 1 <= value <= MAX_SIZE
    if value is not None and not is_count:
        raise InputError(f"{name} must be a whole number from 1 to {MAX_SIZE:,}, not {value!r}")


def number_names(names: Sequence[str], size: int | None) -> Numbering:
    """For ids that index `names`."""
    _check_fit(len(names), size)
    keys = [f"{_DIGITS.sub(_by_value, name)}\0{name}" for name in names]  # the name puts 01 before 1
    ranks = np.empty(len(names), np.int32)
    ranks[sorted(range(len(names)), key=keys.__getitem__)] = np.arange(len(names))
    note = "The ids are names. Their natural sorted order stands for the order of storage."
    return Numbering(size or len(names), size is not None, ranks.__getitem__, (note,), ranked=True)


def number_integers(store: DrawStore, size: int | None) -> Numbering:
    """Ids stay as they are, unless they count from 1 or lie too far apart to be positions."""
    bounds = [(int(rows["id"].min()), int(rows["id"].max())) for rows in store.all_rows()]
    lowest, highest = min(low for low, _ in bounds), max(high for _, high in bounds)
    if size is not None and highest < size:
        return Numbering(size, True, _as_samples)
    if size == highest and lowest > 0:
        note = f"The ids count from 1 to {size:,}, so id 1 is shown as sample 0."
        return Numbering(highest, True, lambda ids: _as_samples(ids - 1), (note,))
    distinct = _distinct(store)
    if highest < MAX_SIZE and highest < 20 * (size or len(distinct)) + 1000:
        if size is not None:
            raise InputError(f"there is a sample {highest:,}, but the size was given as {size:,}")
        note = f"The size was taken to be {highest + 1:,}, from the highest id. Give it if it is larger."
        return Numbering(highest + 1, False, _as_samples, (note,))
    _check_fit(len(distinct), size)
    note = "The ids lie far apart, so they were ranked. Their order stands for the order of storage."
    return Numbering(size or len(distinct), size is not None, partial(_ranks, distinct), (note,), ranked=True)


def stored_facts(store: DrawStore, numbering: Numbering, label_names: Sequence[str]) -> Facts:
    """A sample that never came with a label gets the value ``len(class_names)``."""
    if not label_names:
        return Facts(numbering.size)
    names, ranks = in_class_order(label_names)
    unknown = len(names)
    labels = np.full(numbering.size, unknown, np.min_scalar_type(unknown))
    conflicts = 0
    for rows in store.all_rows():
        rows = rows[rows["label"] != NO_LABEL][::-1]  # of several writes to one place, the last stays
        samples, classes = numbering.samples(rows["id"]), ranks[rows["label"]]
        new = labels[samples] == unknown
        labels[samples[new]] = classes[new]
        conflicts += int(np.count_nonzero(labels[samples] != classes))
    notes = []
    if conflicts:
        notes.append(
            f"In {conflicts:,} draws the label is not the one that the sample first had. Either images and "
            "labels are out of step, or different samples share an id."
        )
    return Facts(numbering.size, labels, names, notes=tuple(notes))


def _as_samples(ids: Ints) -> Ints:
    return ids.astype(np.int32)


def _ranks(distinct: Ints, ids: Ints) -> Ints:
    order = np.argsort(ids)  # a search for sorted keys stays in the cache
    ranks = np.empty(len(ids), np.int32)
    ranks[order] = np.searchsorted(distinct, ids[order])
    return ranks


def _by_value(digits: re.Match[str]) -> str:
    """Text that sorts as the number does: its length, then its digits."""
    number = digits[0].lstrip("0")
    return f"{len(number):04d}{number}"


def _check_fit(distinct: int, size: int | None) -> None:
    if size is not None and distinct > size:
        raise InputError(f"there are {distinct:,} different samples, but the size was given as {size:,}")


def _distinct(store: DrawStore) -> Ints:
    def merged(parts: list[Ints]) -> Ints:
        ids = np.concatenate(parts)
        ids.sort()
        return np.compress(np.concatenate([[True], ids[1:] != ids[:-1]]), ids)

    parts: list[Ints] = []
    waiting = 0
    for rows in store.all_rows():
        parts.append(rows["id"].copy())
        waiting += len(rows)
        if waiting > max(len(parts[0]), 1 << 16):
            parts, waiting = [merged(parts)], 0
    return merged(parts)
