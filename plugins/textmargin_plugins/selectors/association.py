"""Selectors that judge the 2×2 table of a term's presence and a category.

Most terms never meet most categories, and the merit of such a pair depends only on how common each
is. So only pairs that do meet are worked out singly, and no terms × categories matrix is formed.
"""

from typing import Literal

import attrs
import numpy as np
from scipy import sparse

from textmargin import option
from textmargin.protocols import Context, Tally
from textmargin_plugins.selectors.ranking import BestTerms, document_frequency, presence

_ENTRIES_PER_BLOCK = 1_000_000


def _blocks(by_term: sparse.csr_array) -> list[slice]:
    marks = np.arange(_ENTRIES_PER_BLOCK, by_term.nnz, _ENTRIES_PER_BLOCK)
    edges = np.unique([0, *np.searchsorted(by_term.indptr, marks), by_term.shape[0]])
    return list(map(slice, edges[:-1], edges[1:]))


@attrs.frozen
class Association(BestTerms):
    over: Literal["sum", "max", "mean", "per-category"] = option(
        "sum",
        "How to combine the categories. mean weighs them by size; per-category gives each its own "
        "k terms.",
    )

    def merit(self, both: np.ndarray, term: np.ndarray, category: np.ndarray, n: int) -> np.ndarray:
        """A term's merit, from how many of n documents have the term, the category and both."""
        raise NotImplementedError

    def select(
        self, counts: sparse.csr_array, targets: sparse.csc_array, context: Context
    ) -> np.ndarray | list[np.ndarray]:
        present = presence(counts)
        frequency = document_frequency(present)
        if self.over != "per-category":
            return self.best(self.combined(present, targets, context), frequency)
        chosen = []
        for rows in np.split(targets.indices, targets.indptr[1:-1]):
            context.check()
            both = document_frequency(present[rows])
            merit = self.merit(both, frequency, np.array(len(rows)), present.shape[0])
            chosen.append(self.best(merit, frequency))
        return chosen

    def select_from_tally(self, tally: Tally, context: Context) -> np.ndarray | list[np.ndarray]:
        frequency = tally.terms
        n = tally.documents
        if self.over == "per-category":
            chosen = []
            by_category = sparse.csr_array(tally.both.T)
            for category, size in enumerate(tally.categories):
                context.check()
                both = by_category[[category]].toarray()[0]
                chosen.append(self.best(self.merit(both, frequency, size, n), frequency))
            return chosen
        largest_first = np.argsort(-tally.categories, kind="stable")
        sizes = tally.categories[largest_first]
        merit = np.zeros(len(frequency))
        for block in _blocks(tally.both):
            context.check()
            both = tally.both[block][:, largest_first]
            merit[block] = self._combine(both, frequency[block], sizes, n)
        return self.best(merit, frequency)

    def combined(
        self, present: sparse.csr_array, targets: sparse.csc_array, context: Context
    ) -> np.ndarray:
        """Each term's merit over all categories."""
        largest_first = np.argsort(-np.diff(targets.indptr), kind="stable")
        members = sparse.csr_array(targets[:, largest_first], dtype=np.int32)
        sizes = document_frequency(members)
        by_term = sparse.csr_array(present.T)
        merit = np.zeros(by_term.shape[0])
        n = present.shape[0]
        for block in _blocks(by_term):
            context.check()
            terms = by_term[block]
            merit[block] = self._combine(terms @ members, np.diff(terms.indptr), sizes, n)
        return merit

    def _combine(
        self, both: sparse.csr_array, frequency: np.ndarray, sizes: np.ndarray, n: int
    ) -> np.ndarray:
        """`both` is terms by categories, with the largest category first."""
        if self.over == "max":
            return self._greatest(both, frequency, sizes, n)
        return self._total(both, frequency, sizes, n)

    def _total(
        self, both: sparse.csr_array, frequency: np.ndarray, sizes: np.ndarray, n: int
    ) -> np.ndarray:
        weights = sizes / n if self.over == "mean" else np.ones(len(sizes))
        frequencies, frequency_of = np.unique(frequency, return_inverse=True)
        distinct_sizes, size_of = np.unique(sizes, return_inverse=True)
        # The fewest documents that each pair can share. Where that is above 0, the pair has an
        # entry in `both`, which cancels this value below.
        forced = np.maximum(frequencies[:, None] + distinct_sizes - n, 0)
        apart = self.merit(forced, frequencies[:, None], distinct_sizes, n)
        both.sort_indices()  # terms in the same documents must get the very same sum
        term = np.repeat(np.arange(len(frequency)), np.diff(both.indptr))
        met = self.merit(both.data, frequency[term], sizes[both.indices], n)
        met -= apart[frequency_of[term], size_of[both.indices]]
        if_all_apart = (apart * np.bincount(size_of, weights)).sum(axis=1)[frequency_of]
        return if_all_apart + np.bincount(term, met * weights[both.indices], len(frequency))

    def _greatest(
        self, both: sparse.csr_array, frequency: np.ndarray, sizes: np.ndarray, n: int
    ) -> np.ndarray:
        both.sort_indices()
        term = np.repeat(np.arange(len(frequency)), np.diff(both.indptr))
        # The largest category that lacks the term scores highest: the first gap in its row.
        unbroken = both.indices == np.arange(both.nnz) - both.indptr[term]
        avoided = np.append(sizes, 0)[np.bincount(term[unbroken], minlength=len(frequency))]
        greatest = self.merit(np.array(0), frequency, avoided, n)
        np.maximum.at(
            greatest, term, self.merit(both.data, frequency[term], sizes[both.indices], n)
        )
        return greatest


@attrs.frozen
class ChiSquared(Association):
    """The terms whose presence or absence depends most on the category, by chi-squared."""

    def merit(self, both: np.ndarray, term: np.ndarray, category: np.ndarray, n: int) -> np.ndarray:
        both, term, category = (np.asarray(x, np.float64) for x in (both, term, category))
        margins = term * (n - term) * category * (n - category)
        return n * (n * both - term * category) ** 2 / np.maximum(margins, 1)


@attrs.frozen
class InformationGain(Association):
    """The terms whose presence tells most about the category, as in the paper."""

    def merit(self, both: np.ndarray, term: np.ndarray, category: np.ndarray, n: int) -> np.ndarray:
        both, term, category = (np.asarray(x, np.float64) for x in (both, term, category))
        cells = (
            (both, term, category),
            (term - both, term, n - category),
            (category - both, n - term, category),
            (n - term - category + both, n - term, n - category),
        )
        bits = [
            cell * np.log2(np.maximum(cell * n, 1) / np.maximum(row * column, 1))
            for cell, row, column in cells
        ]
        return (bits[0] + bits[1] + bits[2] + bits[3]) / n
