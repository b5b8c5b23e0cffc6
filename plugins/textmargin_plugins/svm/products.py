"""The products behind kernel values and a kernel model's scores.

BLAS rounds by the shape that it is given. Here each document's sums are made in the same order
however many come with it, so its scores are always the same and one alone costs little.
"""

import numpy as np

from textmargin.compiling import compiled
from textmargin_plugins.svm.lanes import LANES, add, broadcast, load, mul, store

TILE = 4 * LANES
"""Rows of dot products are padded to a multiple of this."""


@compiled
def dense_products(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """`left @ right`, passing over the zeros of `left`. `out` may be narrower, by tiles."""
    size, depth = left.shape
    stride = right.shape[1] // LANES
    out_stride = out.shape[1] // LANES
    offsets = np.empty((size, depth), np.int64)
    factors = np.empty((size, depth), np.float32)
    counts = np.zeros(size, np.int64)
    for row in range(size):
        for column in range(depth):
            offsets[row, counts[row]] = column * stride
            factors[row, counts[row]] = left[row, column]
            counts[row] += left[row, column] != 0
    for tile in range(0, out_stride, 4):
        for row in range(size):
            a = b = c = d = broadcast(0.0)
            for entry in range(counts[row]):
                at = offsets[row, entry] + tile
                factor = broadcast(factors[row, entry])
                a = add(a, mul(factor, load(right, at)))
                b = add(b, mul(factor, load(right, at + 1)))
                c = add(c, mul(factor, load(right, at + 2)))
                d = add(d, mul(factor, load(right, at + 3)))
            at = row * out_stride + tile
            store(out, at, a)
            store(out, at + 1, b)
            store(out, at + 2, c)
            store(out, at + 3, d)


@compiled
def add_weighted_sums(
    values: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    categories: np.ndarray,
    lanes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add each category's weighted sum of kernel values to `out`, for up to 16 documents.

    Each document has a lane. `lanes` is scratch, with a row to spare.
    """
    spare = len(lanes) - 1
    one = np.uint64(1)
    two = np.uint64(2)
    for vector in range(spare):
        for row in range(len(out)):
            lanes[vector, row] = values[row, vector]
    for category in categories:
        at = starts[category]
        end = starts[category + 1]
        even = odd = broadcast(0.0)
        while at + one < end:
            even = add(even, mul(broadcast(weights[at]), load(lanes, columns[at])))
            odd = add(odd, mul(broadcast(weights[at + one]), load(lanes, columns[at + one])))
            at += two
        if at < end:
            even = add(even, mul(broadcast(weights[at]), load(lanes, columns[at])))
        store(lanes, spare, add(even, odd))
        for row in range(len(out)):
            out[row, category] += lanes[spare, row]
