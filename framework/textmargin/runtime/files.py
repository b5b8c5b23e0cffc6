"""Writing files so that no input is replaced, and a crash or a full disk leaves no half file."""

import contextlib
import glob
import itertools
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from textmargin.errors import TextmarginError

PathLike = str | os.PathLike[str]

_ON_DISK = (stat.S_IFREG, stat.S_IFDIR)
_unfinished: set[Path] = set()


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[IO[bytes]]:
    """A binary file that replaces `path` only if the block ends without an error."""
    with _naming(path):
        if _is_device(path):  # it must be written to, never replaced
            with open(path, "wb") as device:
                yield device
            return
        target = Path(os.path.realpath(path))
        with _temporary_beside(target) as temporary:
            with open(temporary, "xb") as file:
                if target.exists():
                    temporary.chmod(target.stat().st_mode & 0o777)
                yield file
                file.flush()
                os.fsync(file.fileno())
            _replace(temporary, target)


def discard_unfinished() -> None:
    """Remove the temporary files of all threads, before an exit that does not wait for them."""
    for path in list(_unfinished):
        with contextlib.suppress(OSError):
            path.unlink()


def check_output(path: PathLike | None, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or is also an input.

    An input is a path as the user gave it: a file, a folder, a glob, a path into an archive, or
    "-" for stdin. None as the output stands for stdout, which may be redirected to an input.
    """
    existing = _status(sys.stdout if path is None else path)
    for source in _on_disk(inputs):
        found = _status(source)
        if not (existing and found and stat.S_IFMT(existing.st_mode) in _ON_DISK):
            continue
        if os.path.samestat(existing, found):
            raise TextmarginError(
                f"{path or 'stdout'} is also an input; choose another output path"
            )
        if path and isinstance(source, Path) and source.resolve() in Path(path).resolve().parents:
            raise TextmarginError(f"{path} is in the input folder; choose another output path")
    if path is not None:
        _check_writable(path)


def check_model_output(path: PathLike, inputs: Sequence[PathLike | None]) -> None:
    """For a command that writes a model to a file, and prints to stdout."""
    if os.fspath(path) == "-":
        raise TextmarginError("a model cannot go to stdout; give -o a file name")
    check_output(path, inputs)
    check_output(None, inputs)


def _on_disk(inputs: Iterable[PathLike | None]) -> Iterator[Any]:
    """The files and folders that reading these would open, and stdin."""
    for name in (os.fspath(path) for path in inputs if path):
        if name == "-":
            yield sys.stdin
        elif os.path.exists(name):
            yield Path(name)
        else:
            yield from filter(os.path.isfile, Path(name).parents)  # the archive that it is in
            yield from map(Path, glob.iglob(name, recursive=True))


def _status(file: Any) -> os.stat_result | None:
    """Of a path or an open stream; None if it has no file."""
    try:
        return os.stat(file) if isinstance(file, str | os.PathLike) else os.fstat(file.fileno())
    except (AttributeError, OSError, ValueError):
        return None


def _check_writable(path: PathLike) -> None:
    target = Path(os.path.realpath(path))
    if os.path.isdir(target) or os.fspath(path).endswith(("/", os.sep)):
        raise TextmarginError(f"cannot write {path}: it is a folder; name a file")
    if _is_device(path):
        return
    if not os.path.isdir(target.parent):
        raise TextmarginError(f"cannot write {path}: the folder {Path(path).parent} does not exist")
    with _naming(path):
        with contextlib.suppress(FileNotFoundError):  # fails on a read-only file or a long name
            os.close(os.open(target, os.O_WRONLY))
        with _temporary_beside(target) as probe:
            probe.touch(exist_ok=False)


def _is_device(path: PathLike) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


@contextlib.contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TextmarginError(f"cannot write {path}: {error.strerror or error}") from error


@contextlib.contextmanager
def _temporary_beside(target: Path) -> Iterator[Path]:
    temporary = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.part")
    _unfinished.add(temporary)
    try:
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)
        _unfinished.discard(temporary)


def _replace(finished: Path, target: Path) -> None:
    try:
        os.replace(finished, target)
    except PermissionError as error:  # on Windows, the target is open in another program
        names = (target.with_stem(f"{target.stem}-{number}") for number in itertools.count(2))
        spare = next(name for name in names if not name.exists())
        os.rename(finished, spare)
        raise TextmarginError(
            f"cannot replace {target}, which may be open in another program; "
            f"the output is in {spare}"
        ) from error
