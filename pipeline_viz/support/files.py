"""Text files as people save them: read, and written back in the same encoding."""

from pathlib import Path

from pipeline_viz.support.atomic import write_atomically
from pipeline_viz.support.encoding import codec_of, misfit
from pipeline_viz.support.errors import InputError


def read_text(path: Path, limit: int, codec: str | None = None) -> tuple[str, str]:
    """At most `limit` bytes of text, and their codec, unless it is given. Line ends stay as they are."""
    data = _read_bytes(path, limit + 1)
    if len(data) > limit:
        raise InputError(f"the file is larger than the limit of {limit:,} bytes", path)
    codec = codec or codec_of(data)
    try:
        return data.decode(codec), codec
    except UnicodeDecodeError as error:
        raise misfit(error, codec, path) from None


def replace_text(path: Path, old: str, new: str, codec: str) -> None:
    """Write `new` as the file was saved, if it still holds the `old` text that `read_text` gave."""
    # Python's utf-16 and utf-32 read either byte order after a mark, but write only the machine's own.
    orders = ("le", "be") if codec in ("utf-16", "utf-32") else ()
    saved = _read_bytes(path)
    for mark, exact in [("\ufeff", f"{codec}-{order}") for order in orders] or [("", codec)]:
        if saved == (mark + old).encode(exact):
            write_atomically(path, _encoded(mark + new, exact, path))
            return
    raise InputError("the file changed while it was being checked, so it was left alone", path)


def _read_bytes(path: Path, most: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror or error}", path) from None


def _encoded(text: str, codec: str, path: Path) -> bytes:
    try:
        return text.encode(codec)
    except UnicodeEncodeError as error:
        raise InputError(f"{codec} has no {text[error.start]!r}; save the file as UTF-8", path) from None
