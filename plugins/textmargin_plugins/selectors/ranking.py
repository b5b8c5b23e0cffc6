"""What the selectors share: they rank terms by presence in documents, and keep the best."""

import attrs
import numpy as np
from scipy import sparse

from textmargin import option
from textmargin.protocols import Context, Tally


def presence(counts: sparse.csr_array) -> sparse.csr_array:
    """1 where a document has a term."""
    present = sparse.csr_array(counts != 0)
    return sparse.csr_array(
        (np.ones(present.nnz, np.int32), present.indices, present.indptr), present.shape
    )


def document_frequency(present: sparse.csr_array) -> np.ndarray:
    return np.bincount(present.indices, minlength=present.shape[1])


@attrs.frozen
class BestTerms:
    k: int = option(1000, "How many terms to keep.", at_least=1)
    skip: int = option(0, "Leave out this many of the very best first.", at_least=0)

    def best(self, merit: np.ndarray, frequency: np.ndarray) -> np.ndarray:
        """The columns to keep, best first. In a tie the commoner wins, as it says more."""
        end = min(self.skip + self.k, len(merit))
        candidates = np.flatnonzero(merit >= np.partition(merit, -end)[-end])
        return candidates[np.lexsort((-frequency[candidates], -merit[candidates]))[self.skip : end]]


@attrs.frozen
class DocumentFrequency(BestTerms):
    """The terms that are in the most documents."""

    def select(
        self, counts: sparse.csr_array, targets: sparse.csc_array, context: Context
    ) -> np.ndarray:
        frequency = document_frequency(presence(counts))
        return self.best(frequency, frequency)

    def select_from_tally(self, tally: Tally, context: Context) -> np.ndarray:
        return self.best(tally.terms, tally.terms)
