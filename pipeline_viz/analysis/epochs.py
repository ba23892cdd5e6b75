"""What happens within each epoch: steps, workers, repeats, zip partners and the branches of a mix."""

import operator
import zlib
from dataclasses import dataclass, field

import numpy as np

from pipeline_viz.model import Role
from pipeline_viz.support.arrays import Bools, Ints
from pipeline_viz.support.compiled import Kernel
from pipeline_viz.traces import Chunk, EpochEnd, Header, Population, StreamInfo

# A sample's owner is the worker that read it, plus 1. Once two have read it, it is _SHARED less their pair.
_UNREAD, _UNCLAIMED, _SHARED = 0, -1, -2
_DRAWN, _LATEST = range(2)


@Kernel
def audit(
    samples: Ints, sizes: Ints, workers: Ints, quota: int, owner: Ints, state: Ints
) -> tuple[int, int, int, int]:
    """Counts, for these batches, what `Epoch` has from `distinct` on."""
    distinct, shared, again, backwards, at = 0, 0, 0, 0, 0
    for index in range(len(sizes)):
        worker, size = int(workers[index]), int(sizes[index])
        drawn, latest = int(state[worker, _DRAWN]), int(state[worker, _LATEST])
        batch, in_quota = samples[at : at + size], min(size, max(0, quota - drawn))
        for sample in batch[:in_quota]:
            # Sums in place of branches: where workers overlap, each branch would be a guess.
            known = int(owner[np.uint32(sample)])
            is_new, is_own = int(known == _UNREAD), int(known == worker + 1)
            is_anothers = int(known > 0) - is_own
            distinct, again, shared = distinct + is_new, again + is_own, shared + is_anothers
            pair = _SHARED - ((known - 1) * len(state) + worker)
            owner[np.uint32(sample)] = known + is_new * (worker + 1) + is_anothers * (pair - known)
        for sample in batch[in_quota:]:
            if owner[np.uint32(sample)] == _UNREAD:
                distinct += 1
                owner[np.uint32(sample)] = _UNCLAIMED
        for sample in batch:
            backwards += int(sample) < latest
            latest = int(sample)
        state[worker, _DRAWN], state[worker, _LATEST] = drawn + size, latest
        at += size
    return distinct, shared, again, backwards


@dataclass
class Epoch:
    number: int
    draws: int = 0
    steps: tuple[int, ...] = ()
    fingerprint: int = 0
    # In training with one worker, these are counted only for the first epoch:
    distinct: int = 0
    shared: int = 0  # samples that a second worker reads within a pass
    again_by_one_worker: int = 0  # draws of a sample that the same worker has had within a pass
    backwards: int = 0  # steps back in stored order


@dataclass(frozen=True, eq=False)
class WorkerOverlap:
    """The samples that several workers read in one epoch, with the first two workers to read each."""

    epoch: int
    samples: Ints
    first: Ints
    second: Ints
    distinct: int  # samples that any worker read in that epoch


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
    most_repeats: Epoch = field(default_factory=lambda: Epoch(0))
    first_dry: Epoch | None = None
    worker_overlap: WorkerOverlap | None = None
    last_with_draws: int = 0
    count: int = 0
    dry: int = 0
    repeats_of_the_last: int = 0  # epochs with the same draws as the one before
    returns_to_the_start: list[int] = field(default_factory=list)  # the draws made before each of them
    draws: int = 0
    steps: int = 0
    backwards: int = 0
    pairs: int = 0  # draws that tell whose target they carry
    mismatched: int = 0
    fingerprint: int = 0
    branch_spans: tuple[BranchSpan, BranchSpan] = field(default_factory=lambda: (BranchSpan(), BranchSpan()))
    mixed_classes: Ints | None = None  # after a mix, the draws of each class

    @property
    def shared(self) -> int:
        """Samples that several workers read, in the worst epoch."""
        return 0 if self.worker_overlap is None else len(self.worker_overlap.samples)


def _same_draws(one: Epoch, other: Epoch) -> bool:
    return one.draws == other.draws > 0 and one.fingerprint == other.fingerprint


def imbalance(epoch: Epoch) -> int:
    return max(epoch.steps, default=0) - min(epoch.steps, default=0)


class Epochs:
    def __init__(self, header: Header, info: StreamInfo, population: Population) -> None:
        self.summary = EpochSummary()
        self._facts = header.facts
        self._info = info
        self._population = population.size
        self._current = self._previous = Epoch(0)
        self._steps = [0] * header.workers
        self._state = np.zeros((header.workers, 2), np.int64)
        self._owner: Ints | None = np.zeros(header.facts.size, np.int32)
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
        epoch.fingerprint = zlib.crc32(chunk.samples.data, epoch.fingerprint)
        if self._owner is not None:
            arguments = chunk.samples, chunk.sizes, chunk.workers, self._quota(), self._owner, self._state
            distinct, shared, again, backwards = audit.sized(len(chunk.samples))(*arguments)
            epoch.distinct += distinct
            epoch.shared += shared
            epoch.again_by_one_worker += again
            epoch.backwards += backwards
        if chunk.partners is not None:
            summary.pairs += len(chunk.partners)
            summary.mismatched += int(np.count_nonzero(chunk.partners != chunk.samples))
        if chunk.branches is not None and chunk.branches.max() >= 0 and epoch.number == 0:
            first_pass, whole_epoch = summary.branch_spans
            first_pass.add(chunk.branches[: self._population - first_pass.draws])
            whole_epoch.add(chunk.branches)
            if self._facts.labels is not None:
                counts = self._facts.class_counts(chunk.samples)
                summary.mixed_classes = (
                    counts if summary.mixed_classes is None else summary.mixed_classes + counts
                )
        epoch.draws += len(chunk.samples)

    def end(self, end: EpochEnd) -> None:
        epoch, previous, summary = self._current, self._previous, self.summary
        epoch.steps = end.steps
        if not summary.count:
            summary.first = summary.most_uneven = summary.most_repeats = epoch
        elif _same_draws(epoch, previous):
            summary.repeats_of_the_last += 1
        elif _same_draws(epoch, summary.first):
            summary.returns_to_the_start.append(summary.draws)
        if len(end.steps) > 1:
            summary.most_uneven = max(summary.most_uneven, epoch, key=imbalance)
        if end.ran_dry:
            summary.dry += 1
            summary.first_dry = summary.first_dry or epoch
        self._steps = list(map(operator.add, self._steps, end.steps))
        summary.count += 1
        summary.draws += epoch.draws
        summary.steps = max(self._steps)
        summary.backwards += epoch.backwards
        summary.fingerprint = hash((summary.fingerprint, epoch.fingerprint))
        self._previous, self._current = epoch, Epoch(end.epoch + 1)
        if epoch.draws:
            summary.last_with_draws = epoch.number
            if self._owner is not None:
                self._end_audit(epoch, self._owner)

    def _end_audit(self, epoch: Epoch, owner: Ints) -> None:
        summary, workers = self.summary, len(self._steps)
        summary.most_repeats = max(summary.most_repeats, epoch, key=lambda each: each.draws - each.distinct)
        if epoch.shared > summary.shared:
            samples = np.flatnonzero(owner <= _SHARED)
            first, second = np.divmod(_SHARED - owner[samples], workers)
            summary.worker_overlap = WorkerOverlap(epoch.number, samples, first, second, epoch.distinct)
        if self._info.role is not Role.TRAINS:
            self.last_read = owner != _UNREAD
        elif workers == 1:
            self._owner = None
        owner[:] = _UNREAD
        self._state[:] = 0
