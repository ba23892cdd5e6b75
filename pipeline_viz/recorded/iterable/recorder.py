"""Reads loaders, and stores their draws."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline_viz.recorded.iterable.ids import as_array, batch_ids
from pipeline_viz.recorded.store.draws import DrawStore, WorkerEpoch
from pipeline_viz.sources.class_names import BadLabel, ClassNames, Vocabulary
from pipeline_viz.sources.classes import hot_columns
from pipeline_viz.support.arrays import Ints
from pipeline_viz.support.errors import InputError
from pipeline_viz.support.progress import track
from pipeline_viz.support.sized import length_of

# A loader that has no length is taken for endless after so many reads of the source, or else draws.
_ENDLESS_READS = 1000
_ENDLESS_DRAWS = 20_000_000
_BATCHES_HELD = 2048


class Recorder:
    def __init__(
        self,
        ids: Callable[[Any], Any] | None,
        labels: Callable[[Any], Any] | Mapping[Any, Any] | None,
        batch_size: int | None,
        size: int | None,
    ) -> None:
        self.store = DrawStore()
        self.names: Vocabulary | None = None  # the ids, if they are not numbers
        self.labels = ClassNames()
        self.notes: list[str] = []
        self.has_steps = batch_size is not None
        self._pick_ids, self._pick_labels, self._batch_size = ids, labels, batch_size
        self._most_draws = _ENDLESS_DRAWS
        if size is not None:
            self._most_draws = max(min(_ENDLESS_READS * size, _ENDLESS_DRAWS), 10 * size)
        self._has_names: bool | None = None

    def read(self, worker_epoch: WorkerEpoch, loader: Iterable[Any], budget: int | None) -> None:
        """Takes nothing beyond the `budget` of steps, so an iterator can go on in the next epoch."""
        held: list[tuple[int, Ints, Ints | None]] = []
        stream, epoch = worker_epoch.stream, worker_epoch.epoch
        step = draws = 0
        with track(f"Reading {stream}, epoch {epoch}", budget) as advance:
            for batch in loader:
                ids = batch_ids(batch if self._pick_ids is None else self._pick_ids(batch))
                if not ids.size:
                    raise InputError(f"{stream} yielded an empty batch at step {step}, epoch {epoch}")
                held.append((step, self._codes(ids.ravel()), self._label_codes(batch, ids.ravel())))
                draws += ids.size
                self.has_steps |= ids.ndim > 0
                if ids.ndim or draws % (self._batch_size or 1) == 0:
                    step += 1
                    advance(1)
                if step == budget:
                    break
                if len(held) == _BATCHES_HELD:
                    self._flush(worker_epoch, held)
                if budget is None and draws > self._most_draws and length_of(loader) is None:
                    raise InputError(
                        f"{stream} has not ended after {self._most_draws:,} draws. "
                        "If it is endless, give steps_per_epoch; if it is that large, give size"
                    )
        self._flush(worker_epoch, held)
        if draws:
            return
        if not epoch:
            whose = f" for worker {worker_epoch.worker}" if worker_epoch.worker else ""
            raise InputError(f"{stream} yielded nothing{whose}")
        if budget is None:
            raise InputError(
                f"{stream} yielded nothing in epoch {epoch}, as a generator that is used up does. "
                "Give a function that makes a new one for each epoch"
            )
        if not self.notes:
            self.notes.append(f"The data of {stream} had ended before epoch {epoch}.")

    def _flush(self, worker_epoch: WorkerEpoch, held: list[tuple[int, Ints, Ints | None]]) -> None:
        if held:
            steps, ids, labels = zip(*held, strict=True)
            all_labels = None if self._pick_labels is None else np.concatenate(labels)
            self.store.add(
                worker_epoch, np.repeat(steps, list(map(len, ids))), np.concatenate(ids), all_labels
            )
            held.clear()

    def _codes(self, ids: NDArray[Any]) -> Ints:
        are_names = ids.dtype == object
        if self._has_names is None:
            self._has_names, self.names = are_names, Vocabulary() if are_names else None
        if are_names != self._has_names:
            raise InputError("some ids are numbers and some are names; use one kind")
        return ids if self.names is None else self.names.encode(ids)

    def _label_codes(self, batch: Any, ids: NDArray[Any]) -> Ints | None:
        if self._pick_labels is None:
            return None
        if isinstance(self._pick_labels, Mapping):
            try:
                labels = as_array([self._pick_labels[sample] for sample in ids.tolist()])
            except KeyError as error:
                raise InputError(f"labels has no entry for the id {error}") from None
        else:
            labels = as_array(self._pick_labels(batch))
        if not labels.size or (len(ids) > 1 and labels.shape[:1] != ids.shape):
            raise InputError(f"a batch of {len(ids):,} ids has labels shaped {labels.shape}")
        labels = labels.reshape(len(ids), -1)
        try:
            values = labels[:, 0] if labels.shape[1] == 1 else hot_columns(labels)
            return np.array([self.labels.code_of(value) for value in values.tolist()])
        except BadLabel as error:
            raise InputError(f"labels: {error}") from None
