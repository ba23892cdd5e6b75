"""How many files a batch draws on. Without labels, that is all there is to tell how mixed it is."""

import numpy as np

from pipeline_viz.analysis.stats import Stat, Values
from pipeline_viz.sources.facts import Facts
from pipeline_viz.support.arrays import Ints, take_runs
from pipeline_viz.traces import Population

_BATCHES_LOOKED_AT = 64  # evenly spaced, of those added at once


class FileMix:
    def __init__(self, facts: Facts, population: Population) -> None:
        assert facts.file_starts is not None
        self._starts = facts.file_starts
        held = self._starts
        if population.members is not None:
            held = np.flatnonzero(population.members).searchsorted(self._starts)
        self._shares = np.diff(held) / population.size
        self._ideals: dict[int, float] = {}
        self._batches, self._files, self._ideal_files = 0, 0, 0.0

    def add(self, samples: Ints, sizes: Ints) -> None:
        chosen = np.flatnonzero(sizes > 1)
        chosen = chosen[:: len(chosen) // _BATCHES_LOOKED_AT + 1]
        files = self._starts.searchsorted(take_runs(samples, sizes, chosen), "right")
        self._files += len(np.unique(np.repeat(chosen, sizes[chosen]) * len(self._starts) + files))
        self._ideal_files += sum(map(self._ideal, sizes[chosen].tolist()))
        self._batches += len(chosen)

    def close(self) -> Values:
        batches, files, ideal = self._batches, self._files, self._ideal_files
        self._batches, self._files, self._ideal_files = 0, 0, 0.0
        if not batches:
            return {}
        return {Stat.FILES_IN_BATCH: files / batches, Stat.IDEAL_FILES_IN_BATCH: ideal / batches}

    def _ideal(self, size: int) -> float:
        if size not in self._ideals:
            self._ideals[size] = float((1 - (1 - self._shares) ** size).sum())
        return self._ideals[size]
