"""Labels in HDF5 files. Of the images only the shape is read."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline_viz.sources.class_names import BadLabel
from pipeline_viz.sources.classes import Classes
from pipeline_viz.sources.facts import Facts
from pipeline_viz.sources.labels import LabelChoice, listing
from pipeline_viz.support.errors import InputError
from pipeline_viz.support.progress import track

_IMAGE_NAMES = ("imgs", "images", "x_train", "train_images", "train_x", "x")


def read(paths: Sequence[Path], choice: LabelChoice) -> Facts:
    import h5py

    classes, counts, notes = Classes(), [], []
    with track("Reading labels", len(paths)) as advance:
        for path in paths:
            try:
                # The cache holds a large compressed chunk, which would otherwise be unpacked for each slice.
                with h5py.File(path, "r", rdcc_nbytes=1 << 27) as file:
                    shapes = _shapes(file) | _named_shape(file, choice, path)
                    if choice.wanted:
                        name = _label_dataset(shapes, choice, path)
                        notes += choice.notes(f"the dataset {name}")
                        choice = replace(choice, name=name)
                        _add_labels(classes, file[name], name, path)
                    else:
                        name = _image_dataset(shapes, path)
                        notes = [f"The size was taken from the dataset {name}."]
                    counts.append(shapes[name][0])
            except (InputError, PermissionError):
                raise
            except (OSError, RuntimeError, KeyError, ValueError, TypeError) as error:
                raise InputError(f"this is not HDF5, or it is truncated or corrupt: {error}", path) from None
            advance(1)
    return classes.facts(counts, notes)


def _shapes(file: Any) -> dict[str, tuple[int, ...]]:
    """Of every dataset, through soft and external links too. Each is listed once for each name it has."""
    import h5py

    shapes = {}
    groups, visited = deque([("", file)]), {file["/"]}
    while groups:
        prefix, group = groups.popleft()
        for name in group:
            item = _follow(group, name) if isinstance(name, str) else None
            if isinstance(item, h5py.Group) and item not in visited:
                visited.add(item)
                groups.append((f"{prefix}{name}/", item))
            elif isinstance(item, h5py.Dataset) and item.shape and (item, name) not in visited:
                visited.add((item, name))
                shapes[prefix + name] = item.shape
    return shapes


def _named_shape(file: Any, choice: LabelChoice, path: Path) -> dict[str, tuple[int, ...]]:
    """Links give a dataset many paths, and the user may name any of them."""
    name = (choice.name or "").lstrip("/")
    item = _follow(file, name) if name else None
    if name and item is None and hasattr(link := file.get(name, getlink=True), "path"):
        target = f"{link.path} in {link.filename}" if hasattr(link, "filename") else link.path
        raise InputError(f"{choice.key}: {name} is a link to {target}, which cannot be opened", path)
    shape = getattr(item, "shape", None)
    return {name: shape} if shape else {}


def _follow(group: Any, name: str) -> Any:
    """None where a link leads nowhere, or round in a circle."""
    try:
        return group.get(name)
    except (OSError, RuntimeError):
        return None


def _described(shapes: Mapping[str, tuple[int, ...]]) -> dict[str, str]:
    return {name: " × ".join(map(str, shape)) for name, shape in shapes.items()}


def _label_dataset(shapes: Mapping[str, tuple[int, ...]], choice: LabelChoice, path: Path) -> str:
    if choice.name is not None:
        choice = replace(choice, name=choice.name.lstrip("/"))
    plausible = [name for name, shape in shapes.items() if shape[1:] in ((), (1,))]
    name = choice.pick("dataset", _described(shapes), plausible, path)
    images = {other: shape for other, shape in shapes.items() if other.lower() in _IMAGE_NAMES}
    lengths = {shape[0] for other, shape in shapes.items() if other != name}
    if images and name not in images and shapes[name][0] not in lengths:
        raise InputError(f"{name} has {shapes[name][0]:,} rows, unlike {listing(_described(images))}", path)
    return name


def _image_dataset(shapes: Mapping[str, tuple[int, ...]], path: Path) -> str:
    usual = [name for name in shapes if name.lower() in _IMAGE_NAMES]
    candidates = usual or list(shapes)
    if len({shapes[name][0] for name in candidates}) != 1:
        raise InputError(
            f"cannot tell the size; set labels to one of its datasets: {listing(_described(shapes))}", path
        )
    return max(candidates, key=lambda name: len(shapes[name]))


def _add_labels(classes: Classes, dataset: Any, name: str, path: Path) -> None:
    if len(dataset) >= 1 << 31:
        raise InputError(f"{name} has {len(dataset):,} rows; the limit is {(1 << 31) - 1:,}", path)
    try:
        classes.add_rows(dataset.shape, dataset.__getitem__)
    except BadLabel as error:
        place = f"{name}[{error.index}]" if error.index >= 0 else name
        raise InputError(f"{place}: {error}", path) from None
