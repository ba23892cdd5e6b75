"""What one read of a stream is, judged by its draws alone. docs/logs.md gives the rules in words."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pipeline_viz.model.loop import TRAIN
from pipeline_viz.recorded.store.draws import WorkerEpoch
from pipeline_viz.support.arrays import Bools, Ints
from pipeline_viz.traces import Population

# If there were no reads, a repeat would as often fall within one as across two. So many in a row is no luck.
_TELLING_REPEATS = 6


@dataclass(frozen=True, eq=False)
class StreamDraws:
    """One stream in one trial."""

    epochs: Sequence[Sequence[WorkerEpoch]]
    batch_size: int
    samples: Callable[[WorkerEpoch], Iterator[Ints]]


@dataclass(frozen=True, eq=False)
class Reading:
    population: Population
    epochs_are_passes: bool


@dataclass(frozen=True, eq=False)
class _Survey:
    draws: StreamDraws
    seen: Bools
    seen_first: Bools  # in the first epoch
    seen_once: int
    evenly_seen: bool  # every sample that was drawn was drawn equally often
    lengths: Sequence[Sequence[int]]  # for each epoch, each worker's draws
    repeats: Sequence[bool]  # for each epoch, whether a worker drew a sample twice in it

    @property
    def slack(self) -> int:
        """More than the workers can drop as remainders."""
        return len(self.lengths[0]) * self.draws.batch_size


def readings(streams: Mapping[str, StreamDraws], size: int, size_is_known: bool) -> dict[str, Reading]:
    surveys = {name: _survey(draws, size) for name, draws in streams.items()}
    result = {}
    for name, own in surveys.items():
        others = [survey for survey in surveys.values() if survey is not own]
        theirs = np.zeros(size, np.bool_)
        for other in others:
            theirs |= other.seen
        reachable = own.seen | ~theirs if size_is_known else own.seen
        if any(own.repeats):
            members = _members_of_repeating(own, reachable)
            passes = _is_rounded_up(own, members)
        elif name != TRAIN or np.array_equal(own.seen, own.seen_first):
            members, passes = own.seen_first, True  # only training has a budget of steps
        elif (first_read := _first_read_across_epochs(own)) is not None:
            members, passes = first_read, False
        else:
            total = size if size_is_known else int(np.count_nonzero(own.seen | theirs))
            passes = _epoch_is_whole(own, others, total)
            members = own.seen_first if passes else reachable
        count = int(np.count_nonzero(members))
        result[name] = Reading(Population(count, None if count == size else members), passes)
    return result


def _survey(draws: StreamDraws, size: int) -> _Survey:
    counts = np.zeros(size, np.int32)
    latest = np.zeros(size, np.int64)  # the number of each sample's latest draw, from 1
    drawn = 0
    lengths: list[list[int]] = []
    repeats: list[bool] = []
    for worker_epochs in draws.epochs:
        lengths.append([])
        repeats.append(False)
        for worker_epoch in worker_epochs:
            began = drawn
            for samples in draws.samples(worker_epoch):
                numbers = np.arange(drawn + 1, drawn + 1 + len(samples))
                if not repeats[-1]:
                    drawn_before = (latest[samples] > began).any()
                    latest[samples] = numbers
                    repeats[-1] = bool(drawn_before or (latest[samples] != numbers).any())
                np.add.at(counts, samples, np.int32(1))
                drawn += len(samples)
            lengths[-1].append(drawn - began)
        if len(lengths) == 1:
            seen_first = counts > 0
    seen = counts > 0
    evenly = int(counts.max()) * int(np.count_nonzero(seen)) == drawn
    return _Survey(draws, seen, seen_first, int(np.count_nonzero(counts == 1)), evenly, lengths, repeats)


def _epoch_is_whole(own: _Survey, others: Sequence[_Survey], total: int) -> bool:
    """Whether the data ended the first epoch, and not a budget of steps, though later ones draw others."""
    lengths, batch_size = own.lengths[0], own.draws.batch_size
    if max(lengths) <= batch_size or any(length % batch_size for length in lengths):
        return True
    held_out = sum(int(np.count_nonzero(other.seen_first)) for other in others)
    slack = sum(other.slack for other in others)
    wholes = [(int(np.count_nonzero(own.seen)), 0), (total, 0), (total - held_out, slack)]
    shares = [(sum(lengths), own.slack), (max(lengths), batch_size)]  # sharded, or not
    return any(
        0 <= whole - draws < own_slack + other_slack
        for whole, other_slack in wholes
        for draws, own_slack in shares
    )


def _first_read_across_epochs(own: _Survey) -> Bools | None:
    """The first read of an iterator that runs on from one epoch to the next."""
    members = np.zeros_like(own.seen)
    stops_early = sum(own.lengths[-1]) < sum(own.lengths[0])
    for worker_epoch, length in zip(own.draws.epochs[0], own.lengths[0], strict=True):
        head = _head(own, worker_epoch.worker, len(own.lengths))
        read = _read_length(head, length, divisors=False)
        if read is None or read <= length or (read == len(head) and not stops_early):
            return None
        members[head[:read]] = True
    # A log may also stop early because its job did. The data ending leaves less than an epoch unread.
    ran_out = len(members) - np.count_nonzero(members) < own.slack
    return members if sum(map(sum, own.lengths)) > np.count_nonzero(own.seen) or ran_out else None


def _members_of_repeating(own: _Survey, reachable: Bools) -> Bools:
    members = np.zeros_like(own.seen)
    for worker_epoch in own.draws.epochs[0]:
        head = _head(own, worker_epoch.worker, 1 if own.repeats[0] else len(own.lengths))
        read = _read_length(head, own.draws.batch_size, divisors=True)
        if read is None:
            break
        members[head[:read]] = True
    else:
        return members
    # The reads run into each other. Where many samples came only once, as many may have been missed.
    missed = np.count_nonzero(reachable) - np.count_nonzero(own.seen)
    return reachable if missed <= own.seen_once and not own.evenly_seen else own.seen


def _is_rounded_up(own: _Survey, members: Bools) -> bool:
    """Whether each epoch starts afresh, and goes past one read only to fill its last step."""
    excess = sum(own.lengths[0]) - int(np.count_nonzero(members))
    if len(own.lengths) < 2 or not 0 < excess < min(own.slack, sum(own.lengths[0]) // 5):
        return False
    worker, unit = own.draws.epochs[0][0].worker, own.draws.batch_size
    within, across = (_read_length(_head(own, worker, epochs), unit, divisors=False) for epochs in (1, 2))
    return within is not None and across != within


def _head(own: _Survey, worker: int, epochs: int) -> Ints:
    """A worker's first draws: enough for a few reads."""
    room = 2 * int(np.count_nonzero(own.seen)) + 10_000
    parts = []
    worker_epochs = (
        worker_epoch
        for epoch in own.draws.epochs[:epochs]
        for worker_epoch in epoch
        if worker_epoch.worker == worker
    )
    for samples in (samples for worker_epoch in worker_epochs for samples in own.draws.samples(worker_epoch)):
        parts.append(samples[:room])
        room -= len(parts[-1])
        if not room:
            break
    return np.concatenate(parts)


def _read_length(head: Ints, unit: int, *, divisors: bool) -> int | None:
    """The length of the runs into which `head` falls with no sample twice in a run, if that is no accident.

    Runs that differ in their samples must be a multiple of `unit` long or, with `divisors`, divide `head`.
    """
    keys = head.astype(np.int64) << 32 | np.arange(len(head))
    keys.sort()
    again = keys[1:] >> 32 == keys[:-1] >> 32
    places = keys.astype(np.int32)
    earlier, later = places[:-1][again], places[1:][again]
    distinct = len(head) - len(later)
    if (earlier // distinct != later // distinct).all():
        return distinct
    lengths = np.arange(int(later.min()), 1, -1)
    lengths = lengths[(lengths % unit == 0) | (divisors & (len(head) % lengths == 0))]
    for length in lengths[:20].tolist():
        if (earlier // length != later // length).all():
            return int(length) if np.count_nonzero(later - earlier < length) >= _TELLING_REPEATS else None
    return None
