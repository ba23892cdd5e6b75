"""Turns one model's phases into a job: a name, a loop and the data for each stream."""

import math
from collections import Counter

from pipeline_viz.model.loop import TRAIN, IteratorMode, Loop, Reader, Role
from pipeline_viz.watch import origins
from pipeline_viz.watch.jobs import Job, Read
from pipeline_viz.watch.likeness import alike
from pipeline_viz.watch.phases import Phase, Series, phases_of
from pipeline_viz.watch.uses import EPOCHS_IF_UNKNOWN, Use


def job_of(uses: list[Use]) -> Job:
    job = Job()
    counts: Counter[str] = Counter()
    for number, phase in enumerate(phases_of(uses)):
        epochs, doubt = _epochs(phase)
        for series in (*phase.trains, *phase.others):
            name = _name(series[0], phase)
            counts[name] += 1
            name = name if counts[name] == 1 else f"{name}_{counts[name]}"
            job.reads[name] = _read(series, phase, number, epochs, doubt)
    job.workers = max((use.spread.workers for use in uses if use.spread), default=1)
    return job


def _epochs(phase: Phase) -> tuple[int, str | None]:
    """With why their number is not known, if it is not."""
    if not phase.trains:
        return 1, None
    series, loops = phase.trains[0], phase.epoch_loops()
    total = sum(
        use.epochs * math.prod(loop.weight(round) for loop, round in use.position if loop in loops)
        for use in series
    )
    around = [loop for use in series for loop, _ in use.position]
    unknown = [loop for loop in around if loop.skipped in (None, math.inf) and loop in loops]
    if unknown:
        doubt = f"the loop on line {unknown[0].site.span.line} does not show how many epochs it trains"
        return max(sum(use.epochs for use in series), EPOCHS_IF_UNKNOWN), doubt
    # Calls of several epochs are not put together, so the others are missing.
    for loop in around:
        if loop not in loops and loop.repeats_a_model and loop.skipped != 0:
            return int(total), f"not every round of the loop on line {loop.site.span.line} is counted"
    return int(total), None


def _name(use: Use, phase: Phase) -> str:
    if use.role is Role.EVALUATES:
        return "val" if phase.trains else "test"
    return TRAIN if use.role is Role.TRAINS else use.role.value


def _read(series: Series, phase: Phase, number: int, epochs: int, doubt: str | None) -> Read:
    first = series[0]
    trains = first.role is Role.TRAINS
    doubt = next((use.doubt for use in series if use.doubt), doubt if trains else None)
    if any(use.steps != first.steps for use in series):
        doubt = doubt or f"the steps on line {first.span.line} change from epoch to epoch"
    each_epoch = (
        () if all(alike(first.data, use.data) for use in series) else tuple(use.data for use in series)
    )
    if each_epoch and len(series) < epochs:
        doubt = (
            doubt or f"the data on line {first.span.line} changes, and only {len(series)} epochs were watched"
        )
    if any(not alike(each[0].data, use.data) for each in phase.trains for use in each):
        epochs = len(phase.trains[0])
    loop = Loop(
        epochs=epochs,
        steps_per_epoch=phase.first.steps if first.validates else first.steps if trains else None,
        validation_steps=None if trains else first.steps,
        iterator=_iterator(series),
    )
    built = origins.built(first.data)
    return Read(
        first.data,
        Reader(
            first.role,
            loop,
            number,
            first.call,
            first.span,
            doubt,
            trains and first.resumable and first is series[-1],
        ),
        first.shuffle,
        each_epoch,
        len({use.sampler_epoch for use in series}) > 1,
        first.callbacks,
        tuple(use.first_batch for use in series if use.first_batch is not None),
        built.places[0].span if built else None,
    )


def _iterator(series: Series) -> IteratorMode:
    first, last = series[0], series[-1]
    if first is last:
        return first.iterator
    if first.open_iterator is last.open_iterator:
        return "continue"
    return "fresh" if first.data is last.data else "rebuild"
