"""What the watcher saw: for each model, who read which data, and how. These hold the script's own objects."""

from dataclasses import dataclass, field
from typing import Any

from pipeline_viz.model.loop import Reader
from pipeline_viz.model.provenance import Span


@dataclass(frozen=True, eq=False)
class Arrays:
    """Arrays, tensors or data frames as Keras was given them, after any `validation_split`."""

    x: Any
    y: Any = None
    sample_weight: Any = None
    batch_size: int | None = None
    split: bool = False  # they are the head or the tail that `validation_split` cut


@dataclass(frozen=True, eq=False)
class Read:
    """One stream of a job."""

    data: Any  # a tf.data.Dataset, Arrays, a PyDataset, a generator, a DataLoader or a Grain dataset
    reader: Reader
    shuffle: bool = False  # as `fit` was told
    each_epoch: tuple[Any, ...] = ()  # the data of every epoch, where the script makes it anew and it differs
    sets_epoch: bool = False  # the script calls `set_epoch` on the loader's sampler before each epoch
    callbacks: tuple[Any, ...] = ()  # those of `fit` that the user wrote
    first_batches: tuple[Any, ...] = ()  # that a hand-written loop really got, in each epoch that ran
    built: Span | None = None  # the call that made `data`


@dataclass(eq=False)
class Job:
    """All that one model was trained and scored on."""

    reads: dict[str, Read] = field(default_factory=dict)  # by stream, in the order of their phases
    workers: int = 1
