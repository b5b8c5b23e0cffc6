"""What runs on a Dask worker."""

import contextvars
import functools
import io
import logging
import pickle
import threading
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from textmargin import TextmarginWarning
from textmargin.protocols import Context, Held
from textmargin_plugins.executors.sizes import size_of

Notes = list[tuple[type[Warning] | None, str]]
"""Each message that a task gave, after its class of warning, or None if it was logged."""

# The rest of a worker's limit is for documents and vectors; Dask pauses a worker at 80 %.
_CACHE_SHARE = 0.4
_notes: contextvars.ContextVar[Notes] = contextvars.ContextVar("notes")
_lock = threading.Lock()


@attrs.frozen
class RunOptions:
    run: str
    memory: int
    seed: int
    training: bool


@attrs.frozen(eq=False)
class Result:
    """What a task returned, with the warnings and notes that it gave."""

    value: Any
    notes: Notes

    def __sizeof__(self) -> int:
        # Dask moves and spills results by this, and would count our objects as a few bytes each.
        return size_of(self.value)


class Parcel:
    """A pickled object that each worker opens once. Its caches go when Dask drops the parcel."""

    def __init__(self, payload: bytes) -> None:
        self._payload = payload
        self._lock = threading.Lock()
        self._opened: list[Any] = []

    def open(self, needs: Mapping[str, Any]) -> Any:
        with self._lock:
            if not self._opened:
                self._opened.append(_Unpacker(self._payload, needs).load())
        return self._opened[0]

    def __sizeof__(self) -> int:
        return len(self._payload)

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self._payload,)


class _Unpacker(pickle.Unpickler):
    def __init__(self, payload: bytes, needs: Mapping[str, Any]) -> None:
        super().__init__(io.BytesIO(payload))
        self._needs = needs

    def persistent_load(self, token: str) -> Any:
        value = self._needs[token]
        return value.open(self._needs) if isinstance(value, Parcel) else Held(value.value)


def run_task(
    options: RunOptions, shared_token: str, task: bytes, tokens: Sequence[str], *values: Any
) -> Result:
    from distributed import get_worker

    limit = get_worker().memory_manager.memory_limit
    memory = min(options.memory, int(_CACHE_SHARE * limit)) if limit else options.memory
    with _lock:
        _collect_notes()
        stop = _stop_event(options.run)
    notes: Notes = []
    _notes.set(notes)
    needs = dict(zip(tokens, values, strict=True))
    function, shared = needs[shared_token].open(needs)
    context = Context(1, memory, options.seed, stop=stop, training=options.training)
    try:
        context.check()
        return Result(function(shared, _Unpacker(task, needs).load(), context), notes)
    except BaseException:
        if stop.is_set():  # nobody waits for the result, and Dask would log a failure
            return Result(None, [])
        raise


def report(result: Result) -> tuple[Notes, int]:
    """What the driver needs of a result that stays here: its notes and its bytes."""
    return result.notes, size_of(result.value)


def stop(run: str) -> None:
    with _lock:
        _stop_event(run).set()


@functools.lru_cache(maxsize=1024)
def _stop_event(run: str) -> threading.Event:
    """The event that tells a run's tasks to stop.

    It outlives the run, since a queued task can start before Dask learns to drop it.
    """
    return threading.Event()


class _NoteCollector(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _notes.get([]).append((None, record.getMessage()))


@functools.cache
def _collect_notes() -> None:
    """Send our notes and warnings back with each result, since users do not watch workers."""
    logger = logging.getLogger("textmargin")
    show = warnings.showwarning
    logger.setLevel(logging.INFO)
    logger.addHandler(_NoteCollector())

    def collect(message: Any, category: type[Warning], *rest: Any, **named: Any) -> None:
        if issubclass(category, TextmarginWarning) and _notes.get(None) is not None:
            _notes.get().append((category, str(message)))
        else:
            show(message, category, *rest, **named)

    warnings.showwarning = collect
    warnings.simplefilter("always", TextmarginWarning)
