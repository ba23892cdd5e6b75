"""What a batch of any framework holds: its inputs, its labels, and a hash of each row."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pipeline_viz.sources.class_names import BadLabel
from pipeline_viz.sources.classes import hot_columns
from pipeline_viz.support.arrays import Floats, Ints

Column: TypeAlias = NDArray[Any]  # a row for each sample

_LABEL_KEYS = ("label", "labels", "y", "target", "targets", "class", "category")
_EXCERPT = 32  # values of each row


def inputs_and_target(batch: Any) -> tuple[Any, Any]:
    if isinstance(batch, Mapping):
        key = next((key for key in batch if str(key).lower() in _LABEL_KEYS), None)
        inputs = {name: value for name, value in batch.items() if name != key}
        return (inputs, batch[key]) if key is not None and inputs else (batch, None)
    is_pair = isinstance(batch, tuple) or (isinstance(batch, list) and batch and not np.isscalar(batch[0]))
    if not is_pair or len(batch) < 2:
        return batch, None
    inputs, target = batch[:2]
    if _lists_annotations(target) and isinstance(inputs, tuple | list) and len(inputs) == len(target):
        return _objects([as_array(image) for image in inputs]), None
    return inputs, target


def _lists_annotations(target: Any) -> bool:
    """Detectors take a list of images of any size, and a mapping for each."""
    return isinstance(target, tuple | list) and bool(target) and isinstance(target[0], Mapping)


def columns_of(value: Any) -> list[Column]:
    """The arrays in a nest of tuples, lists and mappings."""
    if value is None:
        return []
    if isinstance(value, Mapping):
        return [column for key in sorted(value, key=str) for column in columns_of(value[key])]
    if isinstance(value, tuple) and value and all(isinstance(item, str) for item in value):
        return [_objects(value)]  # PyTorch batches texts as a tuple
    if isinstance(value, tuple) or (isinstance(value, list) and value and _is_nest_or_array(value[0])):
        return [column for item in value for column in columns_of(item)]
    if dataclasses.is_dataclass(value):
        return columns_of(vars(value))
    return [as_array(value)]


def _is_nest_or_array(value: Any) -> bool:
    return isinstance(value, Mapping | tuple) or len(getattr(value, "shape", ())) > 0


def as_array(value: Any) -> Column:
    if isinstance(value, np.ndarray):
        return value
    if hasattr(value, "detach"):  # PyTorch
        value = value.detach().cpu()
        return np.asarray((value.float() if value.is_floating_point() else value).numpy())
    if hasattr(value, "dense_shape"):  # TensorFlow's sparse tensors
        return _entries_by_row(value.indices.numpy(), value.values.numpy(), int(value.dense_shape[0]))
    if hasattr(value, "tocoo"):  # SciPy's
        entries = value.tocoo()
        return _entries_by_row(np.column_stack([entries.row, entries.col]), entries.data, value.shape[0])
    if hasattr(value, "row_splits"):  # a ragged tensor
        return _objects(value.to_list())
    if isinstance(value, list) and value and isinstance(value[0], list) and len(set(map(len, value))) > 1:
        return _objects(value)
    return np.asarray(value)


def _objects(rows: Sequence[Any]) -> Column:
    return np.fromiter(rows, object, len(rows))


def _entries_by_row(indices: Ints, values: Column, rows: int) -> Column:
    found: list[list[Any]] = [[] for _ in range(rows)]
    for (row, *place), value in zip(indices.tolist(), values.tolist(), strict=True):
        found[row].append((place, value))
    return _objects(found)


def count_rows(columns: Sequence[Column]) -> int | None:
    """The length that all the columns have, if they have one."""
    lengths = {len(column) if column.ndim else None for column in columns}
    return lengths.pop() if len(lengths) == 1 else None


def content_hashes(columns: Sequence[Column]) -> Ints:
    """Equal for rows with the same values, whatever their float type or the zeros that pad them."""
    each = zip(*map(_bytes_of_rows, columns), strict=True)
    return np.fromiter(map(hash, each), np.int64, len(columns[0]))


def _bytes_of_rows(column: Column) -> Any:
    if column.dtype == object:
        return map(_bytes_of_object, column)
    if column.dtype.kind == "U":
        column = np.char.encode(column)
    rows = column.reshape(len(column), -1)
    if column.dtype.kind == "f":
        return (row.astype(np.float32, copy=False).tobytes().rstrip(b"\0") for row in rows)
    return (row.tobytes().rstrip(b"\0") for row in rows)


def _bytes_of_object(value: Any) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, str):
        return value.encode(errors="replace")
    if hasattr(value, "tobytes") and getattr(value, "dtype", None) != np.dtype(object):
        return bytes(value.tobytes())
    return repr(value.tolist() if isinstance(value, np.ndarray) else value).encode(errors="replace")


def labels_of(target: Any, rows: int) -> Column | None:
    """One value for each row, if the target may name a class."""
    columns = columns_of(target)
    if len(columns) != 1 or count_rows(columns) != rows or columns[0].ndim > 2:
        return None
    column = columns[0].reshape(rows, -1)
    if column.shape[1] == 1:
        return column[:, 0].copy()
    try:
        return hot_columns(column) if column.shape[1] else None
    except BadLabel:
        return None


def excerpts(columns: Sequence[Column]) -> Floats | None:
    """A few evenly spaced values of each row: enough to see whether two rows are alike."""
    numeric = [column for column in columns if column.dtype.kind in "biuf" and column.size]
    if not numeric:
        return None
    rows = numeric[0].reshape(len(numeric[0]), -1)
    return rows[:, np.arange(_EXCERPT) * rows.shape[1] // _EXCERPT].astype(np.float32)
