"""Which samples belong together: those of one group, and windows that share time points."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pipeline_viz.live.files import codes_read, read_records
from pipeline_viz.live.labels import named_column
from pipeline_viz.live.layout import Layout
from pipeline_viz.live.options import LiveOptions
from pipeline_viz.live.parts import SourcePart
from pipeline_viz.live.rows import is_plain
from pipeline_viz.live.stored_order import looks_shuffled
from pipeline_viz.model.values import whole
from pipeline_viz.sources.class_names import Vocabulary
from pipeline_viz.support.arrays import Ints
from pipeline_viz.support.errors import InputError
from pipeline_viz.support.parts import even_counts


def window_times(layout: Layout) -> tuple[int | None, Ints | None]:
    """The length of the windows, and the first point of each unless sample i starts at point i."""
    parts = [part for part in layout.units if part.node.kind == "Windows" and part.files is None]
    if not parts:
        return None, None
    length = min(part.node.arguments["windows"].length for part in parts)
    starts = -length * np.arange(1, layout.size + 1)  # what is no window shares its time with nothing
    for part in parts:
        starts[layout.ids(part)] = layout.keys[part]
    times, places = np.unique(starts, return_inverse=True)
    starts = np.cumsum([0, *np.minimum(np.diff(times), length)])[places]  # without the gaps between series
    return length, None if np.array_equal(starts, np.arange(layout.size)) else starts


def sample_groups(
    layout: Layout, streams_of: Mapping[SourcePart, list[str]], options: LiveOptions
) -> Ints | None:
    """As the caller gives them, or else the elements that samples were cut from."""
    given = options.groups
    if given is None:
        return _groups_by_element(layout)
    if not isinstance(given, str | Mapping):
        return _groups_from(given, layout.size)
    if isinstance(given, str):
        placed = [(layout.ids(part), _group_column(part, given)) for part in streams_of]
    else:
        placed = [(layout.stream_ids(stream, streams_of), values) for stream, values in given.items()]
    names, groups = Vocabulary(), -np.arange(1, layout.size + 1)
    for ids, values in placed:
        groups[ids] = names.encode(_one_each(values, len(ids)))
    return np.asarray(np.unique(groups, return_inverse=True)[1])


def _group_column(part: SourcePart, name: str) -> Any:
    if not part.files or not all(file.holds_records for file in part.files):
        return named_column(part, name, "groups")
    facts = read_records(part.files, name)
    return np.array(facts.class_names, object)[codes_read(part.files, facts)]


def _groups_from(given: Any, size: int) -> Ints:
    """A number of equal runs, the count of each run, or a group for each sample."""
    values = np.asarray(given)
    if values.ndim == 0:
        try:
            number = whole(given, 1)
        except ValueError as error:
            raise InputError(f"groups {error}") from None
        if number > size:
            raise InputError(f"{number:,} groups are more than the {size:,} samples")
        values = np.array(even_counts(size, number))
    if values.ndim == 1 and values.dtype.kind in "iu" and values.sum() == size and values.min() > 0:
        return np.repeat(np.arange(len(values)), values)
    return Vocabulary().encode(_one_each(values, size))


def _one_each(values: Any, size: int) -> list[Any]:
    array = np.asarray(values)
    if array.shape not in ((size,), (size, 1)):
        raise InputError(
            f"groups needs one entry for each of {size:,} samples, or counts that add up to them"
        )
    return list(array.ravel().tolist())


def _groups_by_element(layout: Layout) -> Ints | None:
    cut = [part for part in layout.units if _is_cut_from_wholes(part)]
    if not cut:
        return None
    groups = np.arange(layout.size)
    for part in cut:
        ids, counts = layout.ids(part), [file.length for file in part.files or () if file.length]
        groups[ids] = np.repeat(ids[np.cumsum(counts) - counts], counts)
    return np.asarray(np.unique(groups, return_inverse=True)[1])


def _is_cut_from_wholes(part: SourcePart) -> bool:
    """Whether each element is one thing, such as a video, and not a shard or a batch of unrelated samples."""
    if not part.files or part.doubt or not 1 < len(part.files) < (part.sample_count or 0):
        return False
    if (
        any(file.reader.kind not in ("TensorSlice", "Unbatch") for file in part.files)
        or part.node.kind == "Range"
    ):
        return False
    columns = part.all_columns
    all_are_cut = all(
        tuple(getattr(column, "shape", ()))[1:2] == (part.files[0].length,) for column in columns
    )
    if len(columns) == 1 or not all_are_cut or not all(map(is_plain, columns)):
        return True
    return looks_shuffled([np.asarray(each).reshape(-1, *each.shape[2:]) for each in columns]) is False
