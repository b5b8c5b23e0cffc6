"""Making a linear model small: its most useful coefficients, each rounded to a byte."""

import numpy as np
from scipy import sparse

_LARGEST_CODE = 127
_HALVINGS = 24
# Prices are sought down to this share of the most useful coefficient's worth.
_LOWEST_PRICE = 1e-12


def prune(
    whole: np.ndarray | sparse.csr_array, usage: np.ndarray, feature_bytes: np.ndarray, size: float
) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
    """The features kept, their coefficients, and each category's step; see `PrunableScorer.prune`.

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
        fits = row_bytes[kept].sum() + weight_bytes * len(entries) <= size
        low, high = (low, price) if fits else (price, high)
    kept, entries = bought(high)
    rows = (np.cumsum(kept) - 1)[features[entries]]
    columns = categories[entries]
    cells = codes[entries] * steps[columns], (rows, columns)
    small = sparse.csr_array(cells, (int(kept.sum()), len(steps)), np.float32)
    return np.flatnonzero(kept), small, steps
