"""TFRecord's framing: a length, its checksum, the payload, its checksum."""

import gzip
import struct
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, overload

from pipeline_viz.sources.example import Payload
from pipeline_viz.support.errors import InputError

_HEAD = struct.Struct("<QI")
_READ_WHOLE_BYTES = 1 << 14  # seeking within a smaller record saves no disk read
_MAX_RECORD_BYTES = 1 << 31  # protobuf's own limit
_TRUNCATED = "the file is truncated"


class _OnDisk:
    """A large payload, of which only the bytes asked for are read."""

    def __init__(self, file: IO[bytes], length: int) -> None:
        self._file, self._start, self._length = file, file.tell(), length

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int, /) -> int: ...
    @overload
    def __getitem__(self, index: slice, /) -> bytes: ...
    def __getitem__(self, index: int | slice, /) -> int | bytes:
        if isinstance(index, int):
            return self[index : index + 1][0]
        self._file.seek(self._start + index.start)
        return self._file.read(index.stop - index.start)


def payloads(path: Path, advance: Callable[[float], None]) -> Iterator[Payload]:
    """The records of a plain or gzip file. Those that are read whole have their checksums verified."""
    from google_crc32c import value as crc32c

    def checksum(data: bytes) -> int:
        crc: int = crc32c(data)
        return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF

    def is_head(head: bytes) -> bool:
        return len(head) == _HEAD.size and _HEAD.unpack(head)[1] == checksum(head[:8])

    def fault(cause: str) -> InputError:
        return InputError(f"record {number}: {cause}", path)

    size, number, reported = path.stat().st_size, 0, 0
    with path.open("rb") as raw:
        head = raw.read(_HEAD.size)
        raw.seek(0)
        # A plain file begins with gzip's magic number too, if its first record is 35,615 bytes long.
        compressed = head.startswith(b"\x1f\x8b") and not is_head(head)
        file = gzip.GzipFile(fileobj=raw) if compressed else raw
        try:
            while head := file.read(_HEAD.size):
                if len(head) < _HEAD.size:
                    raise fault(_TRUNCATED)
                length = _HEAD.unpack(head)[0]
                if not is_head(head) or length > _MAX_RECORD_BYTES:
                    doubt = "" if number else ", or it is not a plain or gzip TFRecord file"
                    raise fault(f"the length fails its checksum: the file is corrupt{doubt}")
                if compressed or length <= _READ_WHOLE_BYTES:
                    data, tail = file.read(length), file.read(4)
                    if len(tail) < 4:
                        raise fault(_TRUNCATED)
                    if checksum(data) != int.from_bytes(tail, "little"):
                        raise fault("the data fails its checksum: the file is corrupt")
                    yield data
                else:
                    end = raw.tell() + length + 4
                    if end > size:
                        raise fault(_TRUNCATED)
                    yield _OnDisk(raw, length)
                    raw.seek(end)
                number += 1
                if number % 256 == 0:
                    advance(raw.tell() - reported)
                    reported = raw.tell()
        except EOFError:
            raise fault(_TRUNCATED) from None
        except (zlib.error, gzip.BadGzipFile) as error:
            raise fault(f"the gzip data is corrupt: {error}") from None
    advance(size - reported)
