"""Krippendorff's alpha: 1 less the disagreement that was observed over that expected by chance.

A unit is a document, and only those with two or more votes count. With n[u, c] votes for the value
c on the unit u, which has m[u] in all, and a distance d between values:

    observed = sum over u, c, k of n[u, c] n[u, k] d[c, k] / (m[u] - 1)
    expected = sum over c, k of n[c] n[k] d[c, k] / (n - 1)

Every sum is over units, so weighing the units at random gives a bootstrap.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

_RESAMPLES = 200


class Disagreement(NamedTuple):
    """Each has its value for the sample itself first, and then one for each resample."""

    observed: np.ndarray
    expected: np.ndarray

    def alpha(self) -> tuple[float | None, list[float] | None]:
        """With its 95 % interval. None if the votes have no variety to agree on."""
        is_defined = self.expected > 0
        if not is_defined[0]:
            return None, None
        alphas = 1 - self.observed[is_defined] / self.expected[is_defined]
        return float(alphas[0]), np.percentile(alphas, [2.5, 97.5]).tolist()


class Resampling:
    """Draws families of units, each with all its members."""

    def __init__(self, families: np.ndarray, seed: int) -> None:
        _, self._families = np.unique(families, return_inverse=True)
        shape = _RESAMPLES + 1, self._families.max() + 1
        rng = np.random.default_rng(seed)
        self._weights = np.ones(shape, np.float32)
        for weights in self._weights[1:]:
            weights[:] = np.bincount(rng.integers(0, shape[1], shape[1]), minlength=shape[1])

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Of a value for each unit."""
        by_family = np.bincount(self._families, values)
        used = np.flatnonzero(by_family)
        weights = self._weights if 4 * len(used) > len(by_family) else self._weights[:, used]
        own = by_family if weights is self._weights else by_family[used]
        sums = (weights @ own.astype(np.float32)).astype(np.float64)
        sums[0] = by_family.sum()
        return sums


def of_yes_or_no(yeses: np.ndarray, votes: np.ndarray, resampling: Resampling) -> Disagreement:
    """From each unit's number of votes for yes, and of all votes."""
    counts = votes > 1
    observed = resampling.sums(2 * yeses * (votes - yeses) / np.maximum(votes - 1, 1))
    n_yes = resampling.sums(yeses * counts)
    n_all = resampling.sums(votes * counts)
    return Disagreement(observed, 2 * n_yes * (n_all - n_yes) / np.maximum(n_all - 1, 1))


def of_names(counts: sparse.csr_array, resampling: Resampling) -> Disagreement:
    """From units by values, where any two values are equally far apart."""
    sizes = counts.sum(axis=1)
    unlike = sizes**2 - counts.power(2).sum(axis=1)
    totals = _totals(counts, resampling)
    n_all = totals.sum(axis=1)
    expected = (n_all**2 - np.square(totals).sum(axis=1)) / np.maximum(n_all - 1, 1)
    return Disagreement(resampling.sums(unlike / np.maximum(sizes - 1, 1)), expected)


def of_ranks(counts: sparse.csr_array, resampling: Resampling) -> Disagreement:
    """From units by the values of a scale. A distance is the squared difference of mean ranks."""
    totals = _totals(counts, resampling)
    ranks = np.cumsum(totals[0]) - totals[0] / 2
    ranks /= max(totals[0].sum(), 1)
    sizes = counts.sum(axis=1)
    unlike = 2 * (sizes * (counts @ ranks**2) - (counts @ ranks) ** 2)
    n_all = totals.sum(axis=1)
    expected = 2 * (n_all * (totals @ ranks**2) - (totals @ ranks) ** 2) / np.maximum(n_all - 1, 1)
    observed = resampling.sums(unlike / np.maximum(sizes - 1, 1))
    return Disagreement(observed, expected * (np.count_nonzero(totals, axis=1) > 1))


def _totals(counts: sparse.csr_array, resampling: Resampling) -> np.ndarray:
    """Resamples by values."""
    usable = sparse.csc_array(counts.multiply((counts.sum(axis=1) > 1)[:, None]))
    columns = (usable[:, [value]].toarray().ravel() for value in range(usable.shape[1]))
    return np.column_stack(list(map(resampling.sums, columns)))
