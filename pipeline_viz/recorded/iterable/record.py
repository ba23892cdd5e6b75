"""Any iterable of ids, as a trace."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from pipeline_viz.model.loop import TRAIN
from pipeline_viz.recorded.iterable.copies import split_copies
from pipeline_viz.recorded.iterable.ids import as_array
from pipeline_viz.recorded.iterable.loaders import InTurn, Loader, copies, is_one_shot, open_epoch
from pipeline_viz.recorded.iterable.recorder import Recorder
from pipeline_viz.recorded.store.draws import WorkerEpoch
from pipeline_viz.recorded.store.ids import check_count
from pipeline_viz.recorded.store.trace import Recorded, StoredTrace, require_one_label_each, stream_name
from pipeline_viz.sources.array_labels import Labels, read_labels
from pipeline_viz.sources.class_names import BadLabel
from pipeline_viz.support.errors import InputError, unknown
from pipeline_viz.traces import Trace

_OPTIONS = ("epochs", "ids", "size", "labels", "workers", "steps_per_epoch", "batch_size")


def record(
    batches: Loader | None = None,
    /,
    *,
    epochs: int | None = None,
    ids: Callable[[Any], Any] | str | int | None = None,
    size: int | None = None,
    labels: Callable[[Any], Any] | Sequence[Any] | NDArray[Any] | Mapping[Any, Any] | None = None,
    workers: int = 1,
    steps_per_epoch: int | None = None,
    batch_size: int | None = None,
    **streams: Loader,
) -> Trace:
    """Read a loader now, and keep the ids that it yields.

    Args:
        batches: The training stream: an iterable of batches, or a function of the epoch that returns one.
        epochs: How often to read it. By default twice, or once if it is a one-shot iterator.
        ids: The key, index or function that picks the ids out of a batch.
        size: The number of samples in the source.
        labels: Every sample's label, indexed by id, or a function that picks the labels out of a batch.
        workers: The number of training processes. Each stream is then a function of (epoch, worker).
        steps_per_epoch: The most batches to read from the training stream in an epoch.
        batch_size: Groups the ids of a loader that yields them one by one.
        streams: Loaders by name, such as ``train=`` and ``val=``. Only ``train`` trains.
    """
    counts = {"epochs": epochs, "size": size, "workers": workers, "batch_size": batch_size}
    for name, count in {**counts, "steps_per_epoch": steps_per_epoch}.items():
        check_count(name, count)
    loaders = _by_name(batches, streams)
    budgets = {name: steps_per_epoch if name == TRAIN else None for name in loaders}
    one_shot = [name for name, loader in loaders.items() if is_one_shot(loader) and budgets[name] is None]
    epochs = epochs or (1 if one_shot else 2)
    if one_shot and epochs > 1:
        raise InputError(
            f"{one_shot[0]} is a one-shot iterator, so it cannot be read for {epochs} epochs. "
            "Give a function that makes it, as in lambda epoch: generate()"
        )
    known = None
    if not (labels is None or callable(labels) or isinstance(labels, Mapping)):
        known, labels = _known_labels(labels), None
        require_one_label_each(known, size)
        size = len(known.codes)
    recorder = Recorder(ids if ids is None or callable(ids) else _picker(ids), labels, batch_size, size)
    loader_copies, in_turn = {}, InTurn()
    for epoch, (name, loader), worker in itertools.product(range(epochs), loaders.items(), range(workers)):
        opened = open_epoch(loader, name, epoch, worker, workers)
        loader_copies[name] = copies(opened)
        recorder.read(WorkerEpoch(0, name, epoch, worker), in_turn.loader(opened), budgets[name])
    store, notes = split_copies(recorder.store, loader_copies)
    names = None if recorder.names is None else recorder.names.values
    notes = [*recorder.notes, *in_turn.notes, *notes]
    recorded = Recorded("iterable", store, names, recorder.labels.values, notes, recorder.has_steps, known)
    return StoredTrace(recorded, size, None)


def _by_name(batches: Loader | None, streams: Mapping[str, Loader]) -> dict[str, Loader]:
    loaders = {} if batches is None else {TRAIN: batches}
    for name, loader in streams.items():
        if isinstance(loader, int | float):
            raise InputError(unknown("option", name, _OPTIONS))
        if stream_name(name) in loaders:
            raise InputError("the training stream was given twice")
        loaders[stream_name(name)] = loader
    if not loaders:
        raise InputError("give an iterable of batches, or several by name, as in train=..., val=...")
    return loaders


def _picker(key: str | int) -> Callable[[Any], Any]:
    def pick(batch: Any) -> Any:
        try:
            return batch[key]
        except (LookupError, TypeError) as error:
            raise InputError(
                f"ids={key!r} picks nothing out of a {type(batch).__name__}: {error!r}"
            ) from None

    return pick


def _known_labels(labels: Any) -> Labels:
    try:
        return read_labels(as_array(labels))
    except BadLabel as error:
        raise InputError(f"labels[{error.index}]: {error}" if error.index >= 0 else str(error)) from None
