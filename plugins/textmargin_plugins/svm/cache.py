"""Rows of the kernel matrix within a byte budget.

Kernel values do not depend on labels, so one cache serves every category and fold. Dot products
do not depend on the kernel, so if there is room they are kept for the next candidate.
"""

import contextlib
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from textmargin.protocols import Context, DotKernel, supports
from textmargin_plugins.svm.dots import DotIndex, Rows, kernel_values
from textmargin_plugins.svm.shared import text_values

BATCH = 32
_MIN_SLOTS = 4


class _Source(Protocol):
    """Computes rows of the kernel matrix."""

    def compute(
        self, kernel: Any, rows: np.ndarray, scratch: np.ndarray
    ) -> Iterable[tuple[slice, np.ndarray]]:
        """Their values, in pieces. `scratch` has room for a batch of rows."""


class _Texts:
    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts

    def compute(
        self, kernel: Any, rows: np.ndarray, scratch: np.ndarray
    ) -> Iterable[tuple[slice, np.ndarray]]:
        return [(slice(None), text_values(kernel, [self._texts[row] for row in rows], self._texts))]


class _Vectors:
    def __init__(self, vectors: sparse.csr_array) -> None:
        self._rows, self._size = Rows(vectors), vectors.shape[0]
        self._index = DotIndex(self._rows)
        self._dots: np.ndarray | None = None
        self._has_dots = np.zeros(self._size, bool)

    def keep_dots(self) -> None:
        if self._dots is None:
            self._dots = np.empty((self._size, self._size), np.float32)

    def compute(
        self, kernel: Any, rows: np.ndarray, scratch: np.ndarray
    ) -> Iterable[tuple[slice, np.ndarray]]:
        dots, kept = None, self._dots
        if supports(kernel, DotKernel):
            if kept is not None and self._has_dots[rows].all():
                dots = np.take(kept, rows, axis=0, out=scratch[: len(rows)], mode="clip")
            else:
                dots = self._index.dots(self._rows, rows, scratch)
                if kept is not None:
                    kept[rows], self._has_dots[rows] = dots, True
        return kernel_values(kernel, dots, self._rows, rows, self._rows)


class KernelCache:
    """Everything label-free about some training vectors, or texts."""

    def __init__(self, documents: sparse.csr_array | list[str], context: Context) -> None:
        if isinstance(documents, list):
            self._source: _Source = _Texts(documents)
        else:
            self._source = _Vectors(documents)
        self.size = len(documents) if isinstance(documents, list) else documents.shape[0]
        # Two batches are set aside for the threads' scratch space. That does not grow with the
        # number of threads, because the number of slots can change the model.
        self._affordable = context.memory // (4 * self.size) - 2 * BATCH
        slots = min(max(self._affordable, _MIN_SLOTS), self.size)
        # Pages that are never written take no memory, so a sparse solution stays small.
        self.storage = np.empty((slots, self.size), np.float32)
        self._current: KernelRows | None = None
        self._lock = threading.Lock()

    def rows_of(self, kernel: Any, keep_dots: bool) -> "KernelRows":
        """The rows for a kernel. Asking for another kernel ends the use of the last."""
        with self._lock:
            if keep_dots and self._affordable >= 2 * self.size and type(self._source) is _Vectors:
                self._source.keep_dots()
            if self._current is None or self._current.kernel != kernel:
                self._current = KernelRows(kernel, self.storage, self._source)
            return self._current


class KernelRows:
    """One kernel's rows, each in a slot of `storage`. The least recently used are evicted."""

    def __init__(self, kernel: Any, storage: np.ndarray, source: _Source) -> None:
        self.kernel, self.storage, self._source = kernel, storage, source
        self.capacity, self.size = storage.shape
        self._slot_of = np.full(self.size, -1, np.int64)
        self._row_in = np.full(self.capacity, -1, np.int64)
        self._ready = np.zeros(self.capacity, bool)
        self._pins = np.zeros(self.capacity, np.int32)
        self._last_used = np.zeros(self.capacity, np.int64)
        self._clock = self._reserved = self._next_to_fill = 0
        self._complete = False
        self._failure: BaseException | None = None
        self._changed = threading.Condition()

    def fill(self, context: Context) -> None:
        """Compute every row if all fit. Each thread that calls this takes a share of the work."""
        scratch = np.empty((BATCH, self.size), np.float32)
        while self.capacity == self.size:
            context.check()
            with self._changed:
                start, self._next_to_fill = self._next_to_fill, self._next_to_fill + BATCH
            if start >= self.size:
                return
            self._load(np.arange(start, min(start + BATCH, self.size)), scratch)

    @contextlib.contextmanager
    def slots(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """The slots of up to `capacity` distinct rows, which stay there during the block."""
        if self._complete:
            yield rows
            return
        with self._changed:
            # Threads wait their turn rather than overrun the budget.
            while self.capacity < self.size and self._reserved + len(rows) > self.capacity:
                self._changed.wait()
            self._reserved += len(rows)
        slots = rows[:0]
        try:
            slots = self._load(rows, None, pin=True)
            with self._changed:
                self._changed.wait_for(lambda: self._failure or self._ready[slots].all())
            if self._failure:
                raise self._failure
            yield slots
        finally:
            with self._changed:
                self._pins[slots] -= 1
                self._reserved -= len(rows)
                self._changed.notify_all()

    def _load(self, rows: np.ndarray, scratch: np.ndarray | None, pin: bool = False) -> np.ndarray:
        """Give each row a slot, and compute the rows that no other thread has taken on."""
        with self._changed:
            if self._failure:
                raise self._failure
            slots = self._slot_of[rows]
            absent = slots < 0
            missing = rows[absent]
            self._pins[slots[~absent]] += pin
            if len(missing):
                slots[absent] = fresh = self._free_slots(missing)
                self._slot_of[missing], self._row_in[fresh] = fresh, missing
                self._ready[fresh], self._pins[fresh] = False, pin
            self._clock += 1
            self._last_used[slots] = self._clock
        if not len(missing):
            return slots
        try:
            scratch = np.empty((BATCH, self.size), np.float32) if scratch is None else scratch
            for start in range(0, len(missing), BATCH):
                self._compute(missing[start : start + BATCH], fresh[start : start + BATCH], scratch)
        except BaseException as error:
            self._failure = error  # other threads may be waiting for these rows
            raise
        finally:
            with self._changed:
                self._ready[fresh] = True
                whole = self.capacity == self.size and not self._failure
                self._complete = whole and bool(self._ready.all())
                self._changed.notify_all()
        return slots

    def _free_slots(self, missing: np.ndarray) -> np.ndarray:
        if self.capacity == self.size:
            return missing
        age = np.where(self._pins > 0, np.iinfo(np.int64).max, self._last_used)
        slots = np.argpartition(age, len(missing) - 1)[: len(missing)]
        evicted = self._row_in[slots]
        self._slot_of[evicted[evicted >= 0]] = -1
        return slots

    def _compute(self, rows: np.ndarray, slots: np.ndarray, scratch: np.ndarray) -> None:
        for piece, values in self._source.compute(self.kernel, rows, scratch):
            self.storage[slots[piece]] = values
