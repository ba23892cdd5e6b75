"""The training loop: epochs, streams and workers, over whichever engine builds the datasets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pipeline_viz.plan.graph import Plan
from pipeline_viz.recipe.model import Mix, Zip
from pipeline_viz.support.arrays import Ints, ragged_indices
from pipeline_viz.traces import CHUNK_DRAWS, Chunk, EpochEnd, Event

SAMPLE, PARTNER, BRANCH = range(3)


@dataclass(frozen=True, eq=False)
class Steps:
    """Consecutive steps of one worker."""

    rows: Ints  # int32, a row for each draw: SAMPLE alone, or with PARTNER and BRANCH
    sizes: Ints  # int64, the draws of each step


def carries_tags(plan: Plan) -> bool:
    """Whether draws need their PARTNER and BRANCH columns."""
    return any(plan.all_nodes(Zip, Mix))


class Cursor(Protocol):
    def read(self, steps: int) -> Steps:
        """Exactly this many steps, or fewer at the end of the data."""

    def close(self) -> None: ...


class Pipeline(Protocol):
    def open(self, stream: str, most_steps: int | None) -> Cursor:
        """A new iterator, of which at most `most_steps` will be read."""


def drive(
    plan: Plan, build: Callable[[int, int], Pipeline], step_limits: Mapping[str, int | None]
) -> Iterator[Event]:
    """One trial. `build` takes a worker and an epoch."""
    pipelines: list[Pipeline] = []
    cursors: dict[str, list[Cursor]] = {}
    taken = {stream: np.zeros(plan.workers, np.int64) for stream in plan.streams}
    for epoch in range(plan.loop.epochs):
        if epoch == 0 or plan.loop.iterator == "rebuild":
            pipelines = [build(worker, epoch) for worker in range(plan.workers)]
        for stream in plan.streams:
            limit, restarts = step_limits[stream], plan.restarts(stream)
            if stream not in cursors:
                most = limit if restarts or limit is None else limit * plan.loop.epochs
                cursors[stream] = [pipeline.open(stream, most) for pipeline in pipelines]
            before = taken[stream].copy()
            yield from _epoch(plan, stream, epoch, cursors[stream], limit, taken[stream])
            if restarts or epoch == plan.loop.epochs - 1:
                for cursor in cursors.pop(stream):
                    cursor.close()
            steps = tuple((taken[stream] - before).tolist())
            yield EpochEnd(stream, epoch, steps, ran_dry=min(steps) < (plan.step_limit(stream) or 1))


def _epoch(
    plan: Plan, stream: str, epoch: int, cursors: Sequence[Cursor], limit: int | None, taken: Ints
) -> Iterator[Chunk]:
    stride = max(1, CHUNK_DRAWS // (plan.streams[stream].extent.batch_size * plan.workers))
    done, reading = 0, list(range(plan.workers))
    while reading and done != limit:
        wanted = stride if limit is None else min(stride, limit - done)
        reads = {worker: cursors[worker].read(wanted) for worker in reading}
        reads = {worker: read for worker, read in reads.items() if len(read.sizes)}
        if reads:
            yield _merge(stream, epoch, reads, taken)
        for worker, read in reads.items():
            taken[worker] += len(read.sizes)
        reading = [worker for worker, read in reads.items() if len(read.sizes) == wanted]
        done += wanted


def _merge(stream: str, epoch: int, reads: Mapping[int, Steps], taken: Ints) -> Chunk:
    """The workers' steps, ordered by step and then by worker."""
    turns = np.concatenate([np.arange(len(read.sizes)) for read in reads.values()])
    workers = np.repeat(list(reads), [len(read.sizes) for read in reads.values()])
    sizes = np.concatenate([read.sizes for read in reads.values()])
    rows = next(iter(reads.values())).rows
    if len(reads) > 1:
        order = np.argsort(turns, kind="stable")
        rows = np.concatenate([read.rows for read in reads.values()]).take(
            ragged_indices(sizes, order), axis=0
        )
        turns, workers, sizes = turns[order], workers[order], sizes[order]
    columns = [np.ascontiguousarray(column) for column in rows.T]
    return Chunk(stream, epoch, columns[SAMPLE], sizes, taken[workers] + turns, workers, *columns[PARTNER:])
