"""From paths, folders and globs to files, in TensorFlow's order."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

from pipeline_viz.support.errors import InputError

_SHARD_OR_GZIP = re.compile(r"(-\d+(-of-\d+)?|\.gz)+$")


def matches(pattern: str, folder: Path) -> list[Path]:
    """As ``tf.io.matching_files``: hidden files match, ``**`` is ``*``, and the order is that of bytes."""
    if re.match(r"\w{2,}://", pattern):
        raise InputError("only local files can be read; copy or mount the data first", pattern)
    pattern = os.path.expanduser(pattern.replace("\0", "\\0"))  # noqa: PTH111 (Path's raises on ~nobody)
    plain = folder / pattern
    if os.path.exists(plain):  # noqa: PTH110 (Path's raises on a name that is too long)
        return [plain]
    if not glob.has_magic(pattern):
        raise InputError("there is no such file or folder", plain)
    found = glob.glob(pattern.replace("[^", "[!"), root_dir=folder, include_hidden=True)  # noqa: PTH207
    if not found:
        raise InputError("the glob matches no file", plain)
    return [folder / name for name in sorted(found, key=os.fsencode)]


def files_in(paths: Sequence[Path], suffixes: tuple[str, ...]) -> list[Path]:
    """Put in each folder's place the files in it that end in one of `suffixes`."""
    files = []
    for path in paths:
        if path.is_file():
            files.append(path)
        elif path.is_dir():
            found = [file for file in path.iterdir() if _has_suffix(file, suffixes) and file.is_file()]
            if not found:
                raise InputError(f"the folder has no {suffixes[0]} file; give a file or a glob", path)
            files.extend(sorted(found, key=os.fsencode))
        else:
            raise InputError("this is not a regular file" if path.exists() else "there is no such file", path)
    return files


def _has_suffix(file: Path, suffixes: tuple[str, ...]) -> bool:
    name = file.name.lower()
    if name.startswith("."):
        return False
    is_shard = ".tfrecord" in suffixes and re.search(r"-\d+-of-\d+$", name) is not None
    return is_shard or _SHARD_OR_GZIP.sub("", name).endswith(suffixes)
