"""Keeping users' texts out of the log. Warnings and exceptions may quote them."""

import contextlib
import logging
import traceback
import warnings
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from textmargin import TextmarginWarning

_held: ContextVar[list[str] | None] = ContextVar("held", default=None)
_log = logging.getLogger("textmargin")


@contextlib.contextmanager
def holding_warnings() -> Iterator[None]:
    """Lets `collecting` work. It changes the whole process, so it is entered once."""

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        if (held := _held.get()) is None:
            _log.warning("warning: %s", message)
        elif issubclass(category, TextmarginWarning) and str(message) not in held:
            held.append(str(message))

    with warnings.catch_warnings():
        # Python would otherwise give each only once, and keep them all in memory to do so.
        warnings.simplefilter("always", TextmarginWarning)
        warnings.showwarning = show
        yield


@contextlib.contextmanager
def collecting() -> Iterator[list[str]]:
    """This thread's warnings go into the list, for the client, and not into the log."""
    held: list[str] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


def log_failure(error: Exception) -> None:
    """Where it happened and its type, without its message."""
    places = "".join(traceback.format_tb(error.__traceback__)).splitlines()
    for line in (f"error: a request failed with {type(error).__name__}, at:", *places):
        _log.error("%s", line)
