"""Figures as files."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline_viz.render.image import FORMATS, GIF, encode, encode_animation
from pipeline_viz.render.picture import Picture
from pipeline_viz.support.atomic import write_atomically
from pipeline_viz.support.errors import InputError, unknown
from pipeline_viz.workflows.made_from import MadeFrom

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LONGEST_STEM = 150


def figure_path(folder: Path, parts: Sequence[str], suffix: str) -> Path:
    if suffix not in (*FORMATS, "html"):
        raise InputError(unknown("format", suffix, FORMATS))
    stem = re.sub(r'[\x00-\x1f/\\:*?"<>|]', "-", "_".join(parts))
    if len(raw := stem.encode(errors="replace")) > _LONGEST_STEM:
        stem = f"{raw[: _LONGEST_STEM - 9].decode(errors='ignore')}_{hashlib.sha256(raw).hexdigest()[:8]}"
    return folder / f"{stem}.{suffix}"


def save_figure(figure: "Figure", path: Path, made_from: MadeFrom, compact: bool = False) -> Path:
    write_atomically(path, encode(figure, path.suffix[1:], made_from.as_metadata(), compact))
    return path


def save_animation(picture: Picture, path: Path, made_from: MadeFrom) -> Path:
    if picture.frames is None:
        raise not_animated()
    write_atomically(path, encode_animation(picture.frames, made_from.as_metadata()))
    return path


def not_animated() -> InputError:
    return InputError(f"only the buffer of one recipe is animated; --format {GIF} goes with --kind buffer")
