"""One reading of data: a call such as `fit`, or one run of a loop."""

from dataclasses import dataclass, field
from typing import Any

from pipeline_viz.model.loop import IteratorMode, Role
from pipeline_viz.model.provenance import Span
from pipeline_viz.watch.code import Place
from pipeline_viz.watch.loops import Position, RunningLoop

EPOCHS_IF_UNKNOWN = 3  # enough to compare them
Trainee = tuple[int, int]  # a model's id, and how often it has been set back to be trained again


@dataclass(frozen=True)
class Spread:
    """How a distribution strategy hands the data out."""

    workers: int
    auto_shards: bool  # otherwise the script's own function shards it


@dataclass(eq=False)
class Use:
    data: Any
    role: Role
    call: str  # fit, evaluate, predict or loop
    span: Span
    places: tuple[Place, ...]  # the user's calls that led to it
    position: Position
    moment: int  # orders the uses
    models: frozenset[Trainee] = frozenset()  # that get the data; none where that is not known
    epochs: int = 1
    steps: int | None = None
    iterator: IteratorMode = "fresh"
    open_iterator: object = field(default_factory=object)  # the same for uses that go on with one iterator
    doubt: str | None = None
    resumable: bool = False
    spread: Spread | None = None
    validates: "Use | None" = None  # the `fit` that it is the validation data of
    step_loop: RunningLoop | None = None
    labels_for: Any = None  # the data whose stored labels these are
    first_batch: Any = None
    for_show: bool = False  # a few elements are looked at
    shuffle: bool = False
    callbacks: tuple[Any, ...] = ()
    sampler_epoch: object = None  # what the loader's sampler had been told by `set_epoch`
