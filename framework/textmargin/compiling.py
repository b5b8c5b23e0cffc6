"""Compiling hot loops with numba. Import this only inside functions: numba is slow to load."""

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

# These let loops vectorise. The rest of fast-math would assume that infinity never occurs.
_FAST_MATH = {"contract", "reassoc", "nsz", "arcp"}


def compiled(function: Callable[..., Any]) -> Any:
    """A function of plain arrays that releases the GIL, cached on disk where that is possible."""
    options: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    options["no_cfunc_wrapper"] = True  # unused, and slow to compile
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(**options)(function)


class _CompileNotice(event.Listener):
    told = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.told and module.startswith("textmargin"):
            self.told = True
            logging.getLogger("textmargin").info(
                "Compiling for this processor. It takes a few seconds, and later runs reuse it."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
