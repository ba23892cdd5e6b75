"""Where in each pass every sample comes: coverage and the two correlations."""

import numpy as np

from pipeline_viz.analysis.stats import Stat, Values
from pipeline_viz.analysis.touched import Touched
from pipeline_viz.support.arrays import Ints
from pipeline_viz.support.compiled import Kernel

ABSENT = -1  # in an array over the samples; this pass's values are ≥ 0, and the last pass's v is −2 − v


@Kernel
def note_positions(samples: Ints, position: Ints, earlier: Ints, times: Ints, count: int) -> int:
    """Number each sample's first draw, and keep where the last pass had it. Count its further draws."""
    for sample in samples:
        known = position[np.uint32(sample)]
        if known < 0:
            earlier[count] = -2 - known
            position[np.uint32(sample)] = count
            count += 1
        else:
            times[np.uint32(sample)] += 1
    return count


@Kernel
def close_positions(position: Ints, times: Ints) -> tuple[float, int, int]:
    """Against stored order: the sum of squared displacements, samples in place, and rising pairs."""
    squares, in_place, rising, rank, last = 0.0, 0, 0, 0, 2**31
    for sample in range(len(position)):
        here = int(position[sample])
        position[sample] = -2 - here if here >= 0 else ABSENT
        if here >= 0:
            times[sample] += 1  # its first draw: here the array is read in order, which is cheap
            squares += float(here - rank) ** 2  # as integers, the sum overflows near 3 million samples
            in_place += here == rank
            rising += here > last
            rank, last = rank + 1, here
    return squares, in_place, rising


@Kernel
def compare_positions(earlier: Ints, distinct_before: int) -> tuple[float, int, int]:
    """Against the last pass: the sum of squared displacements, samples in both, and those that stayed."""
    ranks = np.zeros(0, np.int32)
    if np.count_nonzero(earlier >= 0) < distinct_before:  # rank only the samples that came again
        ranks = np.zeros(distinct_before + 1, np.int32)
        for place in earlier:
            ranks[place] = 1  # ABSENT lands in the spare last place
        rank = -1
        for place in range(distinct_before):
            rank += int(ranks[place])
            ranks[place] = rank
    squares, common, stayed = 0.0, 0, 0
    for here in range(len(earlier)):
        before = int(earlier[here])
        if before >= 0:
            squares += float((int(ranks[before]) if len(ranks) else before) - common) ** 2
            stayed += before == here
            common += 1
    return squares, common, stayed


def _spearman(squares: float, count: int) -> float:
    return 1 - 6 * squares / (count * (count**2 - 1))


class Positions:
    def __init__(self, source_size: int, population: int) -> None:
        self.population = population
        self.times = np.zeros(source_size, np.int32)  # the draws of each sample, once the pass is closed
        self.draws = 0
        self._position = np.full(source_size, ABSENT, np.int32)
        self._earlier = np.empty(source_size, np.int32)
        self._touched = Touched(source_size)
        self._distinct = self._distinct_before = 0

    def add(self, samples: Ints) -> None:
        self._distinct = note_positions.sized(len(samples))(
            samples, self._position, self._earlier, self.times, self._distinct
        )
        self._touched.add(samples)
        self.draws += len(samples)

    def close(self) -> Values:
        distinct, n = self._distinct, self.population
        index = self._touched.close()
        position, times = self._position, self.times
        if index is not None:
            position, times = position[index], times[index]
        squares, in_place, rising = close_positions.sized(len(position))(position, times)
        if index is not None:
            self._position[index], self.times[index] = position, times
        missed_while_others_came_twice = max(0, min(n - distinct, self.draws - distinct))
        values: Values = {
            Stat.DISTINCT: distinct,
            Stat.COVERAGE: min(1, distinct / n),
            Stat.IN_PLACE: in_place / distinct,
            Stat.CROWDED_OUT: missed_while_others_came_twice,
        }
        if distinct > 1:
            values[Stat.ORDER_CORRELATION] = _spearman(squares, distinct)
            values[Stat.RISING] = rising / (distinct - 1)
        if self._distinct_before:
            values |= self._against_last_pass(self._earlier[:distinct])
        self._distinct_before, self._distinct, self.draws = distinct, 0, 0
        return values

    def _against_last_pass(self, earlier: Ints) -> Values:
        squares, common, stayed = compare_positions.sized(len(earlier))(earlier, self._distinct_before)
        values = {Stat.SAME_PLACE: stayed / len(earlier)}
        if common > 1:
            values[Stat.EPOCH_CORRELATION] = _spearman(squares, common)
        return values
