"""Labels in NumPy's .npy files."""

import tokenize
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline_viz.sources.class_names import BadLabel
from pipeline_viz.sources.classes import Classes
from pipeline_viz.sources.facts import Facts
from pipeline_viz.sources.labels import LabelChoice
from pipeline_viz.support.errors import InputError
from pipeline_viz.support.progress import track


def read(paths: Sequence[Path], choice: LabelChoice) -> Facts:
    classes, counts, notes = Classes(), [], []
    with track("Reading labels", len(paths)) as advance:
        for path in paths:
            array = mapped(path)
            counts.append(len(array))
            if choice.wanted:
                field = None
                if fields := array.dtype.names:
                    field = choice.pick("field", dict.fromkeys(fields, ""), fields, path)
                    notes += choice.notes(f"the field {field}")
                    choice = replace(choice, name=field)
                elif choice.key != "labels":
                    raise InputError(f"{choice.key}: the array has no fields to choose from", path)
                _add_labels(classes, path, field, choice)
            advance(1)
    return classes.facts(counts, notes)


def mapped(path: Path) -> NDArray[Any]:
    """Map the array into memory. Map it anew for each slice, so that what was read is let go."""
    with path.open("rb") as file:
        magic = file.read(6)
    if magic != b"\x93NUMPY":
        hint = "; save one array of the archive with numpy.save" if magic.startswith(b"PK") else ""
        raise InputError(f"this is not a .npy file{hint}", path)
    try:
        array: NDArray[Any] = np.load(path, mmap_mode="r")
    except (ValueError, TypeError, SyntaxError, EOFError, OverflowError, tokenize.TokenError) as error:
        if "Python objects" in str(error):
            raise InputError("it holds pickled objects; save an array of numbers or text", path) from None
        raise InputError(f"the file is truncated or corrupt: {str(error)[:100]}", path) from None
    if not array.ndim or not array.itemsize:
        raise InputError("it holds a single value, not an array", path)
    return array


def _add_labels(classes: Classes, path: Path, field: str | None, choice: LabelChoice) -> None:
    def labels() -> NDArray[Any]:
        return mapped(path) if field is None else mapped(path)[field]

    try:
        classes.add_rows(labels().shape, lambda rows: np.asarray(labels()[rows]))
    except BadLabel as error:
        place = f"row {error.index}: " if error.index >= 0 else ""
        hint = "; to read only the size, set labels to false" if choice.key == "labels" else ""
        raise InputError(f"{place}{error}{hint}", path) from None
