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
from textmargin.inputs.limits import MAX_EXPANSION, check_expansion, check_nesting

BLOCK_SIZE = 2**18
COMPRESSED_SUFFIXES = (".gz", ".gzip", ".bz2", ".xz")

# Each is under a pattern for the first bytes of its format.
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_DAMAGE_ERRORS = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
)


@contextlib.contextmanager
def naming_damage(name: str, *also: type[Exception]) -> Iterator[None]:
    """Turn whatever the system or a decompressor raises into an error that names the file."""
    damage: tuple[type[Exception], ...] = (*_DAMAGE_ERRORS, *also)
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

    def __init__(self, start: bytes, rest: IO[bytes]) -> None:
        self.delivered = 0
        self._waiting = memoryview(start)
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        waiting = self._waiting or memoryview(self._fetch(len(buffer)))
        size = min(len(buffer), len(waiting))
        buffer[:size] = waiting[:size]
        self._waiting = waiting[size:]
        self.delivered += size
        return size

    def _fetch(self, size: int) -> bytes | bytearray:
        return self._rest.read(size)


class _Unpacked(Replayed):
    """Holds back output that grows too fast, so that a bomb is refused before it is parsed."""

    def __init__(self, stream: IO[bytes], packed: Callable[[], int], name: str) -> None:
        super().__init__(b"", stream)
        self._packed = packed
        self._name = name

    def _fetch(self, size: int) -> bytes | bytearray:
        held = bytearray()
        packed_before = self._packed()
        while block := self._rest.read(BLOCK_SIZE):
            held += block
            packed = self._packed() - packed_before
            check_expansion(len(held), packed, self._name)
            check_expansion(self.delivered + len(held), self._packed(), self._name)
            if len(held) <= MAX_EXPANSION * packed:
                break
        return held


def is_compressed(start: bytes) -> bool:
    return _decompressor(start) is not None


def decompressed(stream: IO[bytes], name: str, packed_size: int | None = None) -> IO[bytes]:
    """The content under any layers of compression, which are known by their first bytes.

    `packed_size` is that of the archive, if the stream comes out of one.
    """
    start = stream.read(10)
    outermost = Replayed(start, stream)
    layer: io.BufferedReader = io.BufferedReader(outermost)

    def packed() -> int:
        return min(outermost.delivered, packed_size or outermost.delivered)

    depth = 0
    while opener := _decompressor(start):
        depth += 1
        check_nesting(depth, name)
        layer = io.BufferedReader(_Unpacked(opener(layer), packed, name))
        start = layer.peek(10)[:10]
    return layer


def _decompressor(start: bytes) -> Callable[[Any], Any] | None:
    return next((f for magic, f in _DECOMPRESSORS.items() if re.match(magic, start)), None)
