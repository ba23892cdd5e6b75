"""Sorts a log's rows by worker and epoch, filling in the columns that it lacks."""

import itertools
from dataclasses import dataclass

import numpy as np

from pipeline_viz.model.loop import TRAIN
from pipeline_viz.recorded.log.table import RowBlock
from pipeline_viz.recorded.log.values import Names, are_names, label_codes, stream_codes, whole_numbers
from pipeline_viz.recorded.store.draws import DrawStore, WorkerEpoch
from pipeline_viz.sources.class_names import ClassNames, Vocabulary
from pipeline_viz.support.arrays import Ints
from pipeline_viz.support.errors import InputError


@dataclass
class _Count:
    """One worker's step counter, watched for restarts where a log has no epochs."""

    first: int
    last: int
    epoch: int = 0


class LogRows:
    def __init__(self) -> None:
        self.store = DrawStore()
        self.streams, self.labels = Vocabulary(), ClassNames()
        self.names: Names | None = None  # the ids, if they are not numbers
        self.last: RowBlock | None = None
        self._waiting: list[RowBlock] = []  # for their names to be numbered
        self._counts: dict[WorkerEpoch, _Count] = {}

    @property
    def steps_restart(self) -> bool:
        return any(count.epoch for count in self._counts.values())

    def add(self, block: RowBlock) -> None:
        if self.last is None and are_names(block.columns["sample"]):
            self.names = Names()
        self.last = block
        if self.names is None:
            self._add_numbered(block, whole_numbers(block, "sample"))
            return
        self._waiting.append(block)
        if 2 * sum(len(block.columns["sample"]) for block in self._waiting) >= len(self.names):
            self.flush()

    def flush(self) -> None:
        if self.names is not None and self._waiting:
            for block, ids in zip(self._waiting, self.names.encode(self._waiting), strict=True):
                self._add_numbered(block, ids)
            self._waiting.clear()

    def _add_numbered(self, block: RowBlock, ids: Ints) -> None:
        steps = whole_numbers(block, "step") if "step" in block.columns else None
        labels = label_codes(block, self.labels) if "label" in block.columns else None
        for worker_epoch, rows in self.split(block):
            own_ids, own_labels = ids[rows], None if labels is None else labels[rows]
            if steps is None:
                counted = self.store.length(worker_epoch) + np.arange(len(own_ids))
                self.store.add(worker_epoch, counted, own_ids, own_labels)
            elif "epoch" in block.columns:
                self.store.add(worker_epoch, steps[rows], own_ids, own_labels)
            else:
                self._add_by_restarts(worker_epoch, steps[rows], own_ids, own_labels)

    def split(self, block: RowBlock) -> list[tuple[WorkerEpoch, slice | Ints]]:
        """The block's rows, by worker and epoch."""
        count = len(block.columns["sample"])
        zeros = np.zeros(count, np.int64)
        trial, epoch, worker = (
            whole_numbers(block, name) if name in block.columns else zeros
            for name in ("trial", "epoch", "worker")
        )
        if "stream" in block.columns:
            stream = stream_codes(block, self.streams)
        else:
            stream = zeros + self.streams.code(TRAIN)
        keys = [key for key in (trial, stream, epoch, worker) if key.min() != key.max()]
        groups: list[slice | Ints] = [slice(None)]
        firsts = [0]
        if keys:
            order = np.lexsort([_narrowed(key) for key in keys])
            changes = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
            split = sorted(np.split(order, np.flatnonzero(changes) + 1), key=lambda rows: int(rows[0]))
            groups, firsts = list(split), [int(rows[0]) for rows in split]
        names = self.streams.values
        return [
            (WorkerEpoch(int(trial[row]), names[stream[row]], int(epoch[row]), int(worker[row])), rows)
            for row, rows in zip(firsts, groups, strict=True)
        ]

    def _add_by_restarts(
        self, worker_epoch: WorkerEpoch, steps: Ints, ids: Ints, labels: Ints | None
    ) -> None:
        count = self._counts.setdefault(worker_epoch, _Count(int(steps[0]), int(steps[0])))
        falls = np.flatnonzero(np.diff(steps, prepend=count.last) < 0)
        if (steps[falls] > min(count.first, 1)).any():
            step = steps[falls][steps[falls] > min(count.first, 1)][0]
            raise InputError(f"the step falls back to {step}; add an epoch or a worker column to say why")
        for number, (start, stop) in enumerate(itertools.pairwise([0, *falls.tolist(), len(steps)])):
            count.epoch += number > 0
            if start < stop:
                own = slice(start, stop)
                own_labels = None if labels is None else labels[own]
                self.store.add(worker_epoch._replace(epoch=count.epoch), steps[own], ids[own], own_labels)
        count.last = int(steps[-1])


def _narrowed(key: Ints) -> Ints:
    """NumPy sorts integers of up to 16 bits in linear time."""
    shifted: Ints = key - key.min()
    return shifted.astype(np.min_scalar_type(int(shifted.max())))
