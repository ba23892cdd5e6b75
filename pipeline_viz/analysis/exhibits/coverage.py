"""Pictures of samples that are drawn too seldom or too often."""

import math

import numpy as np

from pipeline_viz.analysis.exhibits.charts import Bars, Series, Tone, binned, evenly, fair_choice
from pipeline_viz.analysis.exhibits.few import FirstAndLast
from pipeline_viz.analysis.exhibits.view import DrawStretch, StreamView, first
from pipeline_viz.support.arrays import Ints

_MOST_BARS = 12


def none_once_more(
    none: int, once: int, more: int, *, summary: str, across: str, more_is_fault: bool = True
) -> Bars:
    layers = [
        Series([none, 0, 0], Tone.MISSING),
        Series([0, once, 0], Tone.PLAIN),
        Series([0, 0, more], Tone.FAULT if more_is_fault else Tone.PLAIN),
    ]
    values = [f"{count:,}" for count in (none, once, more)]
    return Bars(
        names=["0", "1", "2+"], layers=layers, values=values, summary=summary, across=across, up="samples"
    )


def never_seen(view: StreamView) -> Bars:
    """Where the unseen samples are stored or, if they are too few to see there, how many they are."""
    times, size = _times_of_members(view), view.population.size
    unseen = view.count("unseen", max(0, size - int(np.count_nonzero(times))))
    summary = f"{unseen:,} of {view.count('samples', size):,} samples are never drawn."
    starts = tuple(evenly(len(times), 2 * _MOST_BARS + 1).tolist())
    if not (view.like.chosen if view.like else unseen >= 0.05 * size):
        once, more = int((times == 1).sum()), int((times > 1).sum())
        return none_once_more(unseen, once, more, summary=summary, across="times drawn", more_is_fault=False)
    # As a multiple of the mean, so that a fix that was run for fewer epochs has the same scale.
    drawn, never = binned(times, len(starts)) / (times.mean() or 1), binned(times == 0, len(starts))
    return Bars(
        names=[f"{start:,}" if at % 5 == 0 else "" for at, start in enumerate(starts)],
        layers=[Series(drawn, Tone.PLAIN, "drawn"), Series(never.round(2), Tone.MISSING, "never")],
        chosen=starts,
        summary=summary,
        across="samples, as stored",
        up="× a fair share of draws",
    )


def _times_of_members(view: StreamView) -> Ints:
    members, times = view.population.members, view.times_drawn()
    return times if members is None else times[members | (times > 0)]


def _witnessed_epoch(view: StreamView) -> DrawStretch:
    """The one that the finding describes or, in the view of a fix, the first."""
    wanted = view.witness.epochs[0] if view.witness.epochs and not view.like else 0
    return first(each for each in view.epochs() if each.epoch >= wanted)


def miscounted_eval(view: StreamView) -> Bars:
    epoch = _witnessed_epoch(view)
    times = np.bincount(epoch.samples)
    once, more = int((times == 1).sum()), int((times > 1).sum())
    samples = round(view.witness.numbers.get("samples", view.population.size))
    dropped = view.count("dropped", max(0, samples - once - more))
    summary = f"{dropped:,} samples are never scored, and {more:,} more than once."
    return none_once_more(dropped, once, more, summary=summary, across="times scored")


def worker_overlap(view: StreamView) -> Bars:
    epoch = _witnessed_epoch(view)
    # In the next pass a sample may rightly go to another worker.
    step = view.info.batch_size * view.trace.header.workers
    one_pass = None if view.info.epochs_are_passes else view.population.size // step * step
    readings = np.unique(epoch.workers[:one_pass].astype(np.int64) << 32 | epoch.samples[:one_pass])
    workers = np.bincount(readings & 0xFFFFFFFF)
    samples = round(view.witness.numbers.get("samples", view.population.size))
    shared = view.count("shared", (workers > 1).sum())
    unread = view.count("unread", max(0, samples - view.population.size))
    summary = f"{shared:,} samples go to several workers, and {unread:,} to none."
    once = max(0, samples - shared - unread)
    return none_once_more(unread, once, shared, summary=summary, across="workers that read it")


def broken_resume(view: StreamView) -> Bars:
    times = _times_of_members(view)
    fewest, most = view.count("fewest", times.min()), view.count("most", times.max())
    top = max((most, *(view.like.chosen if view.like else ())))
    width = math.ceil((top + 1) / _MOST_BARS)
    starts = np.arange(0, top + 1, width)
    counts = np.bincount(times // width, minlength=len(starts))
    # A loop that goes on where it stopped draws every sample equally often, give or take one.
    even = (starts + width > math.floor(times.mean())) & (starts <= math.ceil(times.mean()))
    unseen = starts + width == 1
    how_often = (
        f"{fewest:,} to {most:,} times" if fewest < most else "once" if most == 1 else f"{most:,} times"
    )
    return Bars(
        names=[f"{start:,}" if width == 1 else f"{start:,}+" for start in starts],
        layers=[
            Series(counts * even, Tone.PLAIN),
            Series(counts * (~even & unseen), Tone.MISSING),
            Series(counts * (~even & ~unseen), Tone.FAULT),
        ],
        values=[f"{count:,}" if count else "" for count in counts],
        chosen=(top,),
        summary=f"With the restarts, a sample is drawn {how_often}.",
        across="times drawn",
        up="samples",
    )


def moving_subset(view: StreamView) -> Bars:
    seen = np.zeros(view.facts.size, bool)
    passes = FirstAndLast[int]()
    for number, stretch in enumerate(view.passes()):
        seen[stretch.samples] = True
        passes.add(number, int(np.count_nonzero(seen)))
    names, reached = passes.named(0)
    subset = view.count("subset", view.population.size)
    return Bars(
        names=names,
        layers=[
            Series(np.minimum(reached, subset), Tone.PLAIN, "the subset's size"),
            Series(np.maximum(reached, subset) - subset, Tone.FAULT, "beyond it"),
        ],
        values=[f"{count:,}" if count else "" for count in reached],
        summary=f"A subset of {subset:,} reaches {view.count('reached', seen.sum()):,} samples.",
        across="pass",
        up="samples seen so far",
    )


def missing_class(view: StreamView) -> Bars:
    names = view.facts.class_names
    offered, drawn = view.facts.class_counts(), view.facts.class_counts(view.times_drawn() > 0)
    missing = (offered > 0) & (drawn == 0)
    shown = np.array(view.like.chosen) if view.like else fair_choice(missing.view(np.int8), _MOST_BARS)
    chance = ", by chance" if view.like and missing.any() else ""
    fair_share = offered * drawn.sum() / offered.sum()
    count, classes = view.count("missing", missing.sum()), view.count("classes", np.count_nonzero(offered))
    return Bars(
        names=[names[number] for number in shown],
        layers=[
            Series(drawn[shown], Tone.PLAIN, "drawn"),
            Series((fair_share * missing)[shown], Tone.MISSING, "missing"),
        ],
        chosen=tuple(shown.tolist()),
        summary=f"{view.stream} lacks {count:,} of the {classes:,} classes{chance}.",
        across="class" if len(shown) == len(names) else f"{len(shown)} of the classes",
        up="samples",
    )
