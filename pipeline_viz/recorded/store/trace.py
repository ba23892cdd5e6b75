"""Stored draws as a trace."""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pipeline_viz.model.loop import TRAIN
from pipeline_viz.plan.limits import MAX_TRIALS, MAX_WORKERS
from pipeline_viz.recorded.store.draws import DrawStore, WorkerEpoch
from pipeline_viz.recorded.store.ids import (
    Numbering,
    check_count,
    number_integers,
    number_names,
    stored_facts,
)
from pipeline_viz.recorded.store.reads import Reading, StreamDraws, readings
from pipeline_viz.sources.array_labels import Labels
from pipeline_viz.sources.facts import Facts
from pipeline_viz.support.arrays import Ints
from pipeline_viz.support.errors import InputError
from pipeline_viz.traces import (
    CHUNK_DRAWS,
    Chunk,
    EpochEnd,
    Event,
    Header,
    Population,
    Steps,
    StreamInfo,
    merge_workers,
)

_LIMITS = {"stream": 64, "worker": MAX_WORKERS, "trial": MAX_TRIALS}

_Epochs = list[list[WorkerEpoch]]


def stream_name(name: str) -> str:
    name = unicodedata.normalize("NFKC", name)
    return TRAIN if name.lower() in (TRAIN, "training") else name


@dataclass(frozen=True, eq=False)
class Recorded:
    """The draws of a log or an iterable, with the user's own ids."""

    engine: str
    store: DrawStore
    names: Sequence[str] | None  # that the stored ids index; None if the user's ids are numbers
    label_names: Sequence[str]  # that the stored labels index
    notes: Sequence[str]
    has_steps: bool  # otherwise the draws came one by one, and a batch size can group them
    labels: Labels | None = None  # of every sample, if they were given beside the draws


