"""The `diverse` sampler: greedy facility location."""

import heapq
from collections.abc import Iterator

import attrs
import numpy as np
from scipy import sparse

from textmargin import option
from textmargin.protocols import Choices, Context
from textmargin_plugins.samplers.batch import MAX_SIMILARITY_HELP, Picks

# All pairs of this many documents are compared, which takes 36 MB.
MAX_COMPARED = 3000
_LABELLED_AT_ONCE = 2000


@attrs.frozen
class Diverse:
    """Typical documents from every part of the data that has no labelled one yet."""

    max_similarity: float = option(0.8, MAX_SIMILARITY_HELP, above=0, at_most=1)

    def pick(self, choices: Choices, n: int, context: Context) -> np.ndarray:
        order = np.random.default_rng(context.seed).permutation(choices.vectors.shape[0])
        picks = Picks(choices.vectors, self.max_similarity)
        rows = order[:MAX_COMPARED]
        picks.take(representatives(choices.vectors, rows, np.ones(len(rows)), choices.labelled), n)
        return picks.filled(order, n)


def representatives(
    everything: sparse.csr_array,
    rows: np.ndarray,
    weights: np.ndarray,
    labelled: sparse.csr_array,
) -> Iterator[int]:
    """Rows in turn. Each is the one that brings the rest nearest to a pick or a labelled text."""
    vectors = everything[rows]
    covered = np.zeros(len(rows), np.float32)
    for start in range(0, labelled.shape[0], _LABELLED_AT_ONCE):
        some = labelled[start : start + _LABELLED_AT_ONCE]
        covered = np.maximum(covered, _closeness(some, vectors).max(axis=0))
    closeness = _closeness(vectors, vectors)
    weights = weights.astype(np.float32)

    def gain(place: int) -> float:
        return float(np.maximum(closeness[place] - covered, 0).dot(weights))

    # A gain can only fall, so one that is still the best when worked out again is the best.
    heap = sorted((-gain(place), place) for place in range(len(rows)))
    while heap:
        _, place = heapq.heappop(heap)
        if heap:
            now = -gain(place)
            if now > heap[0][0]:
                heapq.heappush(heap, (now, place))
                continue
        covered = np.maximum(covered, closeness[place])
        yield int(rows[place])


def _closeness(left: sparse.csr_array, right: sparse.csr_array) -> np.ndarray:
    """Squared cosines, so that one close neighbour counts for more than many distant ones."""
    is_dense = right.nnz > 0.2 * right.shape[0] * right.shape[1]
    cosines = left.toarray() @ right.toarray().T if is_dense else (left @ right.T).toarray()
    return np.square(np.maximum(cosines, 0, out=cosines), out=cosines)
