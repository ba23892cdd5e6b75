"""The ops that keep the same samples as a filter whose verdict on each sample is known."""

from decimal import Decimal
from fractions import Fraction

import numpy as np

from pipeline_viz import model as m
from pipeline_viz.sources.array_labels import Labels
from pipeline_viz.support.arrays import Bools, Ints


def equivalent(ids: Ints, kept: Bools, labels: Labels | None, in_order: bool) -> list[m.Op] | None:
    """`kept` is the verdict on each of `ids`, and `in_order` says that they arrive in just that order."""
    if kept.all() or not kept.any():
        return [m.Filter(keep=Decimal(int(kept.all())))]
    if labels is not None:
        codes = labels.codes[ids]
        wanted = np.unique(codes[kept])
        if np.array_equal(np.isin(codes, wanted), kept):
            return [m.Filter(classes=tuple(labels.names[code] for code in wanted))]
    if (share := _even_share(ids, kept)) is not None:
        return [m.Filter(keep=share)]
    places = np.flatnonzero(kept)
    gaps = np.unique(np.diff(places))
    if not in_order or len(gaps) > 1:
        return None
    first, stride = int(places[0]), int(gaps[0]) if len(gaps) else 1
    ops: list[m.Op] = [m.Skip(count=first)] if first >= stride else []
    if stride > 1:
        ops.append(m.Shard(num_shards=stride, index=0 if ops else first))
    return [*ops, m.Take(count=len(places))] if places[-1] + stride < len(kept) else ops


def _even_share(ids: Ints, kept: Bools) -> Decimal | None:
    """The shortest decimal p for which ``filter: {keep: p}`` gives these verdicts."""
    # After i samples, ⌊ip⌋ are kept, which bounds p from below.
    least = float(np.max(np.cumsum(kept) / np.arange(1, len(kept) + 1)))
    for digits in range(1, 10):
        for numerator in {int(np.ceil(least * 10**digits - 1e-6)), round(float(kept.mean()) * 10**digits)}:
            over, under = Fraction(numerator, 10**digits).as_integer_ratio()
            if np.array_equal((ids + 1) * over // under > ids * over // under, kept):
                return Decimal(numerator).scaleb(-digits)
    return None
