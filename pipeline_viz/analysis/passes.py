"""Cuts a stream into passes, and averages what is measured on each."""

from abc import ABC, abstractmethod

import numpy as np

from pipeline_viz.analysis.batches import Batches
from pipeline_viz.analysis.makeup import Makeup
from pipeline_viz.analysis.positions import Positions
from pipeline_viz.analysis.stats import POOLED, Means, Values
from pipeline_viz.support.arrays import Ints, take_runs
from pipeline_viz.traces import Chunk, Header, Population, StreamInfo


class _Cutter(ABC):
    """A pass ends with its epoch, or after as many draws as the population has samples."""

    def __init__(self, info: StreamInfo, population: Population) -> None:
        self.means = Means()
        self.length = None if info.epochs_are_passes else population.size
        self.drawn = 0  # in the open pass
        self._shortest: int | None = None
        self._doubtful: Values = {}

    @abstractmethod
    def _measure(self) -> Values:
        """The open pass's values; the next pass begins."""

    def _close(self) -> None:
        """A pass much shorter than those before counts only if another follows: else it was cut off."""
        if self._doubtful:
            self.means.add(self._doubtful)
            self._doubtful = {}
        values = self._measure()
        if self._shortest is not None and self.drawn < (self.length or 0.9 * self._shortest):
            self._doubtful = values
        else:
            self.means.add(values)
        self._shortest = min(self.drawn, self._shortest or self.drawn)
        self.drawn = self.drawn % self.length if self.length else 0

    def end_epoch(self) -> None:
        if self.length is None and self.drawn:
            self._close()

    def finish(self) -> None:
        if self.drawn:
            self._close()


class OrderPasses(_Cutter):
    """Cuts between any two draws."""

    def __init__(self, header: Header, info: StreamInfo, population: Population) -> None:
        super().__init__(info, population)
        self.positions = Positions(header.facts.size, population.size)

    def add(self, chunk: Chunk) -> None:
        samples = chunk.samples
        while len(samples):
            room = min(len(samples), self.length - self.drawn) if self.length else len(samples)
            self.positions.add(samples[:room])
            self.drawn += room
            samples = samples[room:]
            if self.drawn == self.length:
                self._close()

    def _measure(self) -> Values:
        return self.positions.close()


class BatchPasses(_Cutter):
    """Cuts between batches: a batch belongs to the pass of its first draw."""

    def __init__(self, header: Header, info: StreamInfo, population: Population) -> None:
        super().__init__(info, population)
        self._workers = header.workers
        self._batches = Batches(header.facts.size, population)
        self._makeup = Makeup(header.facts, population)
        self._pooled = Makeup(header.facts, population) if header.workers > 1 else None

    def add(self, chunk: Chunk) -> None:
        if self.length is None or self.drawn + len(chunk.samples) < self.length:
            self._add(chunk.samples, chunk.sizes, chunk.workers)
            self.drawn += len(chunk.samples)
            return
        ends = np.cumsum(chunk.sizes)
        first = start = 0
        while first < len(ends):
            last = min(len(ends), int(ends.searchsorted(start + self.length - self.drawn)) + 1)
            stop = int(ends[last - 1])
            self._add(chunk.samples[start:stop], chunk.sizes[first:last], chunk.workers[first:last])
            self.drawn += stop - start
            first, start = last, stop
            if self.drawn >= self.length:
                self._close()

    def _add(self, samples: Ints, sizes: Ints, workers: Ints) -> None:
        self._batches.add(samples, sizes)
        self._makeup.add(samples, sizes)
        if self._pooled is not None:  # the batches that the workers take together make one gradient
            step_starts = np.flatnonzero(np.diff(workers, prepend=workers[0]) <= 0)
            whole = np.flatnonzero(np.diff(step_starts, append=len(sizes)) == self._workers)
            draws = np.add.reduceat(sizes, step_starts)
            if len(whole) < len(draws):  # the end of a pass cuts through a step
                samples = take_runs(samples, draws, whole)
            self._pooled.add(samples, draws[whole])

    def _measure(self) -> Values:
        values = self._batches.close() | self._makeup.close()
        if self._pooled is not None:
            values |= {POOLED[stat]: value for stat, value in self._pooled.close().items() if stat in POOLED}
        return values
