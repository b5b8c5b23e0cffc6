"""The files in a folder, a zip or a tar, read in place."""

import os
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


class Member(NamedTuple):
    """One file. It can be opened until the next one is asked for."""

    path: str
    open: Callable[[], Any]


def _is_clutter(part: str) -> bool:
    return part in _CLUTTER or (part.startswith((".", "~$")) and part != "..")


def _visible_path(name: str) -> str | None:
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
    return None if any(map(_is_clutter, parts)) else "/".join(parts)


def folder_members(root: Path, above: tuple[Path, ...] = (), prefix: str = "") -> Iterator[Member]:
    if root.resolve() in above:
        raise DataError(f"{root} is a link to a folder that holds it")
    with naming_damage(str(root)):
        names = sorted(name for name in os.listdir(root) if not _is_clutter(name))
    for name in names:
        path = root / name
        if path.is_dir():
            yield from folder_members(path, (*above, root.resolve()), f"{prefix}{name}/")
        elif path.is_file():
            yield Member(prefix + name, partial(open, path, "rb"))
        else:
            raise DataError(f"{path} is a broken link or a special file; move it out of the folder")


def zip_members(file: IO[bytes], name: str, packed_size: int) -> Iterator[Member]:
    with naming_damage(name, ValueError, NotImplementedError), zipfile.ZipFile(file) as archive:
        # zipfile gives no more than the declared sizes, so checking them is enough.
        check_expansion(sum(entry.file_size for entry in archive.infolist()), packed_size, name)

        def open_entry(entry: zipfile.ZipInfo) -> IO[bytes]:
            if entry.flag_bits & 1:
                raise DataError(f"{name} is protected by a password; unpack it first")
            with naming_damage(name, ValueError, NotImplementedError):
                return archive.open(entry)

        for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
            if not entry.filename.endswith(("/", "\\")) and (path := _visible_path(entry.filename)):
                yield Member(path, partial(open_entry, entry))


class _StrictHeader(tarfile.TarInfo):
    """tarfile takes a bad or missing header for the end of the archive, and so loses files."""

    @classmethod
    def frombuf(cls, buf: Any, encoding: str, errors: str) -> Any:
        if len(buf) < tarfile.BLOCKSIZE:
            raise tarfile.ReadError("the archive ends early")
        try:
            return super().frombuf(buf, encoding, errors)
        except tarfile.HeaderError as error:
            if any(buf):
                raise tarfile.ReadError(str(error)) from error
            raise


def tar_members(stream: IO[bytes], name: str, packed_size: int) -> Iterator[Member]:
    with (
        naming_damage(name, ValueError, RecursionError),
        tarfile.open(fileobj=stream, mode="r|", tarinfo=_StrictHeader) as archive,
    ):
        unpacked = 0
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # it would grow without end
            unpacked += entry.size
            check_expansion(unpacked, packed_size, name)
            if entry.isdir() or not (path := _visible_path(entry.name)):
                continue
            if not entry.isfile():
                raise DataError(f"{name}: {path} is a link or a special file; unpack the archive")
            yield Member(path, partial(archive.extractfile, entry))
        while stream.read(2**16):  # a compressed stream has its checksum at the end
            pass
