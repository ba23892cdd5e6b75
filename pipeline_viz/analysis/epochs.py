"""What happens within each epoch: steps, workers, repeats, zip partners and the branches of a mix."""

import zlib
from dataclasses import dataclass, field

import numpy as np

from pipeline_viz.analysis.makeup import class_counts
from pipeline_viz.support.arrays import Bools, Ints
from pipeline_viz.support.compiled import Kernel
from pipeline_viz.traces import TRAIN, Chunk, EpochEnd, Header, Population, StreamInfo

_FINGERPRINT_DRAWS = 1 << 16
_UNREAD, _UNCLAIMED = 0, -1  # otherwise a sample's owner is the worker that read it, plus 1
_DRAWN, _LATEST = range(2)


@Kernel
def audit(
    samples: Ints, sizes: Ints, workers: Ints, quota: int, owner: Ints, state: Ints
) -> tuple[int, int, int]:
    """New samples, samples that a second worker reads within its quota, and steps back in stored order."""
    distinct, shared, backwards, at = 0, 0, 0, 0
    for index in range(len(sizes)):
        worker, size = int(workers[index]), int(sizes[index])
        drawn, latest = int(state[worker, _DRAWN]), int(state[worker, _LATEST])
        for sample in samples[at : at + size]:
            known = int(owner[sample])
            if known == _UNREAD:
                distinct += 1
                owner[sample] = worker + 1 if drawn < quota else _UNCLAIMED
            elif drawn < quota and known != _UNCLAIMED and known != worker + 1:
                shared += 1
                owner[sample] = _UNCLAIMED
            backwards += int(sample) < latest
            drawn, latest = drawn + 1, int(sample)
        state[worker, _DRAWN], state[worker, _LATEST] = drawn, latest
        at += size
    return distinct, shared, backwards


@dataclass
class Epoch:
    number: int
    draws: int = 0
    steps: tuple[int, ...] = ()
    fingerprint: int = 0
    # Counted only for evaluation streams and where there are several workers:
    distinct: int = 0
    shared: int = 0
    backwards: int = 0


@dataclass
class BranchSpan:
    """Over a window of draws from an epoch's start: how often each branch of a mix came, and when last."""

    draws: int = 0
    counts: dict[int, int] = field(default_factory=dict)
    last: dict[int, int] = field(default_factory=dict)

    def add(self, branches: Ints) -> None:
        found, from_end, counts = np.unique(branches[::-1], return_index=True, return_counts=True)
        self.draws += len(branches)
        for branch, back, count in zip(found.tolist(), from_end.tolist(), counts.tolist(), strict=True):
            self.counts[branch] = self.counts.get(branch, 0) + count
            self.last[branch] = self.draws - back


@dataclass
class EpochSummary:
    """The first epoch and the worst of each kind, however many there are."""

    first: Epoch = field(default_factory=lambda: Epoch(0))
    most_uneven: Epoch = field(default_factory=lambda: Epoch(0))
    most_shared: Epoch = field(default_factory=lambda: Epoch(0))
    most_repeats: Epoch = field(default_factory=lambda: Epoch(0))
    first_dry: Epoch | None = None
    count: int = 0
    dry: int = 0
    repeats_of_the_last: int = 0  # epochs with the same draws as the one before
    draws: int = 0
    steps: int = 0
    backwards: int = 0
    mismatched: int = 0
    fingerprint: int = 0
    branch_spans: tuple[BranchSpan, BranchSpan] = field(default_factory=lambda: (BranchSpan(), BranchSpan()))
    mixed_classes: Ints | None = None  # after a mix, the draws of each class


def imbalance(epoch: Epoch) -> int:
    return max(epoch.steps, default=0) - min(epoch.steps, default=0)


class Epochs:
    def __init__(self, header: Header, info: StreamInfo, population: Population) -> None:
        self.summary = EpochSummary()
        self._facts = header.facts
        self._info = info
        self._population = population.size
        self._current = self._previous = Epoch(0)
        self._steps = np.zeros(header.workers, np.int64)
        self._state = np.zeros((header.workers, 2), np.int64)
        audited = header.workers > 1 or info.name != TRAIN
        self._owner = np.zeros(header.facts.size, np.int32) if audited else None
        self.last_read: Bools | None = None  # the samples of the last evaluation

    def _quota(self) -> int:
        """Each worker's draws that surely fall in one pass. In the next, a sample may rightly move."""
        if self._info.epochs_are_passes and not self._info.steps_per_epoch:
            return 2**62
        if self._current.number and not self._info.restarts:
            return 0
        share = self._population // len(self._steps)
        return share - share % self._info.batch_size or share

    def add(self, chunk: Chunk) -> None:
        epoch, summary = self._current, self.summary
        opening = chunk.samples[: max(0, _FINGERPRINT_DRAWS - epoch.draws)]
        epoch.fingerprint = zlib.crc32(opening.data, epoch.fingerprint)
        if self._owner is not None:
            arguments = chunk.samples, chunk.sizes, chunk.workers, self._quota(), self._owner, self._state
            distinct, shared, backwards = audit.sized(len(chunk.samples))(*arguments)
            epoch.distinct += distinct
            epoch.shared += shared
            epoch.backwards += backwards
        if chunk.partners is not None:
            summary.mismatched += int(np.count_nonzero(chunk.partners != chunk.samples))
        if chunk.branches is not None and chunk.branches.max() >= 0 and epoch.number == 0:
            first_pass, whole_epoch = summary.branch_spans
            first_pass.add(chunk.branches[: self._population - first_pass.draws])
            whole_epoch.add(chunk.branches)
            if self._facts.labels is not None:
                counts = class_counts(self._facts, self._facts.labels[chunk.samples])
                summary.mixed_classes = (
                    counts if summary.mixed_classes is None else summary.mixed_classes + counts
                )
        epoch.draws += len(chunk.samples)

    def end(self, end: EpochEnd) -> None:
        epoch, previous, summary = self._current, self._previous, self.summary
        epoch.steps = end.steps
        if not summary.count:
            summary.first = summary.most_uneven = summary.most_shared = summary.most_repeats = epoch
        elif epoch.draws and (epoch.draws, epoch.fingerprint) == (previous.draws, previous.fingerprint):
            summary.repeats_of_the_last += 1
        summary.most_uneven = max(summary.most_uneven, epoch, key=imbalance)
        summary.most_shared = max(summary.most_shared, epoch, key=lambda each: each.shared)
        summary.most_repeats = max(summary.most_repeats, epoch, key=lambda each: each.draws - each.distinct)
        if end.ran_dry:
            summary.dry += 1
            summary.first_dry = summary.first_dry or epoch
        self._steps += end.steps
        summary.count += 1
        summary.draws += epoch.draws
        summary.steps = int(self._steps.max())
        summary.backwards += epoch.backwards
        summary.fingerprint = hash((summary.fingerprint, epoch.fingerprint))
        self._previous, self._current = epoch, Epoch(end.epoch + 1)
        if self._owner is not None and epoch.draws:
            self.last_read = None if self._info.name == TRAIN else self._owner != _UNREAD
            self._owner[:] = _UNREAD
            self._state[:] = 0
