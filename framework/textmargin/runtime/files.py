"""Writing files so that a crash or a full disk never leaves half of one."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from textmargin.errors import TextmarginError

PathLike = str | os.PathLike[str]


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[IO[bytes]]:
    """A binary file that replaces `path` only if the block ends without an error."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            # A device or pipe must be written to, never replaced.
            with open(path, "wb") as device:
                yield device
            return
        target = Path(os.path.realpath(path))
        temporary = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.part")
        try:
            with open(temporary, "xb") as file:
                if target.exists():
                    temporary.chmod(target.stat().st_mode & 0o777)
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TextmarginError(f"cannot write {path}: {error.strerror or error}") from error


def check_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or is also an input."""
    target = Path(path)
    for source in inputs:
        if source is None or not (target.exists() and os.path.exists(source)):
            continue
        if target.samefile(source):
            raise TextmarginError(f"{path} is also an input; choose another output path")
        if Path(source).resolve() in target.resolve().parents:
            raise TextmarginError(f"{path} is in the input folder; choose another output path")
    if target.is_dir():
        raise TextmarginError(f"cannot write {path}: it is a folder; name a file")
    if not target.resolve().parent.is_dir():
        raise TextmarginError(f"cannot write {path}: the folder {target.parent} does not exist")
