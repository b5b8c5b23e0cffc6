"""Making a linear model small: its most useful coefficients, each rounded to a byte."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

# A coefficient is stored as a signed byte.
_LARGEST_CODE = 127
# The steps of the bisection that finds the price.
_HALVINGS = 24
# Prices are sought down to this share of the most useful coefficient's worth.
_LOWEST_PRICE = 1e-12


class Pruned(NamedTuple):
    features: np.ndarray
    """The numbers of the features that are kept."""
    weights: sparse.csr_array
    steps: np.ndarray
    """For each category, the number of which all its coefficients are multiples."""


def prune(
    whole: np.ndarray | sparse.csr_array, usage: np.ndarray, feature_bytes: np.ndarray, size: float
) -> Pruned:
    """The most useful coefficients that fit in `size` bytes; see `PrunableScorer.prune`.

    A coefficient is worth the mean square of what it adds to scores. At a given price for a byte, a
    coefficient stays if it pays for itself, and a feature if its coefficients together have enough
    left to pay for it. The price is the lowest at which everything fits.
    """
    weights = sparse.coo_array(whole)
    features, categories = weights.coords
    steps = np.full(weights.shape[1], np.finfo(np.float32).tiny, np.float32)
    np.maximum.at(steps, categories, np.abs(weights.data) / _LARGEST_CODE)
    codes = np.rint(weights.data / steps[categories])
    worth = np.square(codes * steps[categories], dtype=np.float64) * usage[features]
    index_bytes = np.min_scalar_type(len(steps)).itemsize
    weight_bytes = 1 + index_bytes
    row_bytes = feature_bytes + index_bytes

    def bought(price: float) -> tuple[np.ndarray, np.ndarray]:
        paying = np.flatnonzero(worth > price * weight_bytes)
        left = np.bincount(features[paying], worth[paying] - price * weight_bytes, len(usage))
        kept = (left > price * row_bytes) | (feature_bytes == 0)
        return kept, paying[kept[features[paying]]]

    high = worth.max(initial=0.0) or 1.0
    low = high * _LOWEST_PRICE
    for _ in range(_HALVINGS):
        price = np.sqrt(low * high)
        kept, entries = bought(price)
        if row_bytes[kept].sum() + weight_bytes * len(entries) <= size:
            high = price
        else:
            low = price
    kept, entries = bought(high)
    rows = (np.cumsum(kept) - 1)[features[entries]]
    columns = categories[entries]
    cells = codes[entries] * steps[columns], (rows, columns)
    small = sparse.csr_array(cells, (int(kept.sum()), len(steps)), np.float32)
    return Pruned(np.flatnonzero(kept), small, steps)
