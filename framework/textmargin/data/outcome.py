"""A model's answers beside the true ones: what evaluators measure."""

import functools
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.shortlist import Shortlist, as_marks, as_shortlist, row_counts

_BY_DOCUMENT = ("_truth", "_predicted", "_scores", "confidence", "guesses", "in_scope")


@attrs.frozen(eq=False, slots=False)
class Outcome:
    """Each matrix is documents by categories.

    A category that training never saw has a column too. It is never predicted, its
    `training_support` is 0, and its scores are the lowest and mean nothing.

    The dense matrices are made when they are asked for. To suit thousands of categories, use
    `true_labels`, `given_labels` and `shortlist` instead.
    """

    categories: Sequence[str]
    _truth: sparse.csr_array = attrs.field(converter=as_marks)
    _predicted: sparse.csr_array = attrs.field(converter=as_marks)
    _scores: Shortlist = attrs.field(converter=as_shortlist)
    training_support: np.ndarray
    """For each category, its training documents."""
    training_documents: int
    confidence: np.ndarray | None = None
    """For each document, as `Predictions.confidence`; None if the model is not calibrated."""
    guesses: sparse.csr_array | None = None
    """What `given_labels` would be had the model not abstained; None if it never does."""
    in_scope: np.ndarray | None = None
    """For each document, as `Predictions.in_scope`; None unless it was asked for."""

    @functools.cached_property
    def truth(self) -> np.ndarray:
        """Boolean."""
        return self._truth.toarray(order="C")

    @functools.cached_property
    def predicted(self) -> np.ndarray:
        """Boolean."""
        return self._predicted.toarray(order="C")

    @functools.cached_property
    def scores(self) -> np.ndarray:
        """A category that is not on a document's `shortlist` has a lower score than any that is."""
        return self._scores.dense()

    @property
    def true_labels(self) -> sparse.csr_array:
        """`truth`, sparse."""
        return self._truth

    @property
    def given_labels(self) -> sparse.csr_array:
        """`predicted`, sparse."""
        return self._predicted

    @property
    def shortlist(self) -> Shortlist:
        """The scores: all of them or, with thousands of categories, each document's best."""
        return self._scores

    @property
    def exactly_right(self) -> np.ndarray:
        """Whether each document got its labels and no others."""
        return row_counts(self._truth != self._predicted) == 0

    def without_abstaining(self) -> "Outcome":
        return self if self.guesses is None else attrs.evolve(self, predicted=self.guesses)

    @property
    def one_label_each(self) -> bool:
        """Whether each document has one label and gets one, unless the model abstains."""
        true, given = map(row_counts, (self._truth, self.without_abstaining()._predicted))
        return bool(
            (given == 1).all() and ((true == 1) if self.guesses is None else (true <= 1)).all()
        )

    def subset(self, rows: np.ndarray) -> "Outcome":
        """For some of the documents."""
        arrays = ((name.lstrip("_"), getattr(self, name)) for name in _BY_DOCUMENT)
        taken: dict[str, Any] = {name: x[rows] for name, x in arrays if x is not None}
        return attrs.evolve(self, **taken)
