"""Carries out a schedule for all workers, over whichever engine builds the datasets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol, assert_never

import numpy as np

from pipeline_viz.engines import schedule
from pipeline_viz.model import Mix, Zip
from pipeline_viz.plan.graph import Plan
from pipeline_viz.support.arrays import Ints
from pipeline_viz.traces import CHUNK_DRAWS, Chunk, EpochEnd, Event, Steps, merge_workers

SAMPLE, PARTNER, BRANCH = range(3)  # the columns of `Steps.rows`; most plans need only the first


def carries_tags(plan: Plan) -> bool:
    """Whether draws need their PARTNER and BRANCH columns."""
    return any(plan.all_nodes(Zip, Mix))


class Cursor(Protocol):
    def read(self, steps: int) -> Steps:
        """Exactly this many steps, or fewer at the end of the data."""

    def close(self) -> None: ...


class Built(Protocol):
    """What one worker has built."""

    def open(self, stream: str, most_steps: int | None) -> Cursor:
        """A new iterator, of which at most `most_steps` will be read."""


Builder = Callable[[int, schedule.Make], Built]  # for a worker


def drive(plan: Plan, build: Builder, step_limits: Mapping[str, int | None]) -> Iterator[Event]:
    """One trial: carries out the plan's schedule."""
    built: list[Built] = []
    cursors: dict[str, list[Cursor]] = {}
    taken = {stream: np.zeros(plan.workers, np.int64) for stream in plan.streams}
    before = {stream: steps.copy() for stream, steps in taken.items()}
    readings = {
        name: schedule.Reading(
            plan.readers[name], step_limits[name], plan.lengths[name], plan.likely_steps(name)
        )
        for name in plan.streams
    }
    actions = schedule.schedule(readings)
    action, start, restarted = next(actions), 0, False
    while True:
        got = 0
        match action:
            case schedule.Make():
                built = [build(worker, action) for worker in range(plan.workers)]
                restarted, start = restarted or action.start > start, action.start
            case schedule.Open() | schedule.Close():
                for cursor in cursors.pop(action.stream, ()):
                    cursor.close()
                if isinstance(action, schedule.Open):
                    cursors[action.stream] = [each.open(action.stream, action.most_steps) for each in built]
            case schedule.Read():
                counts = taken[action.stream].copy() if action.discard else taken[action.stream]
                at_first = counts.copy()
                for chunk in _read(plan, action, cursors[action.stream], counts):
                    if not action.discard:
                        yield replace(chunk, restarted=True) if restarted else chunk
                        restarted = False
                got = int((counts - at_first).max())
            case schedule.EndEpoch(stream, epoch):
                steps = tuple((taken[stream] - before[stream]).tolist())
                before[stream] = taken[stream].copy()
                yield EpochEnd(stream, epoch, steps, ran_dry=_ran_dry(plan, stream, steps))
            case _:
                assert_never(action)
        try:
            action = actions.send(got)
        except StopIteration:
            return


def _ran_dry(plan: Plan, stream: str, steps: tuple[int, ...]) -> bool:
    # Under auto-sharding, a worker with no data left takes its steps with empty batches.
    return (max(steps) if plan.pipeline.auto_shard else min(steps)) < (plan.step_limit(stream) or 1)


def _read(plan: Plan, read: schedule.Read, cursors: Sequence[Cursor], taken: Ints) -> Iterator[Chunk]:
    stride = max(1, CHUNK_DRAWS // (plan.streams[read.stream].extent.batch_size * plan.workers))
    done, reading = 0, list(range(plan.workers))
    while reading and done != read.steps:
        wanted = stride if read.steps is None else min(stride, read.steps - done)
        reads = {worker: cursors[worker].read(wanted) for worker in reading}
        reads = {worker: steps for worker, steps in reads.items() if len(steps.sizes)}
        if reads:
            yield _chunk(read.stream, read.epoch, reads, taken)
        for worker, steps in reads.items():
            taken[worker] += len(steps.sizes)
        reading = [worker for worker, steps in reads.items() if len(steps.sizes) == wanted]
        done += wanted


def _chunk(stream: str, epoch: int, reads: Mapping[int, Steps], taken: Ints) -> Chunk:
    merged, steps, workers = merge_workers(reads, taken)
    columns = [np.ascontiguousarray(column) for column in merged.rows.T]
    partners, branches = columns[PARTNER : BRANCH + 1] or (None, None)
    return Chunk(stream, epoch, columns[SAMPLE], merged.sizes, steps, workers, partners, branches)
