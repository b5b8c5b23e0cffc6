"""Who may read some inputs, and so who may read what is made of them."""

from __future__ import annotations

import glob
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from textmargin.data.access import Access, Lock, folder_key

PathLike = str | os.PathLike[str]

ON_DISK = (stat.S_IFREG, stat.S_IFDIR)
_GROUP = 0o070
_OTHERS = 0o007


class Derived(Protocol):
    """A value that was made from files, such as a `Corpus` or a `Model`."""

    @property
    def access(self) -> Access: ...


Input: TypeAlias = PathLike | Derived | Access | None
"""A path as the user gave it: a file, a folder, a glob, a path into an archive, or "-"."""


def access_of(inputs: Iterable[Input]) -> Access:
    """Those who may read all of these."""
    locks: set[Lock] = set()
    for each in inputs:
        if isinstance(each, str | os.PathLike):
            for found in on_disk([each]):
                locks.update(filter(None, map(_lock_of, _guards_of(found))))
        elif each is not None:
            locks |= (each if isinstance(each, Access) else each.access).locks
    return Access(frozenset(locks))


def on_disk(paths: Iterable[PathLike | None]) -> Iterator[Any]:
    """The files and folders that reading these would open, and stdin."""
    for name in (os.fspath(path) for path in paths if path):
        if name == "-":
            yield sys.stdin
        elif os.path.exists(name):
            yield Path(name)
        else:
            yield from filter(os.path.isfile, Path(name).parents)  # the archive that it is in
            yield from map(Path, glob.iglob(name, recursive=True))


def status_of(file: Any) -> os.stat_result | None:
    """Of a path or an open stream; None if it has no file."""
    try:
        return os.stat(file) if isinstance(file, str | os.PathLike) else os.fstat(file.fileno())
    except (AttributeError, OSError, ValueError):
        return None


def _guards_of(source: Any) -> Iterator[Any]:
    """All whose modes decide who can read it whole: itself, its folders and its contents."""
    if not isinstance(source, Path):
        yield source
        return
    real = Path(os.path.realpath(source))
    yield from (real, *real.parents)
    for folder, subfolders, files in os.walk(real):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        for name in (*subfolders, *files):
            if not name.startswith("."):
                yield os.path.join(folder, name)


def _lock_of(file: Any) -> Lock | None:
    status = status_of(file)
    if status is None or stat.S_IFMT(status.st_mode) not in ON_DISK:
        return None
    is_folder = stat.S_ISDIR(status.st_mode)
    needed = status.st_mode & (0o111 if is_folder else 0o444)
    if needed & _GROUP and needed & _OTHERS:
        return None
    return Lock(folder_key(file) if is_folder else None, status.st_gid if needed & _GROUP else None)
