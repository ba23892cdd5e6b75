"""Figures as the bytes of a file, which carries what the figure was made from."""

import io
import json
import mmap
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from pipeline_viz.support.errors import InputError, unknown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf")

# Percent-encoded JSON needs no further escaping in any of the formats, so one search reads all three.
_OPEN, _CLOSE = "pipeline-viz:1:", ";"
_RECORD = re.compile(_OPEN.encode() + rb"(%7B[\w%.~,:-]*)" + _CLOSE.encode())
_SIGNATURES = (b"\x89PNG", b"%PDF", b"<?xml", b"<svg")


def encode(figure: "Figure", format: str, metadata: Mapping[str, str]) -> bytes:
    """The same figure and metadata always give the same bytes."""
    if format not in FORMATS:
        raise InputError(unknown("format", format, FORMATS))
    record = _OPEN + quote(json.dumps(dict(metadata), sort_keys=True), safe=",:") + _CLOSE
    fields = {
        "png": {"Software": "pipeline-viz", "Comment": record},
        "svg": {"Creator": "pipeline-viz", "Description": record, "Date": None},
        "pdf": {"Creator": "pipeline-viz", "Subject": record, "Producer": None, "CreationDate": None},
    }
    buffer = io.BytesIO()
    figure.savefig(buffer, format=format, metadata=fields[format])
    return buffer.getvalue()


def read_metadata(path: Path) -> dict[str, str]:
    try:
        with path.open("rb") as file:
            if not file.read(8).startswith(_SIGNATURES):
                raise InputError("this is not a PNG, SVG or PDF file", path)
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                found = _RECORD.search(data)
                record = found[1].decode() if found else None
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror or error}", path) from None
    if record is None:
        raise InputError("pipeline-viz did not write this figure, or its metadata was stripped", path)
    try:
        metadata: dict[str, str] = json.loads(unquote(record))
        if all(isinstance(value, str) for value in metadata.values()):
            return metadata
    except (ValueError, RecursionError):
        pass
    raise InputError("the figure's metadata is damaged", path)
