"""A large text file as blocks of whole UTF-8 lines, however it was saved."""

import codecs
import gzip
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pipeline_viz.support.errors import InputError
from pipeline_viz.support.files import detect_encoding

BLOCK_BYTES = 1 << 22
_MAX_LINE_BYTES = 1 << 25
_NOT_TEXT = {b"PK\x03\x04": "a workbook or a zip archive", b"PAR1": "Parquet", b"\x93NUM": "a .npy file"}


@dataclass(frozen=True)
class Lines:
    """Every line ends in a line feed, but for the file's last, which then comes alone."""

    data: bytes
    first: int  # the number of the first line

    @property
    def unterminated(self) -> bool:
        return not self.data.endswith(b"\n")


def blocks(path: Path, advance: Callable[[float], None], *, quoted: bool = False) -> Iterator[Lines]:
    """With `quoted`, a block does not end between a pair of quotes."""
    pending, line = b"", 1
    for data in _decoded(path, advance):
        pending += data
        if b"\r" in pending:
            held = b"\r" if data.endswith(b"\r") else b""  # its line feed may be in the next block
            # Python's csv module writes two carriage returns on Windows, unless told otherwise.
            whole = pending.removesuffix(held).replace(b"\r\r\n", b"\n")
            pending = whole.replace(b"\r\n", b"\n").replace(b"\r", b"\n") + held
        if not data:  # a crash can leave zeros, and DOS an end-of-file mark
            pending = pending.rstrip(b"\0\x1a")
        end = _end_outside_quotes(pending) if quoted and data else pending.rfind(b"\n") + 1
        if end:
            yield _checked(pending[:end], line, path)
            line += pending.count(b"\n", 0, end)
            pending = pending[end:]
        if len(pending) > _MAX_LINE_BYTES:
            raise InputError(f"the line is longer than the limit of {_MAX_LINE_BYTES:,} bytes", path, line)
    if pending.strip():
        yield _checked(pending, line, path)


def _decoded(path: Path, advance: Callable[[float], None]) -> Iterator[bytes]:
    """The file's bytes, unpacked and never UTF-16 or UTF-32; at the end, one empty block."""
    with path.open("rb") as raw:
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        try:
            data = file.read(BLOCK_BYTES)
            if kind := _NOT_TEXT.get(data[:4]):
                raise InputError(f"this is {kind}, not text; save it as CSV", path)
            encoding = detect_encoding(data)
            decoder = codecs.getincrementaldecoder(encoding.codec)()
            data, reported = data[len(encoding.mark) :], 0
            while data:
                if text := data if encoding.codec == "utf-8" else decoder.decode(data).encode():
                    yield text
                advance(raw.tell() - reported)
                reported, data = raw.tell(), file.read(BLOCK_BYTES)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"the gzip data is truncated or corrupt: {error}", path) from None
        except UnicodeError:
            raise InputError(f"this is not {encoding.codec} text; save the file as UTF-8", path) from None
    yield b""


def _end_outside_quotes(data: bytes) -> int:
    last = end = data.rfind(b"\n") + 1
    quotes = data.count(b'"', 0, end) if b'"' in data else 0
    while quotes % 2 and end > 0 and last - end < 1 << 16:
        previous = data.rfind(b"\n", 0, end - 1) + 1
        quotes -= data.count(b'"', previous, end)
        end = previous
    return last if quotes % 2 or not end else end  # a stray quote, as in 5" disk, never closes


def _checked(data: bytes, first: int, path: Path) -> Lines:
    if (zero := data.find(b"\0")) >= 0:
        raise InputError("this is binary data, not text", path, first + data.count(b"\n", 0, zero))
    if not data.isascii():
        try:  # a character that the end of the file cuts in two is dropped
            text = codecs.getincrementaldecoder("utf-8")().decode(data)
        except UnicodeDecodeError:  # what older Windows programs save
            text = data.decode("cp1252", "replace")
        data = text.replace("\ufeff", "").encode()  # files joined with cat keep their marks
    return Lines(data, first)
