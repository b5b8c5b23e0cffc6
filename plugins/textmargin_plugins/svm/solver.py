"""One category's dual problem, solved by decomposition. It sees only rows of the kernel matrix."""

import contextlib
from typing import Any, Protocol

import attrs
import numpy as np

from textmargin import ConfigError
from textmargin.protocols import Context
from textmargin_plugins.svm import rounds, smo


class KernelRows(Protocol):
    """Rows of the kernel matrix. Up to `capacity` of them can be in `storage` at once."""

    @property
    def kernel(self) -> Any: ...

    @property
    def storage(self) -> np.ndarray: ...

    @property
    def capacity(self) -> int: ...

    @property
    def is_whole(self) -> bool:
        """Whether every row is there, in the slot of its own number."""

    def slots(self, rows: np.ndarray) -> contextlib.AbstractContextManager[np.ndarray]: ...


@attrs.define(eq=False)
class Dual:
    """Signed coefficients, and their gradient. A document whose cost is 0 takes no part."""

    rows: KernelRows
    signs: np.ndarray
    costs: np.ndarray
    context: Context
    weights: np.ndarray = attrs.field(init=False)
    gradient: np.ndarray = attrs.field(init=False)
    bias: float = 0.0
    converged: bool = False
    steps: int = 0

    def __attrs_post_init__(self) -> None:
        self.weights = np.zeros(len(self.signs))
        self.gradient = self.signs.copy()

    def scores(self) -> np.ndarray:
        """The score of every document, including those that take no part."""
        return self.signs - self.gradient + self.bias

    def squared_norm(self) -> float:
        """‖w‖²."""
        return float(np.sum(self.weights * (self.signs - self.gradient)))

    def violations(self) -> np.ndarray:
        """How far each document's gradient is from the bias, in a direction that it can move."""
        lower, upper = self._bounds()
        extremes = smo.extremes(self.gradient, smo.barriers(self.weights, lower, upper))
        excess = self.gradient - self._bias(lower, upper, *extremes)
        return np.maximum(excess * (self.weights < upper), -excess * (self.weights > lower))

    def _bounds(self) -> tuple[np.ndarray, np.ndarray]:
        signed_costs = self.signs * self.costs
        return np.minimum(signed_costs, 0), np.maximum(signed_costs, 0)

    def solve(self, tolerance: float, max_steps: int) -> None:
        """Go on from the present coefficients until the gap is within the tolerance."""
        lower, upper = self._bounds()
        rows = self.rows
        tally = np.array([self.steps, 0, 0, 0, 0], np.int64)
        ends = np.zeros(2)
        members = np.empty(min(rounds.LARGEST_SET, rows.capacity), np.int64)
        step_limit = min(int(max_steps), 2**62)
        count = 0
        while True:
            self.context.check()
            with rows.slots(members[:count]) as slots:
                count = rounds.run(
                    rows.storage,
                    rows.is_whole,
                    slots,
                    members,
                    self.gradient,
                    self.weights,
                    lower,
                    upper,
                    float(tolerance),
                    step_limit,
                    tally,
                    ends,
                )
            if not count:
                break
        highest, lowest = ends.tolist()
        self.steps = int(tally[0])
        self.converged = highest - lowest <= tolerance
        if not np.isfinite(self.gradient).all():
            raise ConfigError(
                f"kernel {self.rows.kernel!r} gave NaN or infinity on these vectors; "
                "change its options, or scale the vectors down"
            )
        self.bias = self._bias(lower, upper, highest, lowest)

    def prune(self, tolerance: float, max_steps: int) -> np.ndarray:
        """Solve, removing documents whose alpha reaches its cost until none does. Returns them."""
        taking_part = self.costs > 0
        while True:
            self.solve(tolerance, max_steps)
            to_prune = (np.abs(self.weights) >= self.costs) & (self.costs > 0)
            for side in (self.signs > 0, self.signs < 0):
                members = np.flatnonzero(side & (self.costs > 0))
                if len(members) and to_prune[members].all():  # a class keeps its best-fitted member
                    to_prune[members[np.argmax((self.signs * self.scores())[members])]] = False
            if not (to_prune.any() and self.converged):
                return np.flatnonzero(taking_part & (self.costs == 0))
            self.restart(np.where(to_prune, 0, self.costs))

    def restart(self, costs: np.ndarray) -> None:
        """Change the costs, keeping as much of the solution as stays feasible."""
        weights = np.clip(self.weights, -costs, costs)
        excess = weights.sum()
        # The excess comes off the largest coefficients, which most likely balanced the removed.
        heavy = np.flatnonzero(weights * excess > 0)
        heavy = heavy[np.argsort(-np.abs(weights[heavy]), kind="stable")]
        sizes = np.abs(weights[heavy])
        cuts = np.clip(abs(excess) - (np.cumsum(sizes) - sizes), 0, sizes)
        weights[heavy] -= np.sign(excess) * cuts
        changes = weights - self.weights
        changed = np.flatnonzero(changes)
        batch = min(rounds.USUAL_SET, self.rows.capacity)
        for start in range(0, len(changed), batch):
            with self.rows.slots(changed[start : start + batch]) as slots:
                own = changes[changed[start : start + batch]]
                smo.update_gradient(self.rows.storage, slots, own, self.gradient)
        self.weights = weights
        self.costs = costs

    def _bias(self, lower: np.ndarray, upper: np.ndarray, highest: float, lowest: float) -> float:
        free = (self.weights > lower) & (self.weights < upper)
        if free.any():
            return float(self.gradient[free].mean())
        if not upper.any() or not lower.any():  # a fold can hold out a whole class
            return 1.0 if upper.any() else -1.0
        return (highest + lowest) / 2