class StoredTrace:
    """Trials, epochs, workers and steps are numbered afresh from 0, in the order of the user's numbers."""

    device = "cpu"

    def __init__(self, recorded: Recorded, size: int | None, batch_size: int | None) -> None:
        """`size` is the number of samples in the source. `batch_size` groups draws that came singly."""
        check_count("the size", size)
        check_count("the batch size", batch_size)
        self.engine = recorded.engine
        self._recorded, self._size, self._batch_size = recorded, size, batch_size
        store = recorded.store if recorded.has_steps or not batch_size else recorded.store.batched(batch_size)
        numbering, facts = _numbered(recorded, size)
        self._store, self._numbering = store, numbering
        self._trials = _arrange(store.worker_epochs)
        self.notes = (
            *recorded.notes,
            *_batch_notes(recorded, batch_size),
            *facts.notes,
            *numbering.notes,
            *_doubtful_streams(list(self._trials[0])),
        )
        self._workers = {
            worker: rank for rank, worker in enumerate(sorted({x.worker for x in store.worker_epochs}))
        }
        self._batch_sizes = {name: self._usual_batch(epochs) for name, epochs in self._trials[0].items()}
        self._first_readings = self._readings(0)
        streams = tuple(map(self._stream_info, self._trials[0]))
        draws = sum(
            store.length(worker_epoch)
            for epochs in self._trials[0].values()
            for x in epochs
            for worker_epoch in x
        )
        self.header = Header(
            facts, streams, len(self._workers), len(self._trials), draws, numbering.size_is_known
        )

    def with_options(self, size: int | None, batch_size: int | None) -> "StoredTrace":
        """The same draws, as if these had been given when they were recorded."""
        if size is None and batch_size is None:
            return self
        return StoredTrace(self._recorded, size or self._size, batch_size or self._batch_size)

    def populations(self, trial: int) -> Mapping[str, Population]:
        found = self._readings(trial) if trial else self._first_readings
        return {name: reading.population for name, reading in found.items()}

    def events(self, trial: int) -> Iterator[Event]:
        streams = [self._stream_events(name, epochs) for name, epochs in self._trials[trial].items()]
        for turn in itertools.zip_longest(*streams, fillvalue=()):
            for epoch in turn:
                yield from epoch

    def _stream_events(self, name: str, epochs: _Epochs) -> Iterator[Iterator[Event]]:
        """The events of each epoch, to be read one epoch after the other."""
        taken = np.zeros(len(self._workers), np.int64)
        reading = self._first_readings[name]
        draws = [sum(map(self._store.length, worker_epochs)) for worker_epochs in epochs]
        for epoch, (worker_epochs, so_far) in enumerate(
            zip(epochs, itertools.accumulate(draws), strict=True)
        ):
            # A short epoch may be a killed job's. It is not if it ends exactly where a read does.
            ran_dry = draws[epoch] < draws[0] and so_far % reading.population.size == 0
            yield self._epoch_events(
                name, epoch, worker_epochs, taken, ran_dry and not reading.epochs_are_passes
            )

    def _epoch_events(
        self, name: str, epoch: int, worker_epochs: list[WorkerEpoch], taken: Ints, ran_dry: bool
    ) -> Iterator[Event]:
        batch_size, before = self._batch_sizes[name], taken.copy()
        count = max(1, CHUNK_DRAWS // (batch_size * len(worker_epochs)))
        ranks = [self._workers[worker_epoch.worker] for worker_epoch in worker_epochs]
        for turn in itertools.zip_longest(
            *(self._store.batches(worker_epoch, count, batch_size) for worker_epoch in worker_epochs)
        ):
            reads = {rank: Steps(*part) for rank, part in zip(ranks, turn, strict=True) if part}
            merged, steps, workers = merge_workers(reads, taken)
            yield Chunk(name, epoch, self._numbering.samples(merged.rows), merged.sizes, steps, workers)
            taken += np.bincount(workers, minlength=len(taken))
        yield EpochEnd(name, epoch, tuple((taken - before).tolist()), ran_dry)

    def _usual_batch(self, epochs: _Epochs) -> int:
        """The size of the batch that most of the first draws came in."""
        draws: Counter[int] = Counter()
        for worker_epoch in itertools.islice(itertools.chain.from_iterable(epochs), 8):
            steps = self._store.read(worker_epoch, 0, CHUNK_DRAWS)["step"]
            for size in np.unique(steps, return_counts=True)[1][:1000].tolist():
                draws[size] += size
        return max(draws, key=lambda size: (draws[size], size))

    def _readings(self, trial: int) -> dict[str, Reading]:
        def samples(worker_epoch: WorkerEpoch) -> Iterator[Ints]:
            return (self._numbering.samples(rows["id"]) for rows in self._store.windows(worker_epoch))

        streams = {
            name: StreamDraws(self._from_a_whole_epoch(epochs), self._batch_sizes[name], samples)
            for name, epochs in self._trials[trial].items()
        }
        return readings(streams, self._numbering.size, self._numbering.size_is_known)

    def _from_a_whole_epoch(self, epochs: _Epochs) -> _Epochs:
        """A job that was resumed, or that tries a few batches first, logs only part of its first epoch."""
        draws = [sum(map(self._store.length, worker_epochs)) for worker_epochs in epochs[:2]]
        return epochs[1:] if draws[0] < 0.9 * draws[-1] else epochs

    def _stream_info(self, name: str) -> StreamInfo:
        batch_size, passes = self._batch_sizes[name], self._first_readings[name].epochs_are_passes
        steps = [
            -(-max(map(self._store.length, worker_epochs)) // batch_size)
            for worker_epochs in self._trials[0][name]
        ]
        has_budget = name == TRAIN and not passes and len(steps) > 1 and len(set(steps[:-1])) == 1
        return StreamInfo(name, batch_size, passes, passes, steps[0] if has_budget else None)


def _numbered(recorded: Recorded, size: int | None) -> tuple[Numbering, Facts]:
    labels = recorded.labels
    if labels is not None:
        require_one_label_each(labels, size)
        size = len(labels.codes)
    if recorded.names is None:
        numbering = number_integers(recorded.store, size)
    else:
        numbering = number_names(recorded.names, size)
    if labels is None:
        return numbering, stored_facts(recorded.store, numbering, recorded.label_names)
    if numbering.ranked:
        raise InputError("these ids are not positions in labels; give labels as a mapping from id to label")
    return numbering, Facts(numbering.size, labels.codes, labels.names)


def require_one_label_each(labels: Labels, size: int | None) -> None:
    if size not in (None, len(labels.codes)):
        count = len(labels.codes)
        raise InputError(f"labels has {count:,} entries, but needs one for each sample of the source")


def _batch_notes(recorded: Recorded, batch_size: int | None) -> list[str]:
    if recorded.has_steps and batch_size is not None:
        return [f"The {recorded.engine}'s own steps make the batches; the batch size given was not used."]
    if recorded.engine == "log" and not recorded.has_steps and batch_size is None:
        return ["The log has no steps, so each draw is one. Give the batch size to judge the batches."]
    return []


def _doubtful_streams(names: list[str]) -> list[str]:
    return [
        f"Only the stream called train trains, so {name} was judged as an evaluation."
        for name in names
        if name != TRAIN and TRAIN in name.lower()
    ]


def _arrange(worker_epochs: list[WorkerEpoch]) -> list[dict[str, _Epochs]]:
    """For each trial and stream, the epochs, each with an entry for every worker that drew in it."""
    names = list(dict.fromkeys(worker_epoch.stream for worker_epoch in worker_epochs))
    for field, limit in _LIMITS.items():
        if (count := len({getattr(worker_epoch, field) for worker_epoch in worker_epochs})) > limit:
            raise InputError(f"there are {count:,} {field}s; the limit is {limit:,}")
    trials: dict[int, dict[str, _Epochs]] = {}
    for (trial, name, _), epoch in itertools.groupby(
        sorted(worker_epochs), key=lambda worker_epoch: worker_epoch[:3]
    ):
        if trial not in trials:
            trials[trial] = {name: [] for name in names}
        trials[trial][name].append(list(epoch))
    for trial, streams in trials.items():
        for name, epochs in streams.items():
            if not epochs:
                raise InputError(f"trial {trial} has no draws of the stream {name!r}, though others do")
    return list(trials.values())
