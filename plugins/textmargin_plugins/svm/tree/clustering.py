"""Splitting categories into up to 16 clusters, by spherical k-means on their mean documents."""

import math

import numpy as np
from scipy import sparse

from textmargin.compiling import compiled
from textmargin_plugins.svm.dots import unsigned
from textmargin_plugins.svm.lanes import LANES, add, aligned_zeros, broadcast, load, mul, store

# A category is described by its heaviest features; the rest cost time and move few of them.
_FEATURES_PER_PROFILE = 200
_K_MEANS_ROUNDS = 10
# A cluster may be this much larger than the mean, so that few are cut in two by force.
_MAX_SIZE_FACTOR = 2.0
_CATEGORIES_PER_LEAF = 12


def profiles(sums: sparse.csr_array) -> sparse.csr_array:
    """Each category's heaviest features, from the sum of its documents, at unit length."""
    sums = sparse.csr_array(sums, dtype=np.float32)
    _keep_heaviest(sums.indptr.astype(np.int64), sums.data, _FEATURES_PER_PROFILE)
    sums.eliminate_zeros()
    return sums.copy()


@compiled
def _keep_heaviest(starts: np.ndarray, values: np.ndarray, count: int) -> None:
    for row in range(len(starts) - 1):
        first = starts[row]
        end = starts[row + 1]
        cut = 0.0
        if end - first > count:  # bisection, since numba's sorting is slow to compile
            high = 0.0
            for at in range(first, end):
                high = max(high, abs(values[at]))
            for _ in range(12):
                middle = (cut + high) / 2
                above = 0
                for at in range(first, end):
                    above += abs(values[at]) > middle
                if above >= count:
                    cut = middle
                else:
                    high = middle
        squares = 1e-30
        for at in range(first, end):
            values[at] *= abs(values[at]) > cut
            squares += values[at] ** 2
        for at in range(first, end):
            values[at] /= math.sqrt(squares)


def split(points: sparse.csr_array, rng: np.random.Generator) -> list[np.ndarray]:
    """The rows of each cluster, sized so that the tree is no deeper than it has to be."""
    size = points.shape[0]
    room = LANES
    while room * LANES < size:
        room *= LANES
    count = LANES if room > LANES else min(math.ceil(size / _CATEGORIES_PER_LEAF), LANES)
    capacity = min(room, math.ceil(_MAX_SIZE_FACTOR * size / count), size - 1)
    owners = np.full(size, -1, np.int32)
    owners[rng.choice(size, count, replace=False)] = np.arange(count)
    arrays = unsigned(points)
    centres = aligned_zeros(points.shape[1])
    cosines = aligned_zeros(size)
    for _ in range(_K_MEANS_ROUNDS):
        centres[:] = 0
        _cosines(*arrays, owners, centres, cosines)
        before = owners.copy()
        top = np.sort(cosines[:, :count], axis=1)
        # Those with the most to lose choose first.
        _assign(
            cosines, np.argsort(top[:, -2] - top[:, -1], kind="stable"), count, capacity, owners
        )
        if np.mean(before != owners) < 0.01:
            break
    clusters = (np.flatnonzero(owners == owner) for owner in range(count))
    return [rows for rows in clusters if len(rows)]


@compiled
def _cosines(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    owners: np.ndarray,
    centres: np.ndarray,
    cosines: np.ndarray,
) -> None:
    """The cosine of each point with each centre. A point is left out of its own cluster's."""
    for row in range(len(owners)):
        if owners[row] >= 0:
            for at in range(starts[row], starts[row + 1]):
                centres[columns[at], owners[row]] += values[at]
    squares = broadcast(0.0)
    for column in range(len(centres)):
        squares = add(squares, mul(load(centres, column), load(centres, column)))
    store(cosines, 0, squares)
    lengths = cosines[0].copy()
    for row in range(len(owners)):
        dots = broadcast(0.0)
        for at in range(starts[row], starts[row + 1]):
            dots = add(dots, mul(broadcast(values[at]), load(centres, columns[at])))
        store(cosines, row, dots)
        for lane in range(LANES):
            dot = cosines[row, lane]
            square = lengths[lane]
            if lane == owners[row] and square > 1.01:  # or rare words would hold it where it is
                square = square - 2 * dot + 1
                dot -= 1
            cosines[row, lane] = dot / math.sqrt(max(square, 1e-6))


@compiled
def _assign(
    cosines: np.ndarray, order: np.ndarray, count: int, capacity: int, owners: np.ndarray
) -> None:
    sizes = np.zeros(count, np.int64)
    for row in order:
        best = 0
        best_cosine = -np.inf
        for lane in range(count):
            cosine = cosines[row, lane] - 1e-9 * sizes[lane]  # of equals, the smallest
            if sizes[lane] < capacity and cosine > best_cosine:
                best = lane
                best_cosine = cosine
        owners[row] = best
        sizes[best] += 1
