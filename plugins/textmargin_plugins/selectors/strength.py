"""Term strength (Yang and Wilbur)."""

from typing import NamedTuple

import attrs
import numpy as np
from scipy import sparse

from textmargin import option
from textmargin.protocols import Context
from textmargin_plugins.selectors.ranking import BestTerms, document_frequency, presence

_CELLS_PER_BLOCK = 2_000_000
_PAIRS_PER_BLOCK = 20_000


@attrs.frozen
class TermStrength(BestTerms):
    """The terms that, being in a document, are most often in its relatives too. Needs no labels."""

    relatives: float = option(15.0, "How many relatives a document has on average.", above=0)

    def select(
        self, counts: sparse.csr_array, targets: sparse.csc_array, context: Context
    ) -> np.ndarray:
        return self.best(self.strength(counts, context), document_frequency(presence(counts)))

    def strength(self, counts: sparse.csr_array, context: Context) -> np.ndarray:
        present = presence(counts)
        n, width = present.shape
        vectors = _unit_tfidf(counts, document_frequency(present))
        wanted = max(round(n * min(self.relatives, n) / 2), 1)
        first, second = np.divmod(_closest_pairs(vectors, wanted, context), n)
        in_both = np.zeros(width)
        for start in range(0, len(first), _PAIRS_PER_BLOCK):
            context.check()
            block = slice(start, start + _PAIRS_PER_BLOCK)
            in_both += document_frequency(present[first[block]] * present[second[block]])
        # Each pair counts in both directions.
        in_one = np.bincount(np.concatenate([first, second]), minlength=n) @ present
        return 2 * in_both / np.maximum(in_one, 1)


def _unit_tfidf(counts: sparse.csr_array, frequency: np.ndarray) -> sparse.csr_array:
    vectors = sparse.csr_array(counts * np.log(counts.shape[0] / np.maximum(frequency, 1)))
    lengths = np.sqrt((vectors * vectors).sum(axis=1))
    vectors.data /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(vectors.indptr))
    return vectors.astype(np.float32)


def _closest_pairs(vectors: sparse.csr_array, wanted: int, context: Context) -> np.ndarray:
    """The pairs with the greatest cosines, each as first × documents + second."""
    n = vectors.shape[0]
    step = max(_CELLS_PER_BLOCK // n, 1)
    blocks = [(start, min(start + step, n)) for start in range(0, n, step)]
    n_tasks = min(len(blocks), 4 * context.jobs)
    tasks = [blocks[task::n_tasks] for task in range(n_tasks)]
    search = _PairSearch(vectors, sparse.csr_array(vectors.T), wanted)
    best = _Pairs.none()
    for found in context.map(_search, search, tasks, "finding related documents"):
        best = _merged(best, found, wanted)
    return best.numbers


class _Pairs(NamedTuple):
    cosines: np.ndarray
    numbers: np.ndarray
    """Each pair of rows as first × documents + second."""

    @classmethod
    def none(cls) -> "_Pairs":
        return cls(np.zeros(0, np.float32), np.zeros(0, np.int64))


class _PairSearch(NamedTuple):
    vectors: sparse.csr_array
    by_term: sparse.csr_array
    """The same vectors, transposed."""
    wanted: int


def _search(search: _PairSearch, blocks: list[tuple[int, int]], context: Context) -> _Pairs:
    best = _Pairs.none()
    for start, end in blocks:
        context.check()
        cosines = search.vectors[start:end] @ search.by_term
        # Later pairs lose ties, so one that only equals the worst kept is of no use.
        worst = best.cosines.min() if len(best.cosines) == search.wanted else 0
        close = np.flatnonzero(cosines.data > worst)
        first = start + np.searchsorted(cosines.indptr, close, side="right") - 1
        second = cosines.indices[close]
        once = first < second
        numbers = first[once] * search.vectors.shape[0] + second[once]
        best = _merged(best, _Pairs(cosines.data[close[once]], numbers), search.wanted)
    return best


def _merged(kept: _Pairs, found: _Pairs, wanted: int) -> _Pairs:
    """Ties go to the earlier pair, so the result does not depend on how the work was split."""
    cosines = np.concatenate([kept.cosines, found.cosines])
    pairs = np.concatenate([kept.numbers, found.numbers])
    if len(pairs) <= wanted:
        return _Pairs(cosines, pairs)
    level = np.partition(cosines, -wanted)[-wanted]
    above = np.flatnonzero(cosines > level)
    tied = np.flatnonzero(cosines == level)
    chosen = np.concatenate([above, tied[np.argsort(pairs[tied])[: wanted - len(above)]]])
    return _Pairs(cosines[chosen], pairs[chosen])
