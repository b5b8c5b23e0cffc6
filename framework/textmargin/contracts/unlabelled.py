"""Components that work on documents that nobody has labelled yet."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol, TypeVar

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.learning import Scorer
from textmargin.contracts.problem import Problem, VectorStore, as_store
from textmargin.runtime.context import Context

T = TypeVar("T")


@attrs.frozen(eq=False)
class PartlyLabelled:
    """What a labeller is given."""

    labelled: Problem
    _unlabelled: VectorStore = attrs.field(converter=as_store)
    fit: Callable[[Problem], Scorer]
    """Trains the model's own learner."""
    embedding: slice | None = None
    """The columns that hold an embedding, if any do."""

    @property
    def unlabelled(self) -> sparse.csr_array:
        """Vectors with the same columns as `labelled.vectors`."""
        return self._unlabelled.matrix()

    def cached(self, key: str, build: Callable[[], T]) -> T:
        """Something built from the unlabelled vectors alone, once for all folds."""
        return self._unlabelled.derived(key, build)


class Labeller(Protocol):
    """Guesses labels for unlabelled documents, which the model then learns from too."""

    def label(
        self, data: PartlyLabelled, context: Context, /
    ) -> tuple[np.ndarray, sparse.csr_array | np.ndarray]:
        """Ascending rows of `data.unlabelled`, and their labels, boolean and by category."""


@attrs.frozen(eq=False)
class Choices:
    """What a sampler picks from: unlabelled documents, of which no two have the same text."""

    vectors: sparse.csr_array
    """Of unit length, so that a dot product says how alike two documents are."""
    labelled: sparse.csr_array
    """Such vectors for documents that have been judged; there may be none."""
    scores: np.ndarray | None = None
    """A model's, documents by categories; None while there are too few labels for one."""
    support: np.ndarray | None = None
    """For each category, its labelled documents."""
    single_label: bool = True


class Sampler(Protocol):
    """Picks the documents that a person should label next.

    It may have the attribute `is_random`, which is true if its picks stand for all the documents.
    """

    def pick(self, choices: Choices, n: int, context: Context, /) -> np.ndarray:
        """`n` different rows of `choices.vectors`, the most useful first. There are that many."""


@attrs.frozen(eq=False)
class Points:
    """What a clusterer groups: documents in a random order, of which no two have the same text."""

    vectors: sparse.csr_array
    """A dot product says how alike two documents are. One that is like no other may be all 0."""
    embedding: slice | None = None
    """The last columns, if they hold an embedding."""


class Clusterer(Protocol):
    """Puts documents that are alike into groups."""

    def cluster(self, points: Points, n: int | None, context: Context, /) -> np.ndarray:
        """For each row, its group's number from 0.

        With `n`, which is at most the number of rows, there must be just that many groups. With
        None it chooses how many, and may give -1 to a document that fits none.
        """
