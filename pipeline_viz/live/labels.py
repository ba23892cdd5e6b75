"""Where a dataset keeps its labels: in a tensor, in the names of folders, or in its records."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline_viz.live.columns import Column, as_array
from pipeline_viz.live.files import File, codes_read, read_records, set_sizes
from pipeline_viz.live.layout import Layout
from pipeline_viz.live.notes import Notes
from pipeline_viz.live.options import LiveOptions
from pipeline_viz.live.parts import SourcePart
from pipeline_viz.live.rows import are_paths
from pipeline_viz.sources.array_labels import Labels, labels_or_none, merge_labels, read_labels
from pipeline_viz.sources.class_names import BadLabel
from pipeline_viz.sources.labels import USUAL_NAMES, LabelChoice
from pipeline_viz.support.errors import InputError, unknown


def record_labels(part: SourcePart, choice: LabelChoice, notes: Notes) -> Labels | None:
    """The labels in a part's TFRecord files. Reading them counts the records too."""
    files = part.files
    if not choice.wanted or not files or not all(file.holds_records for file in files):
        return None
    try:
        facts = read_records(files, choice.name)
    except InputError as error:
        if choice.name is not None:
            raise
        notes.add(
            "No labels were read from the records.", f"Name their feature with labels=. ({error.cause})"
        )
        return None
    for note in facts.notes:
        notes.add(note)
    set_sizes(files, facts.file_starts)
    if facts.labels is None or facts.file_starts is None:
        return None
    return Labels(codes_read(files, facts), facts.class_names)


def source_labels(
    layout: Layout,
    streams_of: Mapping[SourcePart, list[str]],
    in_records: Mapping[SourcePart, Labels | None],
    options: LiveOptions,
    notes: Notes,
) -> Labels | None:
    """A label for each sample of the source, if all of them have one."""
    if options.labels is not None and not isinstance(options.labels, str | Mapping):
        return merge_labels(
            layout.size, [(np.arange(layout.size), _given(options.labels, layout.size, "the source"))]
        )
    placed = []
    if isinstance(options.labels, Mapping):
        for stream, values in options.labels.items():
            ids = layout.stream_ids(stream, streams_of)
            placed.append((ids, _given(values, len(ids), f"the source of {stream}")))
    elif options.label_choice.wanted:
        for part in streams_of:
            if found := in_records[part] or _in_tensors(part, options.label_choice.name, notes):
                placed.append((layout.ids(part), found))
    covered = np.zeros(layout.size, bool)
    for ids, labels in placed:
        covered[ids] |= len(ids) == len(labels.codes)
    if placed and not covered.all():
        notes.add("Only some of the samples have labels that could be read, so none are used.")
    return merge_labels(layout.size, placed) if covered.all() else None


def class_names(labels: Labels, given: Sequence[str] | None) -> tuple[str, ...]:
    """The caller's names are for the classes in their sorted order, or for the labels 0, 1, …."""
    if given is None:
        return labels.names
    if all(name.isdecimal() and int(name) < len(given) for name in labels.names):
        return tuple(given[int(name)] for name in labels.names)
    if len(given) != len(labels.names):
        raise InputError(f"class_names has {len(given):,} names, but there are {len(labels.names):,} classes")
    ordered = sorted(labels.names, key=lambda name: (int(name) if name.isdecimal() else 0, name))
    return tuple(given[ordered.index(name)] for name in labels.names)


def named_column(part: SourcePart, name: str, keyword: str) -> Column:
    """The tensor of that name, for each sample."""
    named = {key: (each, index) for each, index, key in _tensors(part) if key}
    if name not in named:
        raise InputError(f"{keyword} names an {unknown('tensor', name, named)}")
    return _for_each_sample(part, *named[name])


def _given(values: Any, size: int, what: str) -> Labels:
    try:
        labels = read_labels(values)
    except BadLabel as error:
        raise InputError(
            f"labels must hold a whole number, a text or a one-hot row for each sample: {error}"
        ) from None
    if len(labels.codes) != size:
        raise InputError(f"labels has {len(labels.codes):,} entries, but {what} has {size:,} samples")
    return labels


def _in_tensors(part: SourcePart, name: str | None, notes: Notes) -> Labels | None:
    if name is not None:
        return _given(named_column(part, name, "labels"), part.sample_count or 0, "the source")
    classes = part.node.arguments.get("loader_classes", ())
    for labels, where in _candidates(part, classes):
        # More classes than that are ids, or the targets of a regression.
        if labels and (classes or len(labels.names) <= max(1, len(labels.codes) // 2)):
            is_the_target = notes.watched and len(_tensors(part)) == 2  # in a script, a pair is (x, y)
            if not classes and not is_the_target:
                notes.add(f"The labels were taken from {where}.", "Give labels= if that is wrong.")
            return labels
    return None


def _candidates(part: SourcePart, classes: tuple[str, ...]) -> Iterator[tuple[Labels | None, str]]:
    """Each reading of the labels and where it was found, the likeliest first."""
    tensors = _tensors(part)
    usual = [
        (each, index, key) for name in USUAL_NAMES for each, index, key in tensors if key.lower() == name
    ]
    for each, index, key in [*usual, *(tensor for tensor in tensors[1:] if not tensor[2])]:
        if len(getattr(each.columns[index], "shape", ())) <= 2:
            column = _for_each_sample(part, each, index)
            where = (
                f"the tensor {key!r}"
                if key
                else f"tensor {tensors.index((each, index, key)) + 1} of each element"
            )
            yield None if column is None else labels_or_none(column, classes), where
    for index in range(1, len(part.files[0].columns) if part.files else 0):
        column = part.sample_column(index)
        yield None if column is None else labels_or_none(column), f"tensor {index + 1} of each sample"
    if are_paths(part.columns[0]) and not any(file.path for file in part.files or ()):
        paths = np.asarray(part.columns[0]).tolist()
        folders = np.array(list(map(_folder_name, paths)), object)
        if len(set(folders)) > 1 and len(tensors) == 1:
            yield labels_or_none(_repeated(folders, part.files)), "the folder that holds each file"


def _folder_name(path: bytes) -> bytes:
    """A million `Path`s would take seconds."""
    return path.replace(b"\\", b"/").rpartition(b"/")[0].rpartition(b"/")[2]


def _tensors(part: SourcePart) -> list[tuple[SourcePart, int, str]]:
    if any(file.path for file in part.files or ()):  # they only say what to read
        return []
    return [
        (each, index, name) for each in (part, *part.zipped) for index, name in enumerate(each.node.names)
    ]


def _for_each_sample(part: SourcePart, holder: SourcePart, index: int) -> Column:
    column = as_array(holder.columns[index])
    if column is None or part.files is None:
        return column
    if column.ndim > 1 and {file.length for file in part.files} == {column.shape[1]}:
        return column.reshape(-1, *column.shape[2:])  # it is cut up with the element
    return _repeated(column, part.files)


def _repeated(column: NDArray[Any], files: list[File] | None) -> NDArray[Any]:
    return column if files is None else np.repeat(column, [file.length for file in files], axis=0)
