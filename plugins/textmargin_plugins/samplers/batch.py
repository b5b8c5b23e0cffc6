"""A batch of picks that refuses near-duplicates."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

MAX_SIMILARITY_HELP = "Of two texts whose cosine is above this, only one is picked."


class Picks:
    def __init__(self, vectors: sparse.csr_array, max_similarity: float) -> None:
        self.rows: list[int] = []
        self._vectors = vectors
        self._by_feature = vectors.T.tocsr()
        self._max_similarity = max_similarity
        self._open = np.ones(vectors.shape[0], bool)

    def take(self, candidates: Iterable[int], count: int) -> None:
        """Pick the first `count` of the candidates that are unlike all the picks so far."""
        if count <= 0:
            return
        end = len(self.rows) + count
        for row in candidates:
            if self._open[row]:
                self.rows.append(int(row))
                cosines = self._vectors[[row]] @ self._by_feature
                self._open[cosines.indices[cosines.data > self._max_similarity]] = False
                self._open[row] = False
                if len(self.rows) == end:
                    return

    def filled(self, order: np.ndarray, n: int) -> np.ndarray:
        """`n` rows; near-duplicates make up the number only if nothing else is left."""
        self.take(order, n - len(self.rows))
        return np.append(self.rows, order[~np.isin(order, self.rows)])[:n].astype(np.int64)
