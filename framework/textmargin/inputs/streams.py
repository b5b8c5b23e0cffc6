"""Byte streams that decompress as they are read."""

import bz2
import contextlib
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from textmargin.errors import DataError
from textmargin.inputs.limits import check_expansion, check_nesting

BLOCK_SIZE = 2**18
COMPRESSED_SUFFIXES = (".gz", ".gzip", ".bz2", ".xz")

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)


@contextlib.contextmanager
def naming_damage(name: str, *also: type[Exception]) -> Iterator[None]:
    """Turn whatever the system or a decompressor raises into an error that names the file."""
    damage: tuple[type[Exception], ...] = (*_DAMAGE, *also)
    try:
        yield
    except DataError:
        raise
    except damage as error:
        if reason := getattr(error, "strerror", None):
            raise DataError(f"cannot read {name}: {reason}") from error
        raise DataError(f"{name} is damaged or cut short ({error})") from error


class Replayed(io.RawIOBase):
    """Bytes that were already taken from a stream, then the rest of it."""

    def __init__(
        self, start: bytes, rest: IO[bytes], check: Callable[[int], None] = lambda size: None
    ) -> None:
        self.delivered = 0
        self._start, self._rest, self._check = memoryview(start), rest, check

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data: bytes | memoryview = self._start[: len(buffer)]
        self._start = self._start[len(buffer) :]
        data = data or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        self.delivered += len(data)
        self._check(self.delivered)
        return len(data)


def is_compressed(start: bytes) -> bool:
    return any(re.match(magic, start) for magic in _DECOMPRESSORS)


def decompressed(stream: IO[bytes], name: str, packed_size: int | None = None) -> IO[bytes]:
    """The content under any layers of compression, which are known by their first bytes.

    `packed_size` is that of the archive, if the stream comes out of one.
    """
    start = stream.read(10)
    outermost = layer = Replayed(start, stream)

    def check(size: int) -> None:
        check_expansion(size, min(outermost.delivered, packed_size or outermost.delivered), name)

    depth = 0
    while opener := next(
        (f for magic, f in _DECOMPRESSORS.items() if re.match(magic, start)), None
    ):
        depth += 1
        check_nesting(depth, name)
        stream = opener(io.BufferedReader(layer))
        start = stream.read(10)
        layer = Replayed(start, stream, check)
    return io.BufferedReader(layer)
