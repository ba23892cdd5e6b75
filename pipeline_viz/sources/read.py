"""The way in to real data: from a format's name and a path to its facts."""

from collections.abc import Sequence
from pathlib import Path

from pipeline_viz.sources import csv, directory, hdf5, npy, tfds, tfrecord
from pipeline_viz.sources.facts import Facts
from pipeline_viz.sources.labels import LabelChoice
from pipeline_viz.sources.paths import files_in, matches
from pipeline_viz.support.errors import InputError, unknown

# For each format, its reader and how the names of its files end.
_FORMATS = {
    "hdf5": (hdf5.read, (".h5", ".hdf5", ".hdf", ".he5")),
    "tfrecord": (tfrecord.read, (".tfrecord", ".tfrecords", ".tfrec", ".record")),
    "csv": (csv.read, (".csv", ".tsv")),
    "npy": (npy.read, (".npy",)),
    "directory": (directory.read, ()),
}


def read_facts(kind: str, path: str, labels: str | None, folder: Path) -> Facts:
    """Read the file, folder or glob `path`, which is relative to `folder`."""
    return read_files(kind, matches(path, folder), labels)


def read_files(kind: str, paths: Sequence[Path], labels: str | None) -> Facts:
    """Read `paths` in the order given. `labels` is None to choose them, or "false" to read none."""
    if kind not in _FORMATS:
        raise InputError(unknown("format", kind, _FORMATS))
    if not paths:
        raise InputError(f"there is no {kind} file to read")
    reader, suffixes = _FORMATS[kind]
    choice = LabelChoice.parse(labels)
    try:
        if kind == "tfrecord" and len(paths) == 1 and (info := tfds.find_info(paths[0])):
            facts = tfds.read(info, choice)
        else:
            facts = reader(files_in(paths, suffixes) if suffixes else paths, choice)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror or error}", error.filename or paths[0]) from None
    if not facts.size:
        others = f", nor do the {len(paths) - 1:,} other files" if len(paths) > 1 else ""
        raise InputError(f"it holds no samples{others}", paths[0])
    return facts
