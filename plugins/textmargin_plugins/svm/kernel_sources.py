"""Computing rows of the kernel matrix, from vectors or from texts."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from scipy import sparse

from textmargin.protocols import DotKernel, supports
from textmargin_plugins.svm.dots import DotIndex, Rows, kernel_values
from textmargin_plugins.svm.shared import text_values

Documents: TypeAlias = sparse.csr_array | list[str]


class RowSource(Protocol):
    def compute(self, kernel: Any, rows: np.ndarray, out: np.ndarray, fixed_batch: bool) -> None:
        """Put the rows' first values in `out`, as many as it is wide.

        Unless these rows are a `fixed_batch`, each one's values do not depend on the others.
        """

    def keep_dots(self) -> None:
        """Spend a second matrix on keeping dot products for the next kernel, if there are any."""


def source_of(documents: Documents, order: np.ndarray | None = None) -> RowSource:
    if isinstance(documents, list):
        return _Texts(documents if order is None else [documents[row] for row in order])
    return _Vectors(documents if order is None else documents[order])


class _Texts:
    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts

    def keep_dots(self) -> None:
        pass

    def compute(self, kernel: Any, rows: np.ndarray, out: np.ndarray, fixed_batch: bool) -> None:
        left = [self._texts[row] for row in rows]
        out[:] = text_values(kernel, left, self._texts[: out.shape[1]])


class _Vectors:
    def __init__(self, vectors: sparse.csr_array) -> None:
        self._rows = Rows(vectors)
        self._size = vectors.shape[0]
        self._index = DotIndex(self._rows)
        self._dots: np.ndarray | None = None
        self._dots_kept = np.zeros(self._size, np.int64)

    def keep_dots(self) -> None:
        if self._dots is None:
            self._dots = np.empty((self._size, self._size), np.float32)

    def compute(self, kernel: Any, rows: np.ndarray, out: np.ndarray, fixed_batch: bool) -> None:
        dots = None
        kept = self._dots
        width = out.shape[1]
        if supports(kernel, DotKernel):
            if kept is not None and (self._dots_kept[rows] == width).all():
                dots = kept[rows, :width]
            else:
                dots = self._index.dots(self._rows, rows, width, fixed_batch)
                if kept is not None:
                    kept[rows, :width] = dots
                    self._dots_kept[rows] = width
        for piece, values in kernel_values(kernel, dots, self._rows, rows, self._rows, width):
            out[piece] = values
