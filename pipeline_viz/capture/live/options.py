"""What the caller says about their datasets, checked before anything is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from numpy.typing import ArrayLike
from pydantic import ValidationError

from pipeline_viz.recipe.model import Loop
from pipeline_viz.recipe.values import whole
from pipeline_viz.support.errors import InputError, unknown
from pipeline_viz.traces import TRAIN

Size: TypeAlias = int | Mapping[str, int] | None
Labels: TypeAlias = str | ArrayLike | Mapping[str, ArrayLike] | None

_NO_LABELS = "false"  # as in a recipe's source
_STREAMS_OF_A_TUPLE = (TRAIN, "val", "test")


@dataclass(frozen=True, eq=False)
class Options:
    size: Size
    labels: Labels
    loop: Loop
    name: str

    @classmethod
    def checked(
        cls, size: Size, labels: Labels, epochs: int, steps_per_epoch: int | None, iterator: str, name: str
    ) -> "Options":
        try:
            loop = Loop.model_validate(
                {"epochs": epochs, "steps_per_epoch": steps_per_epoch, "iterator": iterator}
            )
        except ValidationError as invalid:
            problem = invalid.errors()[0]
            raise InputError(f"{problem['loc'][0]} {problem['msg'].removeprefix('Value error, ')}") from None
        try:
            if isinstance(size, Mapping):
                size = {stream: whole(count, 1) for stream, count in size.items()}
            elif size is not None:
                size = whole(size, 1)
        except ValueError as error:
            raise InputError(f"size {error}") from None
        return cls(size, _NO_LABELS if labels is False else labels, loop, name)

    @property
    def finds_labels(self) -> bool:
        """Whether labels are to be looked for in the data."""
        return self.labels is None or self.label_name not in (None, _NO_LABELS)

    @property
    def label_name(self) -> str | None:
        return self.labels if isinstance(self.labels, str) else None

    def check_streams(self, streams: Mapping[str, Any]) -> None:
        for option, value in (("size", self.size), ("labels", self.labels)):
            for name in value if isinstance(value, Mapping) else ():
                if name not in streams:
                    raise InputError(f"{option} has an {unknown('stream', str(name), streams)}")


def name_streams(given: Any, named: Mapping[str, Any]) -> dict[str, Any]:
    """One dataset, a (train, val, test) tuple or a dict, together with those passed by name."""
    if isinstance(given, Mapping):
        streams = {str(name): dataset for name, dataset in given.items()}
    elif isinstance(given, tuple | list):
        if len(given) > len(_STREAMS_OF_A_TUPLE):
            raise InputError(f"{len(given)} values are too many for (train, val, test); name them in a dict")
        streams = dict(zip(_STREAMS_OF_A_TUPLE, given, strict=False))
    else:
        streams = {} if given is None else {TRAIN: given}
    if twice := sorted(streams.keys() & named.keys()):
        raise InputError(f"{twice[0]} is given twice: by position and by name")
    streams = {name: dataset for name, dataset in {**streams, **named}.items() if dataset is not None}
    if not streams:
        raise InputError("there is no dataset to read; give one, or several as train=…, val=…")
    return streams
