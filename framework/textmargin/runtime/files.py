"""Writing files so that no input is replaced or given away, and a crash leaves no half file."""

import contextlib
import functools
import itertools
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Literal

from textmargin.data.access import Access
from textmargin.errors import TextmarginError
from textmargin.runtime.access import ON_DISK, Input, access_of, on_disk, status_of
from textmargin.runtime.access import PathLike as PathLike

# How every release has begun each kind of file.
_BEGINNINGS = {
    "model": rb"PK\x03\x04.{26}manifest\.json.*?\"format\": \"textmargin\"",
    "report": rb"<!doctype html>.*default-src 'none'; style-src 'unsafe-inline'; script-src",
}
_unfinished: set[Path] = set()
# For each output that `check_output` has passed and that is still to be written.
_inputs_of: dict[Path, Access] = {}


@contextlib.contextmanager
def atomic_write(path: PathLike, inputs: Iterable[Input] = ()) -> Iterator[IO[bytes]]:
    """A binary file that replaces `path` only if the block ends without an error.

    It is no more readable than the file that it replaces, or than its inputs: the paths, corpora
    and models that are named here, and any that were named for it to `check_output`.
    """
    target = Path(os.path.realpath(path))
    access = access_of([*inputs, _inputs_of.get(target)])
    with _naming(path):
        if _is_device(path):  # it must be written to, never replaced
            with open(path, "wb") as device:
                yield device
            return
        with _temporary_beside(target) as temporary:
            with open(temporary, "xb", opener=functools.partial(os.open, mode=0o600)) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _share(temporary, target, access)
            _replace(temporary, target)
    _inputs_of.pop(target, None)


def _share(finished: Path, target: Path, access: Access) -> None:
    """Give it the group and mode of the target, or of a new file, less what the inputs forbid."""
    with _temporary_beside(target) as probe:
        probe.touch(exist_ok=False)
        usual = status_of(target) or probe.stat()
    # The group may not be one of the user's, and a file system may have no modes.
    with contextlib.suppress(OSError):
        if finished.stat().st_gid != usual.st_gid:
            os.chown(finished, -1, usual.st_gid)
        finished.chmod(usual.st_mode & access.allowed_mode(target, usual.st_gid))


def discard_unfinished() -> None:
    """Remove the temporary files of all threads, before an exit that does not wait for them."""
    for path in list(_unfinished):
        with contextlib.suppress(OSError):
            path.unlink()


def check_output(
    path: PathLike | None,
    inputs: Iterable[Input] = (),
    kind: Literal["model", "report"] | None = None,
) -> None:
    """Refuse, before any work is done, an output that cannot be written or is also an input.

    An input is a path as the user gave it: a file, a folder, a glob, a path into an archive, or
    "-" for stdin. None as the output stands for stdout, which may be redirected to an input. With
    `kind`, an existing file must be empty or of that kind. `atomic_write` will then make the output
    no more readable than these inputs.
    """
    inputs = list(inputs)
    _refuse_inputs(path, [each for each in inputs if isinstance(each, str | os.PathLike)])
    if path is not None:
        _check_writable(path)
        if kind is not None:
            check_kind(path, kind)
        _inputs_of[Path(os.path.realpath(path))] = access_of(inputs)


def _refuse_inputs(path: PathLike | None, inputs: Sequence[PathLike]) -> None:
    existing = status_of(sys.stdout if path is None else path)
    for source in on_disk(inputs):
        found = status_of(source)
        if not (existing and found and stat.S_IFMT(existing.st_mode) in ON_DISK):
            continue
        if os.path.samestat(existing, found):
            raise TextmarginError(
                f"{path or 'stdout'} is also an input", cure="choose another output path"
            )
        if path and isinstance(source, Path) and source.resolve() in Path(path).resolve().parents:
            raise TextmarginError(
                f"{path} is in the input folder", cure="choose another output path"
            )


def check_kind(path: PathLike, kind: Literal["model", "report"]) -> None:
    """Refuse to replace a file of another kind, such as data named by a slip of the hand."""
    if not os.path.isfile(path):
        return
    with _naming(path), open(path, "rb") as file:
        start = file.read(1024)
    if start and not re.match(_BEGINNINGS[kind], start, re.DOTALL):
        raise TextmarginError(
            f"{path} is not a textmargin {kind}, so it is not replaced",
            cure="choose another output path, or delete it first",
        )


def check_model_output(path: PathLike, inputs: Sequence[PathLike | None]) -> None:
    """For a command that writes a model to a file, and prints to stdout."""
    if os.fspath(path) == "-":
        raise TextmarginError("a model cannot go to stdout", cure="give -o a file name")
    check_output(path, inputs, "model")
    check_output(None, inputs)


def _check_writable(path: PathLike) -> None:
    target = Path(os.path.realpath(path))
    if os.path.isdir(target) or os.fspath(path).endswith(("/", os.sep)):
        raise TextmarginError(f"cannot write {path}: it is a folder", cure="name a file")
    if _is_device(path):
        return
    if not os.path.isdir(target.parent):
        raise TextmarginError(f"cannot write {path}: the folder {Path(path).parent} does not exist")
    with _naming(path):
        with contextlib.suppress(FileNotFoundError):  # fails on a read-only file or a long name
            os.close(os.open(target, os.O_WRONLY))
        # Windows calls a name that is too long missing, so the probe's is just as long.
        with _temporary_beside(target, len(target.name)) as probe:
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
        may_be_open = sys.platform == "win32" and isinstance(error, PermissionError)
        raise TextmarginError(
            f"cannot write {path}: {error.strerror or error}",
            cure="close any program that has it open" if may_be_open else "",
        ) from error


@contextlib.contextmanager
def _temporary_beside(target: Path, least_length: int = 0) -> Iterator[Path]:
    name = f".{target.name[:50]}.{os.urandom(4).hex()}.part"
    temporary = target.with_name(name.rjust(least_length, "."))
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
