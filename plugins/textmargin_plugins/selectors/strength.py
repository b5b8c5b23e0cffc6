"""Term strength (Yang and Wilbur)."""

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
    shared = vectors, sparse.csr_array(vectors.T), wanted
    best = np.zeros(0, np.float32), np.zeros(0, np.int64)
    for found in context.map(_search, shared, tasks, "finding related documents"):
        best = _merged(best, found, wanted)
    return best[1]


Pairs = tuple[np.ndarray, np.ndarray]


def _search(
    shared: tuple[sparse.csr_array, sparse.csr_array, int],
    blocks: list[tuple[int, int]],
    context: Context,
) -> Pairs:
    vectors, by_term, wanted = shared
    best = np.zeros(0, np.float32), np.zeros(0, np.int64)
    for start, end in blocks:
        context.check()
        cosines = vectors[start:end] @ by_term
        # Later pairs lose ties, so one that only equals the worst kept is of no use.
        close = np.flatnonzero(cosines.data > (best[0].min() if len(best[0]) == wanted else 0))
        first = start + np.searchsorted(cosines.indptr, close, side="right") - 1
        second = cosines.indices[close]
        once = first < second
        pairs = first[once] * vectors.shape[0] + second[once]
        best = _merged(best, (cosines.data[close[once]], pairs), wanted)
    return best


def _merged(kept: Pairs, found: Pairs, wanted: int) -> Pairs:
    """Ties go to the earlier pair, so the result does not depend on how the work was split."""
    cosines = np.concatenate([kept[0], found[0]])
    pairs = np.concatenate([kept[1], found[1]])
    if len(pairs) <= wanted:
        return cosines, pairs
    level = np.partition(cosines, -wanted)[-wanted]
    above = np.flatnonzero(cosines > level)
    tied = np.flatnonzero(cosines == level)
    chosen = np.concatenate([above, tied[np.argsort(pairs[tied])[: wanted - len(above)]]])
    return cosines[chosen], pairs[chosen]
