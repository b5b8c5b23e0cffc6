"""Truncated Newton for 16 linear SVMs, which sees the documents only through sums over them.

Each lane minimises f(w) = ½‖w‖² + Σ Cᵢ max(0, 1 − yᵢ w·xᵢ)², where x has a last feature of 1 for
the bias. With sums over the active documents, those that have yᵢ w·xᵢ < 1, the gradient is
g = w + Σ 2Cᵢ (w·xᵢ − yᵢ) xᵢ and the Hessian is H = I + Σ 2Cᵢ xᵢxᵢᵀ. A step solves Hd = −g roughly,
by conjugate gradients, and goes along d to the lowest f.

The solver is a generator that yields a question whenever it needs a sum, so that the questions of
many solvers can share one round trip.
"""

from collections.abc import Generator, Mapping
from typing import Any, TypeVar

import numpy as np

from textmargin_plugins.svm.lanes import LANES
from textmargin_plugins.svm.sums import Gradient, LaneGroup, Product, Question, Reply, Slopes

T = TypeVar("T")
Asking = Generator[tuple[Question, Mapping[int, Any]], Reply, T]
"""It yields a question, and what to tell each part; it is sent the reply."""

# Conjugate gradients stop when the residual has fallen to this share.
_RESIDUAL_SHARE = 0.1
# The whole diagonal overcorrects, as common terms occur together; a little of it helps.
_DIAGONAL_SHARE = 0.01
# No step is over twice the one before, so a point between two of them never raises f.
_STEPS = np.array([0, *2.0 ** np.arange(-12, -1), 0.375, 0.5, 0.625, 0.75, 0.875, 1, 1.25, 1.5, 2])


def minimise(
    lanes: LaneGroup, penalties: np.ndarray, tolerance: float, max_passes: int
) -> Asking[tuple[np.ndarray, np.ndarray]]:
    """Coefficients, with the bias in the last row, and whether each lane converged.

    `penalties` has a factor for each coefficient's square in f, or one for each feature's.
    A lane has converged when a whole step would move no document's score by over `tolerance`.
    """
    weights = np.zeros((len(penalties), LANES), "f4")
    converged = np.zeros(LANES, bool)
    passes = 0
    while passes < max_passes and not converged.all():
        reply = yield Gradient(lanes, weights), {}
        gradient, diagonal = reply.sums
        active = reply.by_part
        # A feature of no active document has a step of its own: straight to 0.
        unused = diagonal == 0
        gradient += penalties * weights
        gradient[unused] = 0
        left = max(max_passes - passes - 2, 1)
        solving = _newton_step(lanes, penalties, gradient, diagonal, active, ~converged, left)
        direction, products = yield from solving
        np.negative(weights, out=direction, where=unused)

        reply = yield Slopes(lanes, weights, direction, _STEPS), {}
        charged = penalties * direction
        own = _dots(weights, charged)[:, None] + _dots(direction, charged)[:, None] * _STEPS
        weights = weights + direction * _lowest(reply.sums[0] + own)
        converged = reply.largest <= tolerance
        passes += products + 2
    weights[unused & converged] = 0  # exactly, so that the model can be stored sparse
    return weights, converged


def _newton_step(
    lanes: LaneGroup,
    penalties: np.ndarray,
    gradient: np.ndarray,
    diagonal: np.ndarray,
    active: Mapping[int, np.ndarray],
    urgent: np.ndarray,
    max_products: int,
) -> Asking[tuple[np.ndarray, int]]:
    """Preconditioned conjugate gradients: the step, and how many products it took."""
    residual = -gradient
    scale = 1 / (penalties + _DIAGONAL_SHARE * diagonal)
    step = np.zeros_like(residual)
    search = residual * scale
    size = _dots(residual, search)
    enough = _RESIDUAL_SHARE**2 * size
    products = 0
    # The other lanes go on for as long as an urgent one does, since that costs nothing more.
    while products < max_products and (urgent & (size > enough)).any():
        live = size > 1e-6 * enough
        bits = np.uint16((live << np.arange(LANES)).sum())
        reply = yield Product(lanes, search), {n: own & bits for n, own in active.items()}
        product = reply.sums[0]
        products += 1
        product += penalties * search
        length = _ratio(size * live, _dots(search, product))
        step += length * search
        residual -= length * product
        scaled = residual * scale
        before = size
        size = _dots(residual, scaled)
        search = scaled + _ratio(size * live, before) * search
    return step, products


def _lowest(slopes: np.ndarray) -> np.ndarray:
    """For each lane, the step at which its rising slope passes 0."""
    steps = [np.interp(0, own, _STEPS) if own[0] < 0 else 0 for own in slopes]
    return np.array(steps, np.float32)


def _dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", left, right, dtype=np.float64)


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.zeros(LANES), where=below > 0).astype(np.float32)
