"""A folder for each class, listed as Keras' ``image_dataset_from_directory`` lists it."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from pipeline_viz.sources.class_names import Vocabulary, in_class_order
from pipeline_viz.sources.facts import Facts
from pipeline_viz.sources.labels import LabelChoice
from pipeline_viz.support.errors import InputError
from pipeline_viz.support.progress import track

_IMAGE_SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".png")


def read(paths: Sequence[Path], choice: LabelChoice) -> Facts:
    """Each of `paths` is a directory of class folders, or one file whose folder names its class."""
    if choice.key != "labels":
        raise InputError(f"{choice.key}: a directory has no columns; give a number or the counts", paths[0])
    if choice.name is not None and choice.name.lower() not in ("true", "inferred"):
        raise InputError(
            "a directory's labels are its folders' names; leave labels out, or set it to false", paths[0]
        )
    folders = Vocabulary()
    notes: list[str] = []
    with track("Listing images") as advance:
        codes = folders.encode(
            name for path in paths for name in _folder_names(path, choice.wanted, notes, advance)
        )
    starts = np.arange(len(codes) + 1, dtype=np.int64)
    if not choice.wanted:
        return Facts(len(codes), file_starts=starts, notes=tuple(notes))
    names, ranks = in_class_order(folders.values)
    labels = ranks.astype(np.min_scalar_type(len(names) - 1))[codes]
    return Facts(len(codes), labels, names, starts, tuple(notes))


def _folder_names(
    path: Path, labelled: bool, notes: list[str], advance: Callable[[float], None]
) -> Iterator[str]:
    """The class of each sample under `path`."""
    if not path.is_dir():
        path.stat()  # reports a missing file
        yield path.absolute().parent.name
        return
    folders = [path]
    if labelled:
        entries = sorted(path.iterdir(), key=lambda entry: entry.name)
        folders = [entry for entry in entries if entry.is_dir() and not entry.name.startswith(".")]
        if not folders:
            raise InputError("it has no folder for each class; to do without, set labels to false", path)
    images = others = 0
    for folder in folders:
        for _, _, files in os.walk(folder, onerror=_reraise):
            count = sum(name.lower().endswith(_IMAGE_SUFFIXES) for name in files)
            images, others = images + count, others + len(files) - count
            advance(count)
            yield from [folder.name] * count
    if not images:
        raise InputError(f"it has no {', '.join(_IMAGE_SUFFIXES)} file; for others, give a glob", path)
    if others:
        notes.append(f"Files in {path.name} that Keras does not take for images were left out: {others:,}.")


def _reraise(error: OSError) -> None:
    raise error
