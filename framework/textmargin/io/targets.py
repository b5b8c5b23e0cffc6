"""Where output goes, and the format that its name asks for."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import IO

from textmargin.errors import ConfigError
from textmargin.runtime.files import PathLike, atomic_write

_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_SUFFIXES = {
    "jsonl": (".jsonl", ".ndjson"),
    "csv": (".csv",),
    "tsv": (".tsv",),
    "xlsx": (".xlsx",),
    "fasttext": (".txt", ".ft", ".fasttext"),
    "svmlight": (".svm", ".svmlight", ".libsvm", ".dat"),
}


def format_of(path: PathLike, allowed: Sequence[str], flag: str) -> str:
    """The format that a file's extension stands for."""
    name = Path(str(path).lower())
    suffix = Path(name.stem).suffix if name.suffix in _COMPRESSORS else name.suffix
    for format in allowed:
        if suffix in _SUFFIXES[format]:
            return format
    endings = ", ".join(_SUFFIXES[format][0] for format in allowed)
    raise ConfigError(
        f"cannot tell a format from the name {path}; end it in {endings}, or pass {flag}"
    )


def input_files(paths: Sequence[str]) -> list[Path]:
    """What output must not replace: each input, or the archive or redirected file it is in."""
    files = [Path("/dev/stdin" if path == "-" else path) for path in paths]
    return [next((above for above in file.parents if above.is_file()), file) for file in files]


@contextlib.contextmanager
def open_target(path: PathLike | None) -> Iterator[IO[bytes]]:
    """A file that appears only once whole, compressed if its name says so; stdout for None."""
    if path is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with atomic_write(path) as file:
        compressor = _COMPRESSORS.get(Path(path).suffix.lower())
        if compressor is None:
            yield file
        elif compressor == "gzip":
            # gzip would record the time and the temporary file's name.
            with import_module("gzip").GzipFile("", "wb", 6, file, mtime=0) as compressed:
                yield compressed
        else:
            with import_module(compressor).open(file, "wb") as compressed:
                yield compressed


def encoded(text: str) -> bytes:
    """UTF-8. Half a surrogate pair, which JSON input can hold, is written as its escape."""
    return text.encode("utf-8", "backslashreplace")
