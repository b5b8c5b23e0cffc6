"""The files in a folder, a zip or a tar, read in place."""

import contextlib
import errno
import io
import os
import re
import sys
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from textmargin.errors import DataError
from textmargin.inputs.limits import check_expansion
from textmargin.inputs.streams import naming_damage

_CLUTTER = {"__MACOSX", "Thumbs.db", "desktop.ini", "_SUCCESS"}
_MAILDIR = ("cur", "new")  # a mailbox is a hidden folder that has these
# The bit by which a zip says that an entry's name is in UTF-8.
_UTF8_FLAG = 0x800
_DIGITS = re.compile(r"([0-9]+)")


class Member(NamedTuple):
    """One file. It can be opened until the next one is asked for."""

    path: str
    open: Callable[[], Any]


def path_order(path: str) -> list[str]:
    """A key that sorts 2.txt before 10.txt, as file managers do."""
    pieces = _DIGITS.split(path.replace(os.sep, "/"))
    pieces[1::2] = [number.zfill(20) for number in pieces[1::2]]
    return [*"".join(pieces).split("/"), path]


def _is_clutter(part: str) -> bool:
    return part in _CLUTTER or (part.startswith((".", "~$")) and part != "..")


def _visible_path(name: str) -> str | None:
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
    mailbox = parts[-3] if len(parts) > 2 and parts[-2] in _MAILDIR else None
    return None if any(_is_clutter(x) and x != mailbox for x in parts) else "/".join(parts)


def _is_shown(entry: os.DirEntry[str]) -> bool:
    return not _is_clutter(entry.name) or any(os.path.isdir(Path(entry, x)) for x in _MAILDIR)


def folder_members(root: Path, above: tuple[Path, ...] = (), prefix: str = "") -> Iterator[Member]:
    if root.resolve() in above:
        raise DataError(f"{root} is a link to a folder that holds it")
    with naming_damage(str(root)), os.scandir(root) as listing:
        entries = sorted(filter(_is_shown, listing), key=lambda entry: path_order(entry.name))
    for entry in entries:
        name = entry.name
        if entry.is_file(follow_symlinks=False):  # the listing says so, with no call to stat
            yield Member(prefix + name, partial(_open_file, entry.path))
        elif (path := root / name).is_dir():
            yield from folder_members(path, (*above, root.resolve()), f"{prefix}{name}/")
        elif path.is_file():
            yield Member(prefix + name, partial(_open_file, path))
        else:
            raise DataError(
                f"{path} is a broken link or a special file", cure="move it out of the folder"
            )


class _UnreadableFile(io.BytesIO):
    """Fails only when it is read, so that a reader can go on to the next file."""

    def read(self, _: int | None = None, /) -> bytes:
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


def _open_file(path: Path | str) -> IO[bytes]:
    try:
        return open(path, "rb", io.DEFAULT_BUFFER_SIZE)
    except PermissionError:
        return _UnreadableFile()


def zip_members(file: IO[bytes], name: str, packed_size: int) -> Iterator[Member]:
    with naming_damage(name, ValueError, NotImplementedError), zipfile.ZipFile(file) as archive:
        # zipfile gives no more than the declared sizes, so checking them is enough.
        check_expansion(sum(entry.file_size for entry in archive.infolist()), packed_size, name)

        def open_entry(entry: zipfile.ZipInfo) -> IO[bytes]:
            if entry.flag_bits & 1:
                raise DataError(f"{name} is protected by a password", cure="unpack it first")
            with naming_damage(name, ValueError, NotImplementedError):
                return archive.open(entry)

        for entry in sorted(archive.infolist(), key=lambda entry: path_order(_zip_name(entry))):
            written = _zip_name(entry)
            if written.endswith(("/", "\\")):
                continue
            path = _visible_path(written)
            if path:
                yield Member(path, partial(open_entry, entry))


def _zip_name(entry: zipfile.ZipInfo) -> str:
    """macOS and Info-ZIP write UTF-8 without setting its flag, which zipfile takes for cp437."""
    if not entry.flag_bits & _UTF8_FLAG:
        with contextlib.suppress(UnicodeError):
            return entry.filename.encode("cp437").decode("utf-8")
    return entry.filename


class _LastBlockReader:
    """Remembers the last block that was read from a stream."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.last_block = b""

    def read(self, size: int) -> bytes:
        self.last_block = self._stream.read(size)
        return self.last_block


def tar_members(stream: IO[bytes], name: str, packed_size: int) -> Iterator[Member]:
    watched = _LastBlockReader(stream)
    # Reading a block at a time shows which block tarfile stopped at.
    settings: dict[str, Any] = {"fileobj": watched, "mode": "r|", "bufsize": tarfile.BLOCKSIZE}
    if sys.version_info >= (3, 13):
        settings["stream"] = True  # keeps no list of the files
    with naming_damage(name, ValueError, RecursionError), tarfile.open(**settings) as archive:
        unpacked = 0
        while entry := archive.next():
            if sys.version_info < (3, 13):
                archive.members.clear()  # type: ignore[attr-defined]
            unpacked += entry.size
            check_expansion(unpacked, packed_size, name)
            path = _visible_path(entry.name)
            if entry.isdir() or not path:
                continue
            if not entry.isfile():
                raise DataError(
                    f"{name}: {path} is a link or a special file", cure="unpack the archive"
                )
            yield Member(path, partial(archive.extractfile, entry))
        # tarfile takes a bad or missing header for the end, but the true end is a block of zeros.
        if watched.last_block != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("the tar archive has no end mark")
        while rest := stream.read(2**16):  # a compressed stream has its checksum at the end
            if b"ustar" in rest:
                raise tarfile.ReadError("the tar archive has files after its end mark")
