"""What a learner is given."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.kernels import Kernel
from textmargin.data.vectors import as_vectors
from textmargin.runtime.context import Context, Held, Stored

T = TypeVar("T")


@attrs.frozen(eq=False)
class Part:
    """Some consecutive documents of a problem."""

    vectors: Stored[sparse.csr_array]
    """Pass it in a task, which then runs where the vectors are, and `get` them there."""
    rows: slice
    """Its documents among the problem's."""
    entries: int
    """How many values its vectors store."""


def _measure(_: None, part: Stored[sparse.csr_array], __: Context) -> tuple[int, int]:
    return part.get().shape[0], part.get().nnz


class VectorStore:
    """Training vectors, perhaps still in parts on other machines, and what is derived from them."""

    reusable = True

    def __init__(self, parts: Sequence[Stored[Any]], width: int) -> None:
        """A part is a sparse matrix or, for a text kernel, a list of texts."""
        self.width = width
        self._parts = parts
        self._derived: dict[str, Any] = {}
        self._lock = threading.RLock()

    def derived(self, key: str, build: Callable[[], T]) -> T:
        with self._lock:
            if key not in self._derived:
                self._derived[key] = build()
            return self._derived[key]

    def matrix(self) -> sparse.csr_array:
        return self.derived("matrix", self._stack)

    def texts(self) -> list[str]:
        return self.derived("texts", lambda: [text for part in self._parts for text in part.get()])

    def parts(self, context: Context) -> list[Part]:
        stored = self._parts
        if all(isinstance(part, Held) for part in stored):
            return _measured(stored, attrs.evolve(context, pool=None))
        return self.derived("parts", lambda: _measured(stored, context))

    def _stack(self) -> sparse.csr_array:
        parts = [part.get() for part in self._parts]
        matrix = parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")
        if all(isinstance(part, Held) for part in self._parts):
            self._parts = [Held(matrix)]  # frees the parts
        return matrix

    def __reduce__(self) -> tuple[Any, ...]:
        return VectorStore, (self._parts, self.width)


def _measured(stored: Sequence[Stored[Any]], context: Context) -> list[Part]:
    parts = []
    start = 0
    for vectors, (size, entries) in zip(stored, context.map(_measure, None, stored), strict=True):
        parts.append(Part(vectors, slice(start, start + size), entries))
        start += size
    return parts


def as_store(vectors: Any) -> VectorStore:
    if isinstance(vectors, VectorStore):
        return vectors
    if isinstance(vectors, list) and vectors and isinstance(vectors[0], str):
        return VectorStore([Held(vectors)], 0)
    matrix = as_vectors(vectors)
    return VectorStore([Held(matrix)], matrix.shape[1])


def _as_targets(targets: Any) -> sparse.csc_array:
    matrix = sparse.csc_array(targets, dtype=bool)
    matrix.eliminate_zeros()
    matrix.sort_indices()
    return matrix


@attrs.frozen(eq=False)
class Problem:
    """What a learner learns from. Every category has a positive and a negative document."""

    _vectors: VectorStore = attrs.field(converter=as_store)
    targets: sparse.csc_array = attrs.field(converter=_as_targets)
    """Boolean, documents by categories."""
    kernels: tuple[Kernel, ...] = ()
    """The candidates, for a learner whose `defaults` name a kernel."""
    single_label: bool = False
    """Whether each document has exactly one label, so that only the highest score counts."""
    weights: np.ndarray | None = None
    """How many times each document counts, for a learner whose `takes_weights` is true. It is 0 for
    one that was not judged for these categories."""

    @property
    def vectors(self) -> sparse.csr_array:
        """Float32, documents by features. On a cluster, read it inside tasks, where it lives."""
        return self._vectors.matrix()

    @property
    def texts(self) -> list[str]:
        """In place of `vectors` if the kernels are text kernels."""
        return self._vectors.texts()

    @property
    def n_documents(self) -> int:
        return int(self.targets.shape[0])

    @property
    def n_features(self) -> int:
        return self._vectors.width

    @property
    def n_categories(self) -> int:
        return int(self.targets.shape[1])

    def parts(self, context: Context) -> list[Part]:
        """The vectors in order, without gathering them. How they are cut up may vary."""
        return self._vectors.parts(context)

    def positives(self, category: int) -> np.ndarray:
        """The rows of the documents in a category, ascending."""
        start, end = self.targets.indptr[category : category + 2]
        return self.targets.indices[start:end]

    def signs(self, category: int) -> np.ndarray:
        """+1 for each document in a category, -1 for the others."""
        signs = np.full(self.n_documents, -1.0)
        signs[self.positives(category)] = 1.0
        return signs

    def cached(self, key: str, build: Callable[[], T]) -> T:
        """Something label-free, built once per process for every problem on these vectors."""
        return self._vectors.derived(key, build)


@attrs.frozen(eq=False)
class Workload:
    """The size of some training, which a learner's `work` turns into amounts that `auto` prices."""

    documents: int
    entries: float
    dense_entries: float
    """Stored values in all their vectors, and those of them that are in embeddings."""
    characters: float
    positives: np.ndarray
    """For each problem, the share of the documents that are in its category."""
    kernels: tuple[Kernel, ...]
    fits: int
    share: float
    """There are `fits` models for each problem, each from this share of the documents."""
