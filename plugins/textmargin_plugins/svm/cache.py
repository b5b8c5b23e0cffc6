"""Rows of the kernel matrix within a byte budget.

Kernel values do not depend on labels, so one cache serves every category and fold. Dot products
do not depend on the kernel, so if there is room they are kept for the next candidate.
"""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from textmargin.protocols import Context
from textmargin_plugins.svm.kernel_sources import Documents, RowSource, source_of
from textmargin_plugins.svm.lanes import LANES, aligned_empty
from textmargin_plugins.svm.mirror import mirror

# Kernel rows are computed this many at a time.
BATCH = 32
_MIN_SLOTS = 4
# Mirroring waits on memory, so it takes many rows at once.
_ROWS_PER_BAND = 4 * BATCH


class KernelCache:
    """The kernel rows of some training vectors or texts, which all categories and folds share."""

    def __init__(self, documents: Documents, context: Context) -> None:
        self._source = source_of(documents)
        self.size = len(documents) if isinstance(documents, list) else documents.shape[0]
        width = -(-self.size // LANES) * LANES  # each row starts a cache line
        # Two batches are set aside for the threads' scratch space. That does not grow with the
        # number of threads, because the number of slots can change the model.
        self._affordable = context.memory // (4 * width) - 2 * BATCH
        slots = min(max(self._affordable, _MIN_SLOTS), self.size)
        # Pages that are never written take no memory, so a sparse solution stays small.
        self.storage = aligned_empty(slots, width)
        self._current: KernelRows | None = None
        self._lock = threading.Lock()
        self._turn = threading.Lock()

    def rows_of(self, kernel: Any, keep_dots: bool) -> "KernelRows":
        """The rows for a kernel. Asking for another kernel ends the use of the last."""
        with self._lock:
            if keep_dots and self._affordable >= 2 * self.size:
                self._source.keep_dots()
            if self._current is None or self._current.kernel != kernel:
                self._current = KernelRows(kernel, self.storage, self.size, self._source)
            return self._current

    @contextlib.contextmanager
    def emptied(self) -> Iterator[None]:
        """Forget the rows, so that the caller may write in `storage`. Callers take turns."""
        with self._turn:
            self._current = None
            yield


class KernelRows:
    """One kernel's rows, each in a slot of `storage`. The least recently used are evicted."""

    def __init__(self, kernel: Any, storage: np.ndarray, size: int, source: RowSource) -> None:
        self.kernel = kernel
        self.storage = storage
        self._source = source
        self.capacity = len(storage)
        self.size = size
        self._slot_of = np.full(self.size, -1, np.int64)
        self._row_in = np.full(self.capacity, -1, np.int64)
        self._ready = np.zeros(self.capacity, bool)
        self._pins = np.zeros(self.capacity, np.int32)
        self._last_used = np.zeros(self.capacity, np.int64)
        self._clock = 0
        self._reserved = 0
        self._filled = 0
        self._to_fill = (
            list(range(0, self.size, _ROWS_PER_BAND)) if self.capacity == self.size else []
        )
        self.is_whole = False
        self._failure: BaseException | None = None
        self._changed = threading.Condition()

    def fill(self, context: Context) -> None:
        """Compute every row if all fit. Each thread that calls this takes a share of the work.

        The matrix is symmetric, so only the half below the diagonal is computed.
        """
        if self.is_whole or self.capacity < self.size:
            return
        while (start := self._next_to_fill()) is not None:
            end = min(start + _ROWS_PER_BAND, self.size)
            try:
                for first in range(start, end, BATCH):
                    context.check()
                    last = min(first + BATCH, end)
                    rows = np.arange(first, last)
                    out = self.storage[first:last, :last]
                    self._source.compute(self.kernel, rows, out, fixed_batch=True)
                mirror(self.storage, start, end)
            except BaseException as error:
                self._failure = error
                raise
            finally:
                with self._changed:
                    self._filled += end - start
                    self.is_whole = self._filled == self.size and not self._failure
                    self._changed.notify_all()

    def _next_to_fill(self) -> int | None:
        """Where a band starts; None once the other threads have finished theirs too."""
        with self._changed:
            self._changed.wait_for(lambda: self._failure or self._to_fill or self.is_whole)
            if self._failure:
                raise self._failure
            return self._to_fill.pop() if self._to_fill else None

    @contextlib.contextmanager
    def slots(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """The slots of up to `capacity` distinct rows, which stay there during the block."""
        if self.is_whole:
            yield rows
            return
        with self._changed:
            # Threads wait their turn rather than overrun the budget.
            while self.capacity < self.size and self._reserved + len(rows) > self.capacity:
                self._changed.wait()
            self._reserved += len(rows)
        slots = rows[:0]
        try:
            slots = self._load(rows)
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

    def _load(self, rows: np.ndarray) -> np.ndarray:
        """Pin each row in a slot, and compute the rows that no other thread has taken on."""
        with self._changed:
            if self._failure:
                raise self._failure
            slots = self._slot_of[rows]
            absent = slots < 0
            missing = rows[absent]
            self._pins[slots[~absent]] += 1
            if len(missing):
                fresh = self._free_slots(missing)
                slots[absent] = fresh
                self._slot_of[missing] = fresh
                self._row_in[fresh] = missing
                self._ready[fresh] = False
                self._pins[fresh] = 1
            self._clock += 1
            self._last_used[slots] = self._clock
        if not len(missing):
            return slots
        try:
            for start in range(0, len(missing), BATCH):
                self._compute(missing[start : start + BATCH], fresh[start : start + BATCH])
        except BaseException as error:
            self._failure = error  # other threads may be waiting for these rows
            raise
        finally:
            with self._changed:
                self._ready[fresh] = True
                whole = self.capacity == self.size and not self._failure
                self.is_whole = whole and bool(self._ready.all())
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

    def _compute(self, rows: np.ndarray, slots: np.ndarray) -> None:
        values = np.empty((len(rows), self.size), np.float32)
        self._source.compute(self.kernel, rows, values, fixed_batch=False)
        self.storage[slots, : self.size] = values
