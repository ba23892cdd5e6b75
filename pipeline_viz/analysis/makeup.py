"""What a batch is made of: how far its ids spread, and how mixed its labels are."""

import math
from collections.abc import Callable

import numpy as np

from pipeline_viz.analysis.entropy import expected_entropy
from pipeline_viz.analysis.files import FileMix
from pipeline_viz.analysis.stats import Stat, Values
from pipeline_viz.analysis.touched import SPARSE
from pipeline_viz.sources.facts import Facts
from pipeline_viz.support.arrays import Bools, Ints
from pipeline_viz.support.compiled import Kernel
from pipeline_viz.traces import Population

_Runs = tuple[tuple[int, int], ...]


@Kernel
def sum_variances(samples: Ints, sizes: Ints, ranks: Ints) -> float:
    """Of the samples' `ranks` or, if those are empty, of their own numbers."""
    total, at = 0.0, 0
    for index in range(len(sizes)):
        size = int(sizes[index])
        batch = samples[at : at + size]
        linear, square = 0, 0.0
        origin = int(ranks[batch[0]] if len(ranks) else batch[0])
        for sample in batch:
            offset = int(ranks[np.uint32(sample)] if len(ranks) else sample) - origin
            linear += offset
            square += float(offset * offset)
        if size > 1:
            total += (square - float(linear) ** 2 / size) / (size - 1)
        at += size
    return total


@Kernel
def sum_entropies(samples: Ints, sizes: Ints, labels: Ints, counts: Ints) -> float:
    """`counts` has a zero for each class, before and after."""
    total, at = 0.0, 0
    present = np.empty(len(counts) + 1, np.uint32)
    for index in range(len(sizes)):
        size, classes = int(sizes[index]), 0
        for sample in samples[at : at + size]:
            label = np.uint32(labels[np.uint32(sample)])
            present[np.uint32(classes)] = label  # written every time, as a branch here would be a guess
            classes += int(counts[label] == 0)
            counts[label] += 1
        total += math.log2(size)
        for label in present[:classes]:
            count = int(counts[label])
            counts[label] = 0
            if count > 1:
                total -= count / size * math.log2(count)
        at += size
    return total


@Kernel
def mark_drawn(samples: Ints, drawn: Bools) -> None:
    for sample in samples:
        drawn[np.uint32(sample)] = True


@Kernel
def size_runs(sizes: Ints) -> list[tuple[int, int]]:
    """Each run of equal sizes above 1, with its length."""
    runs, start = [], 0
    for index in range(1, len(sizes) + 1):
        if index == len(sizes) or sizes[index] != sizes[start]:
            if sizes[start] > 1:
                runs.append((int(sizes[start]), index - start))
            start = index
    return runs


class Makeup:
    """Means over the batches of a pass. A batch of one has no make-up.

    Ids are ranks in the population or, once a subset has moved, among the samples of the pass.
    That is only known at its end, so the draws of a subset wait until then.
    """

    def __init__(self, facts: Facts, population: Population) -> None:
        self._facts = facts
        self._members = population.members
        self._usual = _Ranking(facts, population.members)
        self._waiting: list[tuple[Ints, Ints]] = []
        self._counts = np.zeros(len(facts.class_names) + 1, np.int64)
        self._variances = self._entropies = 0.0
        self._sizes: list[tuple[int, int]] = []  # runs of batches: their size, and how many
        self._files = FileMix(facts, population) if facts.labels is None and facts.files > 1 else None

    def add(self, samples: Ints, sizes: Ints) -> None:
        if self._members is None:
            self._variances += self._usual.sum_variances(samples, sizes)
        else:
            self._waiting.append((samples, sizes))
        if (labels := self._facts.labels) is not None:
            self._entropies += sum_entropies.sized(len(samples))(samples, sizes, labels, self._counts)
        if self._files is not None:
            self._files.add(samples, sizes)
        self._sizes += size_runs.sized(len(sizes))(sizes)

    def close(self) -> Values:
        ranking = self._ranking()
        for samples, sizes in self._waiting:
            self._variances += ranking.sum_variances(samples, sizes)
        values = {} if self._files is None else self._files.close()
        batches, expected = ranking.expected(tuple(self._sizes))
        if batches:
            values |= expected
            values[Stat.BATCH_SPREAD] = self._variances / batches / ranking.variance
            if self._facts.labels is not None:
                values[Stat.LABEL_ENTROPY] = max(0.0, self._entropies / batches)
        self._variances, self._entropies, self._sizes, self._waiting = 0.0, 0.0, [], []
        return values

    def _ranking(self) -> "_Ranking":
        parts = [samples for samples, _ in self._waiting]
        if self._members is None or not parts:
            return self._usual
        if sum(map(len, parts)) <= self._facts.size // SPARSE:
            few = np.concatenate(parts)
            return self._usual if self._members[few].all() else _Ranking(self._facts, np.unique(few))
        drawn = np.zeros_like(self._members)
        for samples in parts:
            mark_drawn.sized(len(samples))(samples, drawn)
        return _Ranking(self._facts, drawn) if (drawn & ~self._members).any() else self._usual


class _Ranking:
    """A set of samples (a mask, sorted ids, or None for all), and what a uniform shuffle of it gives."""

    def __init__(self, facts: Facts, members: Bools | Ints | None) -> None:
        self._ranks: Ints = np.empty(0, np.int32)
        self._listed: Ints | None = None
        n = facts.size
        if members is not None and members.dtype == bool:
            self._ranks = np.cumsum(members, dtype=np.int32)
            n = int(self._ranks[-1])
        elif members is not None:
            self._listed, n = members.astype(np.int32), len(members)
        self.variance = n * (n + 1) / 12
        self._ideals: dict[int, float] = {}
        self._last_expected: tuple[_Runs, int, Values] = (), 0, {}
        self._class_counts: Ints | None = None
        if facts.labels is not None:
            self._class_counts = facts.class_counts(members)

    def sum_variances(self, samples: Ints, sizes: Ints) -> float:
        if self._listed is not None:
            samples = self._listed.searchsorted(samples).astype(np.int32)
        return sum_variances.sized(len(samples))(samples, sizes, self._ranks)

    def expected(self, runs: _Runs) -> tuple[int, Values]:
        """The number of batches, and what chance gives them. Most passes are cut like the one before."""
        if runs != self._last_expected[0]:
            batches = sum(count for _, count in runs)
            self._last_expected = runs, batches, self._expected(runs, batches) if batches else {}
        return self._last_expected[1:]

    def _expected(self, runs: _Runs, batches: int) -> Values:
        def mean(of_size: Callable[[int], float]) -> float:
            return sum(of_size(size) * count for size, count in runs) / batches

        # A short last batch has far more noise than a full one.
        values = {Stat.BATCHES: batches, Stat.SPREAD_NOISE: mean(lambda size: (0.8 + 2 / (size - 1)) / size)}
        if self._class_counts is not None:
            values[Stat.IDEAL_ENTROPY] = mean(self._ideal_entropy)
            values[Stat.ENTROPY_NOISE] = mean(lambda size: min(0.36, 2.25 / size))
        return values

    def _ideal_entropy(self, size: int) -> float:
        assert self._class_counts is not None
        if size not in self._ideals:
            self._ideals[size] = expected_entropy(self._class_counts, size)
        return self._ideals[size]
