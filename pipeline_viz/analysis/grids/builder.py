"""Counts every draw of a trial into bins of samples × steps, for the figures."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pipeline_viz.analysis.grids.samples import blocks
from pipeline_viz.analysis.grids.stream import MAX_ROWS, StreamBinner
from pipeline_viz.analysis.grids.types import Bins, Runs, TrialGrids
from pipeline_viz.sources.facts import Facts
from pipeline_viz.support.errors import InputError
from pipeline_viz.traces import Chunk, Event, Header, Population

_ENDLESS = 1 << 62
_MAX_RUNS = 100


@dataclass(frozen=True)
class Zoom:
    """Half-open windows. An end past the data is clipped."""

    samples: tuple[int, int] | None = None
    steps: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        for name, window in (("samples", self.samples), ("steps", self.steps)):
            if window is not None and not 0 <= window[0] < window[1]:
                raise InputError(
                    f"the window of {name} {window[0]}:{window[1]} is empty or negative; give A:B, 0 ≤ A < B"
                )


class GridBuilder:
    """Give it the events of one trial, in order. The bins never depend on an estimate of their number."""

    def __init__(self, header: Header, populations: Mapping[str, Population], zoom: Zoom) -> None:
        size = header.facts.size
        start, stop = zoom.samples or (0, size)
        if start and start >= size:
            raise _outside("samples", start, size)
        rows = _rows(start, min(stop, size), header.workers)
        self._runs = _class_runs(header.facts, rows), _file_runs(header.facts, rows)
        self._first_step, stop_step = zoom.steps or (0, _ENDLESS)
        steps = min(self._first_step, _ENDLESS), min(stop_step, _ENDLESS)
        self._binners = {
            info.name: StreamBinner(header, info, populations[info.name], rows, steps)
            for info in header.streams
        }

    def add(self, event: Event) -> None:
        if isinstance(event, Chunk):
            self._binners[event.stream].add(event)
        else:
            self._binners[event.stream].end_epoch(event)

    def finish(self) -> TrialGrids:
        streams = {
            name: binner.finish([other.tally for other in self._binners.values() if other is not binner])
            for name, binner in self._binners.items()
        }
        steps = max((stream.totals.steps for stream in streams.values()), default=0)
        if self._first_step and self._first_step >= steps:
            raise _outside("steps", self._first_step, steps)
        return TrialGrids(streams, *self._runs)


def _rows(start: int, stop: int, workers: int) -> Bins:
    width = max(1, -(-(stop - start) // MAX_ROWS))
    # Shards take every k-th sample, so a row that is no multiple of k would stripe a worker's panel.
    unit = workers if 1 < workers <= 4 * width and width > 1 else 1
    width = -(-width // unit) * unit
    # Rather a slightly wider row that leaves no short one at the end.
    wider = range(width, width + min(width // 3, 1000 * unit) + 1, unit)
    return Bins(start, stop, next((each for each in wider if (stop - start) % each == 0), width))


def _class_runs(facts: Facts, rows: Bins) -> Runs | None:
    if facts.labels is None or not len(rows):
        return None
    labels = facts.labels[rows.start : rows.stop]
    starts = [0]
    for block in blocks(len(labels) - 1):
        changes = np.flatnonzero(labels[:-1][block] != labels[1:][block])
        if len(starts) + len(changes) > _MAX_RUNS:
            return None
        starts += (changes + block.start + 1).tolist()
    names = (*facts.class_names, "unknown")
    return Runs(np.array([*starts, len(labels)]) + rows.start, tuple(names[each] for each in labels[starts]))


def _file_runs(facts: Facts, rows: Bins) -> Runs | None:
    if facts.file_starts is None or facts.files < 2:
        return None
    edges = np.unique(np.clip(facts.file_starts, rows.start, rows.stop))
    return Runs(edges) if 2 < len(edges) <= _MAX_RUNS + 1 else None


def _outside(name: str, start: int, count: int) -> InputError:
    held = f"the {name} run from 0 to {count - 1:,}" if count else f"there are no {name}"
    return InputError(f"the window of {name} begins at {start:,}, but {held}")
