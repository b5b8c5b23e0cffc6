"""Compiling hot loops with numba. Import this only inside functions: numba is slow to load."""

import contextlib
import functools
import hashlib
import logging
import pickle
import sys
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, event, serialize

__all__ = ["compiled"]

# These let loops vectorise. The rest of fast-math would assume that infinity never occurs.
_FAST_MATH = {"contract", "reassoc", "nsz", "arcp"}
_functions: weakref.WeakSet[Callable[..., Any]] = weakref.WeakSet()


def compiled(function: Callable[..., Any], *, exact: bool = False) -> Any:
    """A function of plain arrays that releases the GIL, cached on disk where that is possible.

    It is compiled again when a source file of its package changes, or the cache is damaged.
    With `exact`, arithmetic rounds as it is written, so a loop that sums floats cannot vectorise.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    options["fastmath"] = False if exact else _FAST_MATH
    options["no_cfunc_wrapper"] = True  # unused, and slow to compile
    dispatcher = numba.njit(**options)(function)
    _functions.add(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable
        # cache=True sets this to a plain FunctionCache; numba has no public way to give another.
        dispatcher._cache = _Cache(function)
    return dispatcher


class _Cache(caching.FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        files: Any = self._cache_file
        # numba looks only at the function's own file, but builds in what it uses from others.
        stamp = self._impl.locator.get_source_stamp(), _digest(*_sources(function))
        self._cache_file = _CheckedFiles(files, stamp)

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError as error:
            _note_once(
                f"Cannot save the compiled code ({error.strerror}), so later runs will compile "
                "it again. NUMBA_CACHE_DIR names another folder for it."
            )


def _sources(function: Callable[..., Any]) -> tuple[Path, str]:
    """The folder of a function's package, and the pattern of its source files."""
    # Bundled plugins never import each other, so each counts as a package of its own.
    depth = 2 if function.__module__.startswith("textmargin_plugins.") else 1
    package = sys.modules.get(".".join(function.__module__.split(".")[:depth]))
    if folders := list(getattr(package, "__path__", ())):
        return Path(folders[0]), "**/*.py"
    return Path(function.__code__.co_filename).parent, "*.py"


@functools.cache
def _digest(folder: Path, pattern: str) -> bytes:
    paths = [Path(__file__), *sorted(filter(Path.is_file, folder.glob(pattern)))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).digest()


class _CheckedFiles:
    """numba's cache files with a checksum, since LLVM aborts the process on damaged code.

    Each entry also repeats its key and source stamp. numba writes its index first, so after a
    failed write the index can point to an older entry.
    """

    def __init__(self, files: caching.IndexDataCacheFile, source_stamp: Any) -> None:
        self._files = files
        self._source_stamp = source_stamp

    def load(self, key: Any) -> Any:
        # Damage can surface as any exception. None makes numba compile.
        with contextlib.suppress(Exception):
            checksum, payload = self._files.load(("checked", key))
            if hashlib.sha256(payload).digest() == checksum:
                identity, data = pickle.loads(payload)
                if identity == (key, self._source_stamp):
                    return data
        return None

    def save(self, key: Any, data: Any) -> None:
        payload = serialize.dumps(((key, self._source_stamp), data))
        entry = hashlib.sha256(payload).digest(), payload
        try:
            self._files.save(("checked", key), entry)
        except Exception:  # saving reads the index first, so start again from an empty one
            self.flush()
            self._files.save(("checked", key), entry)

    def flush(self) -> None:
        self._files.flush()


class _CompileNotice(event.Listener):
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func in _functions:
            _note_once(
                "Compiling for this processor. It can take half a minute; later runs reuse it."
            )

    def on_end(self, ended: Any) -> None:
        pass


@functools.cache
def _note_once(message: str) -> None:
    logging.getLogger("textmargin").info(message)


event.register("numba:compile", _CompileNotice())
