"""Bins one stream's draws as they arrive, in columns that widen as the steps go on."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from pipeline_viz.analysis.grids.kernels import count_classes, count_rows
from pipeline_viz.analysis.grids.samples import Tally, WorkerOverlap, blocks
from pipeline_viz.analysis.grids.types import Bins, ClassMix, Layer, StreamGrid, Totals
from pipeline_viz.support.arrays import Bools, Ints
from pipeline_viz.traces import Chunk, EpochEnd, Header, Population, StreamInfo

MAX_ROWS = 300
MAX_COLUMNS = 512
MAX_WORKER_LAYERS = 8
MAX_PASS_STARTS = 150

# Each per-column array has a slot for what precedes the window and one for what follows it.
_BEFORE, _AFTER = 0, MAX_COLUMNS + 1
_SLOTS = MAX_COLUMNS + 2
_NO_BATCH = np.iinfo(np.int64).max


class StreamBinner:
    def __init__(
        self, header: Header, info: StreamInfo, population: Population, rows: Bins, steps: tuple[int, int]
    ) -> None:
        self._info, self._rows = info, rows
        self._first_step, self._stop_step = steps
        self._width = 1
        self._steps = self._draws = self._passes = 0
        self._pass_size, self._pass = max(population.size, 1), -1
        self._pass_starts: list[int] = []
        self._lag = np.zeros(header.workers, np.int64)
        self.tally = Tally(header.facts.size, population)
        self._overlap = WorkerOverlap(header.facts.size, header.workers) if header.workers > 1 else None
        self._own_layers = min(header.workers, MAX_WORKER_LAYERS) if header.workers > 1 else 0
        layers = self._own_layers + 1  # the last takes every other worker
        self._counts = np.zeros((_SLOTS, layers, len(rows)), np.int64)
        self._column_draws = np.zeros((_SLOTS, layers), np.int64)
        self._fewest, self._most = np.zeros((2, _SLOTS), np.int64)
        labels = header.facts.labels
        self._classes = None if labels is None else _ClassBinner(labels, len(header.facts.class_names))

    def end_epoch(self, end: EpochEnd) -> None:
        """Workers begin each epoch together, so one that took fewer steps leaves a gap."""
        if self._overlap is not None:
            self._lag += max(end.steps) - np.array(end.steps)

    def add(self, chunk: Chunk) -> None:
        if not len(chunk.sizes):
            return
        steps = np.maximum.accumulate(np.maximum(chunk.steps + self._lag[chunk.workers], self._steps - 1))
        unsigned = chunk.samples.view(np.uint32)  # spares the kernels a test for negative indices
        bounds = np.concatenate(([0], chunk.sizes.cumsum()))
        begins_pass = self._note_passes(chunk.epoch, steps, bounds[:-1])
        self._steps, self._draws = int(steps[-1]) + 1, self._draws + len(chunk.samples)
        if self._overlap is not None:
            self._overlap.add(unsigned, chunk.sizes, chunk.workers, begins_pass)

        while min(self._steps, self._stop_step) - self._first_step > MAX_COLUMNS * self._width:
            self._widen()
        slots = np.maximum((steps - self._first_step) // self._width + 1, _BEFORE)
        slots[steps >= self._stop_step] = _AFTER
        layers = np.minimum(chunk.workers, self._own_layers)
        np.add.at(self._column_draws, (slots, layers), chunk.sizes)
        first = 0
        for last in [*(np.flatnonzero(slots[1:] != slots[:-1]) + 1).tolist(), len(slots)]:
            samples = unsigned[bounds[first] : bounds[last]]
            self._fill(int(slots[first]), samples, chunk.sizes[first:last], layers[first:last])
            first = last

    def _note_passes(self, epoch: int, steps: Ints, offsets: Ints) -> Bools:
        """For each batch, whether it is the first of a pass."""
        by_epoch = self._info.epochs_are_passes
        passes = np.full(len(steps), epoch) if by_epoch else (self._draws + offsets) // self._pass_size
        begins: Bools = passes != np.concatenate(([self._pass], passes[:-1]))
        self._pass = int(passes[-1])
        self._passes = self._passes + int(begins[0]) if by_epoch else self._pass + 1
        if len(self._pass_starts) <= MAX_PASS_STARTS:
            known = self._pass_starts[-1] if self._pass_starts else self._first_step
            starts = steps[begins & (steps > known) & (steps < self._stop_step)].tolist()
            self._pass_starts += sorted(set(starts))[: MAX_PASS_STARTS + 1]
        return begins

    def _fill(self, slot: int, samples: Ints, sizes: Ints, layers: Ints) -> None:
        if self.tally.add(samples):  # a new member had been seen 0 times all along
            self._fewest[:slot] = 0
        if slot == _AFTER:
            return
        self._fewest[slot], self._most[slot] = self.tally.fewest, self.tally.most
        rows = self._rows
        count_rows.sized(len(samples))(
            samples, sizes, layers, rows.start, rows.stop, rows.width, self._counts[slot]
        )
        if self._classes is not None and slot != _BEFORE:
            self._classes.add(slot, samples, sizes)

    def _widen(self) -> None:
        self._width *= 2
        _fold(self._counts, np.add)
        _fold(self._column_draws, np.add)
        _fold(self._fewest, np.maximum)
        _fold(self._most, np.maximum)
        if self._classes is not None:
            self._classes.widen()

    def finish(self, others: Sequence[Tally]) -> StreamGrid:
        stop = max(min(self._steps, self._stop_step), self._first_step)
        steps = Bins(self._first_step, stop, self._width)
        used = slice(1, len(steps) + 1)
        tally, overlap = self.tally, self._overlap
        # Both only ever rise, which fills the columns in which nothing was drawn.
        fewest, most = (np.maximum.accumulate(values)[used] for values in (self._fewest, self._most))

        def drawn_elsewhere(block: slice) -> Bools:
            elsewhere = np.logical_or.reduce([other.levels[block] > 1 for other in others])
            shared: Bools = (tally.levels[block] > 1) & elsewhere
            return shared

        nothing = np.zeros(len(self._rows), np.int64), 0
        by_streams = self._count(drawn_elsewhere) if others else nothing
        by_workers = self._count(overlap.shared.__getitem__) if overlap else nothing
        crowded = len(self._pass_starts) > MAX_PASS_STARTS
        return StreamGrid(
            name=self._info.name,
            samples=self._rows,
            steps=steps,
            layers=tuple(self._layer(worker, used) for worker in (None, *range(self._own_layers))),
            members=self._count(lambda block: tally.levels[block] > 0)[0],
            fewest=fewest,
            most=most,
            pass_starts=None if crowded else np.array(self._pass_starts, np.int64),
            shared_by_streams=by_streams[0],
            shared_by_workers=by_workers[0],
            classes=self._classes.finish(used, tally, self._info.batch_size) if self._classes else None,
            totals=Totals(
                draws=self._draws,
                steps=self._steps,
                passes=self._passes,
                members=tally.members,
                unseen=tally.unseen,
                fewest=tally.fewest,
                most=tally.most,
                shared_by_streams=by_streams[1],
                shared_by_workers=by_workers[1],
            ),
        )

    def _layer(self, worker: int | None, used: slice) -> Layer:
        chosen = slice(None) if worker is None else slice(worker, worker + 1)
        counts = self._counts[: used.stop, chosen].sum(axis=1)
        draws = self._column_draws[: used.stop, chosen].sum(axis=1)
        return Layer(worker, counts[used].T, counts[_BEFORE], draws[used], int(draws[_BEFORE]))

    def _count(self, mask_of: Callable[[slice], Bools]) -> tuple[Ints, int]:
        """The marked samples in each row, and in the whole source."""
        edges = self._rows.edges
        rows, total = np.zeros(len(self._rows), np.int64), 0
        for block in blocks(len(self.tally.levels)):
            mask = mask_of(block)
            total += int(np.count_nonzero(mask))
            cuts = np.clip(edges - block.start, 0, len(mask))
            for row in np.flatnonzero(np.diff(cuts)):
                rows[row] += np.count_nonzero(mask[cuts[row] : cuts[row + 1]])
        return rows, total


class _ClassBinner:
    def __init__(self, labels: Ints, named: int) -> None:
        self._labels = labels
        classes = max(named, int(labels.max(initial=0)) + 1)
        self._bins = Bins(0, classes, -(-classes // MAX_ROWS))
        self._last_batch = np.empty(classes, np.int64)
        self._counts = np.zeros((_SLOTS, len(self._bins)), np.int64)
        self._batches, self._distinct, self._most = np.zeros((3, _SLOTS), np.int64)
        self._fewest = np.full(_SLOTS, _NO_BATCH)
        self._firsts = self._bins.edges[:-1]

    def add(self, slot: int, samples: Ints, sizes: Ints) -> None:
        counts = np.zeros(self._bins.stop, np.int64)
        total, fewest, most = count_classes.sized(len(samples))(
            samples, sizes, self._labels, self._last_batch, counts
        )
        self._counts[slot] += np.add.reduceat(counts, self._firsts)
        self._batches[slot] += len(sizes)
        self._distinct[slot] += total
        self._fewest[slot] = min(self._fewest[slot], fewest)
        self._most[slot] = max(self._most[slot], most)

    def widen(self) -> None:
        for sums in (self._counts, self._batches, self._distinct):
            _fold(sums, np.add)
        _fold(self._fewest, np.minimum, _NO_BATCH)
        _fold(self._most, np.maximum)

    def finish(self, used: slice, tally: Tally, batch_size: int) -> ClassMix:
        members = np.zeros(self._bins.stop, np.int64)
        for block in blocks(len(self._labels)):
            members += np.bincount(self._labels[block][tally.levels[block] > 0], minlength=len(members))
        return ClassMix(
            classes=self._bins,
            counts=self._counts[used].T,
            members=np.add.reduceat(members, self._firsts),
            batches=self._batches[used],
            distinct=self._distinct[used],
            fewest=np.minimum(self._fewest[used], self._most[used]),
            most=self._most[used],
            ideal=_expected_classes(members, batch_size),
        )


def _fold(slots: Ints, how: np.ufunc, empty: int = 0) -> None:
    """Merge the columns in pairs, which frees the upper half of them."""
    columns = slots[1:_AFTER]
    columns[: MAX_COLUMNS // 2] = how(columns[0::2], columns[1::2])
    columns[MAX_COLUMNS // 2 :] = empty


def _expected_classes(members: Ints, batch_size: int) -> float:
    """The sum, over the classes, of the hypergeometric chance of being in a batch."""
    total = int(members.sum())
    drawn = min(batch_size, total)

    def log_ways(samples: int) -> float:
        return math.lgamma(samples + 1) - math.lgamma(samples - drawn + 1)

    sizes, repeats = np.unique(members[members > 0], return_counts=True)
    return float(
        sum(
            count * (1 - math.exp(log_ways(total - size) - log_ways(total)) if total - size >= drawn else 1)
            for size, count in zip(sizes.tolist(), repeats.tolist(), strict=True)
        )
    )
