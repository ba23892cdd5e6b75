"""Pictures of faults in the order of training."""

from dataclasses import replace
from itertools import islice, pairwise

import numpy as np

from pipeline_viz.analysis.exhibits.charts import (
    Areas,
    Chart,
    Dots,
    Mosaic,
    Series,
    Tone,
    binned,
    dots,
    evenly,
    percent,
)
from pipeline_viz.analysis.exhibits.view import DrawStretch, StreamView, first
from pipeline_viz.support.arrays import Bools, Ints
from pipeline_viz.support.text import counted

_PASSES_COMPARED = 4
_BATCHES, _MEMBERS = 40, 20  # the most columns and rows of a mosaic


def weak_shuffle(view: StreamView) -> Chart:
    """Shows whatever gave the shuffle away: the batches' classes, their narrowness, or the order."""
    sign, labels = next(iter(view.witness.numbers), None), view.facts.labels
    if view.info.batch_size > 1 and labels is not None and sign == "entropy":
        return _classes_in_batches(view, first(view.passes()), labels)
    if view.info.batch_size > 1 and sign in ("spread", "together", "files"):
        stretch = first(view.passes())
        return Mosaic(
            cells=_members(stretch, stretch.samples, _BATCHES, in_order=True),
            count=view.facts.size,
            summary="Each column is a batch, coloured by its samples' stored places.",
            across="batches of one pass",
            up="its samples",
        )
    made = _pass_against_pass(view) if sign == "epoch_correlation" else _draw_against_storage(view)
    # No single dot is at fault, but the shape that they make.
    return replace(made, faulty=np.full(len(made.xs), view.like is None))


def _pass_against_pass(view: StreamView) -> Dots:
    made = frozen_order(view)
    likeness = view.stated("epoch_correlation", _correlation(made.xs, made.ys))
    return replace(made, summary=f"The two passes have a correlation of {likeness:z.2f}.")


def _draw_against_storage(view: StreamView) -> Dots:
    samples = first(view.passes()).samples
    places, plain = np.arange(len(samples)), np.zeros(len(samples), bool)
    correlation = view.stated("correlation", _correlation(places, samples))
    summary = f"The correlation with the stored order is {correlation:z.2f}."
    return dots(places, samples, plain, None, summary=summary, across="draw", up="stored place")


def _correlation(xs: Ints, ys: Ints) -> float:
    return float(np.corrcoef(xs, ys)[0, 1]) if len(ys) > 1 and np.ptp(ys) else 0


def _classes_in_batches(view: StreamView, stretch: DrawStretch, labels: Ints) -> Mosaic:
    classes, own = len(view.facts.class_names), labels[stretch.samples].astype(np.int64)
    batches = int(stretch.batches.max(initial=0)) + 1
    held = len(np.unique(stretch.batches * (classes + 1) + own)) / batches
    return Mosaic(
        cells=_members(stretch, own, _BATCHES, in_order=True),
        count=classes,
        of_classes=True,
        summary=f"A batch holds {held:.1f} of the {classes:,} classes on average.",
        across="batches of one pass",
        up="its samples, by class",
    )


def _members(stretch: DrawStretch, values: Ints, batches: int, in_order: bool = False) -> Ints:
    """The values of evenly spread members of evenly spread batches, a column for each batch."""
    starts = np.flatnonzero(np.diff(stretch.batches, prepend=-1))
    sizes = np.diff(starts, append=len(values))
    full = int(sizes.max(initial=1))
    chosen = evenly(len(starts), batches)
    cells = np.full((min(full, _MEMBERS), max(1, len(chosen))), -1)
    rows = ((np.arange(len(cells)) + 0.5) * full / len(cells)).astype(int)
    for column, batch in enumerate(chosen):
        members = values[starts[batch] : starts[batch] + sizes[batch]]
        own = rows[rows < len(members)]
        cells[: len(own), column] = (np.sort(members) if in_order else members)[own]
    return cells


def frozen_order(view: StreamView) -> Dots:
    by_epoch = bool(view.witness.epochs)
    number = view.like.chosen[0] if view.like else _most_alike(view, by_epoch)
    before, after = _pair(view, by_epoch, number)
    count = min(len(before.samples), len(after.samples))
    same = _same_places(before, after)
    later = np.full(view.facts.size, -1)
    later[after.samples[:count][::-1]] = np.arange(count)[::-1]
    places = np.where(same, np.arange(count), later[before.samples[:count]])
    again = np.flatnonzero(places >= 0)
    unit, share = "epoch" if by_epoch else "pass", view.stated("same", float(same.sum() / max(1, count)))
    made = dots(
        again,
        places[again],
        same[again],
        None,
        summary=f"{percent(share)} of the samples come at the same place again.",
        across=f"place in {unit} {number}",
        up=f"place in {unit} {number + 1}",
    )
    return replace(made, chosen=(number,))


def _same_places(before: DrawStretch, after: DrawStretch) -> Bools:
    count = min(len(before.samples), len(after.samples))
    same: Bools = before.samples[:count] == after.samples[:count]
    return same


def _most_alike(view: StreamView, by_epoch: bool) -> int:
    """The first of the two passes, or epochs, that are most alike. A cache may fill only in a later one."""
    stretches = islice(view.epochs() if by_epoch else view.passes(), _PASSES_COMPARED)
    shares = [round(float(_same_places(*pair).mean()), 2) for pair in pairwise(stretches)]
    return shares.index(max(shares)) if shares else 0


def _pair(view: StreamView, by_epoch: bool, number: int) -> tuple[DrawStretch, DrawStretch]:
    stretches = islice(view.epochs() if by_epoch else view.passes(), number, None)
    return first(stretches), first(stretches)


def frozen_batches(view: StreamView) -> Mosaic:
    before, after = _pair(view, False, 0)
    batch_of = np.full(view.facts.size, -1)
    batch_of[before.samples] = before.batches
    earlier, count = batch_of[after.samples], int(before.batches.max(initial=0)) + 1
    again = earlier >= 0
    met = _pairs_within(after.batches[again] * count + earlier[again])
    kept = view.stated("kept", met / max(1, _pairs_within(earlier[again])))
    return Mosaic(
        cells=_members(after, earlier, 10),
        count=count,
        summary=f"Colour is the batch in pass 0: {percent(kept)} of the batch mates meet again.",
        across="batches of pass 1",
        up="its samples",
    )


def _pairs_within(groups: Ints) -> int:
    sizes = np.unique(groups, return_counts=True)[1]
    return int((sizes * (sizes - 1) // 2).sum())


def blurred_epochs(view: StreamView) -> Areas:
    size = view.population.size
    samples = first(view.stretches(2 * size)).samples
    new = np.zeros(len(samples), bool)
    new[np.unique(samples, return_index=True)[1]] = True
    early = ~new & (np.arange(len(samples)) < size)
    missed, bins = view.count("missed", early.sum()), 2 * min(30, max(4, size // 25))
    return Areas(
        length=len(samples),
        layers=[
            Series(binned(new, bins), Tone.PLAIN, "first sight"),
            Series(binned(early, bins), Tone.FAULT, "again too soon"),
            Series(binned(~new & ~early, bins), Tone.SECOND, "again"),
        ],
        mark=size,
        summary=f"{size:,} draws, one pass's worth, miss {counted(missed, 'sample')}.",
        across="draw",
        up="share of the draws",
    )
