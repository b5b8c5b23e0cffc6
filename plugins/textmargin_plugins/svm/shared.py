"""What the kernel and the linear learner have in common."""

import warnings
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from textmargin import ConvergenceWarning, PluginError
from textmargin.protocols import Context, Problem

ClassWeight = float | Literal["balanced"]
# The fold of a lane that holds nothing out. It is not -1, which marks a document in no fold.
NO_FOLD = -2
# To gather the vectors a worker needs them twice, and descent's arrays for each document.
_BYTES_PER_ENTRY = 16
_BYTES_PER_DOCUMENT = 130
# The rest of a worker's memory is for its texts and counts, and for Python.
_WORKER_SHARE = 0.5
DENSE_BYTES = 16_000_000
"""Coefficients are sparse only if a dense matrix would be larger than this."""
C_HELP = "The cost of a training error; higher fits more tightly."
CLASS_WEIGHT_HELP = "A factor on C for a category's own documents, or balanced."
TOL_HELP = "Stop when the optimality conditions hold within this."


class Lane(NamedTuple):
    """One of the problems that a linear solver works on side by side."""

    category: int
    fold: int
    """The fold that it holds out."""


class DistinctProblems(NamedTuple):
    categories: list[int]
    """Those that have to be solved."""
    source: np.ndarray
    """For every category, the place in `categories` of the solution that it takes."""
    sign: np.ndarray
    """For every category, 1 to take that solution as it is, or -1 to take its opposite."""


def signed_costs(
    problem: Problem,
    category: int,
    cost: float,
    class_weight: ClassWeight,
    taking_part: np.ndarray | None,
) -> np.ndarray:
    """Each document's C, negative unless it is in the category, and 0 if it takes no part."""
    sample_weights = np.ones(problem.n_documents) if problem.weights is None else problem.weights
    if taking_part is not None:
        sample_weights = sample_weights * taking_part
    rows = problem.positives(category)
    inside = sample_weights[rows].sum()
    total = sample_weights.sum()
    positive, negative = side_costs(cost, class_weight, inside, total)
    costs = sample_weights * -negative
    costs[rows] = sample_weights[rows] * positive
    return costs


def side_costs(
    cost: float, class_weight: ClassWeight, inside: float, total: float
) -> tuple[float, float]:
    """C for a document in a category that has `inside` of `total`, and for one outside it."""
    if class_weight == "balanced":
        return cost * total / (2 * (inside or 1)), cost * total / (2 * (total - inside or 1))
    return cost * class_weight, cost


def distinct_problems(problem: Problem) -> DistinctProblems:
    """The categories to solve, and how every category follows from them.

    Of two categories that exclude each other, the first is the mirror of the second.
    """
    if problem.single_label and problem.n_categories == 2:
        return DistinctProblems([1], np.array([0, 0]), np.array([-1, 1], np.float32))
    count = problem.n_categories
    return DistinctProblems(list(range(count)), np.arange(count), np.ones(count, np.float32))


def why_spread(problem: Problem, context: Context, share: float = _WORKER_SHARE) -> str | None:
    """Why the vectors should stay in their parts; None if each worker could hold them all."""
    limit = context.worker_memory
    if not limit:
        return None
    entries = sum(part.entries for part in problem.parts(context))
    needed = _BYTES_PER_ENTRY * entries + _BYTES_PER_DOCUMENT * problem.n_documents
    if needed <= limit * share:
        return None
    return f"gathering them would take {needed / 1e6:,.0f} of a worker's {limit / 1e6:,.0f} MB"


def warn_if_unconverged(converged: np.ndarray) -> None:
    if not converged.all():
        warnings.warn(
            f"the solver did not converge for {np.count_nonzero(~converged)} of {len(converged)} "
            "categories. The model is usable; lower C or raise max_iter to reach the optimum",
            ConvergenceWarning,
            stacklevel=2,
        )


def require_fit(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} do not fit the rest of the model")


def checked_values(kernel: Any, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    values = values.toarray() if sparse.issparse(values) else np.asarray(values)
    if values.shape != shape:
        raise PluginError(f"kernel {kernel!r} gave the shape {values.shape}, not {shape}")
    return values


def text_values(kernel: Any, left: Sequence[str], right: Sequence[str]) -> np.ndarray:
    return checked_values(kernel, kernel.text_block(left, right), (len(left), len(right)))
