"""One category's dual problem, solved by decomposition. It sees only rows of the kernel matrix."""

import math

import attrs
import numpy as np

from textmargin import ConfigError
from textmargin.protocols import Context
from textmargin_plugins.svm import smo
from textmargin_plugins.svm.cache import KernelRows

# The first gradients say little, so working sets start small and grow with each round.
_FIRST_SET, _USUAL_SET = 16, 256
# A problem that is still going after this many visits to each support vector is ill-conditioned,
# and does better with all of them in one set.
_SWEEPS_BEFORE_GROWING, _LARGEST_SET = 4, 1024
# A set's own gap is cut to this share of the whole gap; more would be undone by later rounds.
_INNER_SHARE = 0.25
_STEPS_PER_MEMBER = 50


@attrs.define(eq=False)
class Dual:
    """Signed weights, and their gradient. A document whose cost is 0 takes no part."""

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
        self.weights, self.gradient = np.zeros(len(self.signs)), self.signs.copy()

    def scores(self) -> np.ndarray:
        """For every document, including those that take no part."""
        return self.signs - self.gradient + self.bias

    def squared_norm(self) -> float:
        """‖w‖²."""
        return float(np.sum(self.weights * (self.signs - self.gradient)))

    def solve(self, tolerance: float, max_steps: int) -> None:
        """Go on from the present weights until the gap is within the tolerance."""
        signed_costs = self.signs * self.costs
        lower, upper = np.minimum(signed_costs, 0), np.maximum(signed_costs, 0)
        state = self.gradient, self.weights, lower, upper
        size, ceiling, visits = _FIRST_SET, _USUAL_SET, 0
        bins = np.empty((2, len(self.signs)), np.int16)
        while True:
            self.context.check()
            highest, lowest = smo.extremes(*state)
            self.converged = highest - lowest <= tolerance
            if self.converged or self.steps >= max_steps or not math.isfinite(highest - lowest):
                break
            members = np.empty(min(size, self.rows.capacity), np.int64)
            counts = np.zeros((2, smo.BINS), np.int32)
            count = smo.select(*state, highest, lowest, bins, counts, members)
            members = members[:count]
            changes, work = np.empty(count), np.empty((5, count))
            inner = max(_INNER_SHARE * (highest - lowest), tolerance / 2)
            limit = min(_STEPS_PER_MEMBER * count, max_steps - self.steps)
            with self.rows.slots(members) as slots:
                block = np.empty((count, count), np.float32)
                steps = smo.optimise(
                    self.rows.storage, slots, members, *state, inner, limit, work, block, changes
                )
                visits += self._update(slots, changes)
            if not steps:  # only values that are not finite leave a gap with no step to take
                break
            # A round costs a pass over all documents, even if it takes few steps.
            self.steps += max(steps, count)
            if visits > _SWEEPS_BEFORE_GROWING * np.count_nonzero(self.weights):
                ceiling = _LARGEST_SET
            size = min(2 * size, ceiling)
        if not np.isfinite(self.gradient).all():
            raise ConfigError(
                f"kernel {self.rows.kernel!r} gave NaN or infinity on these vectors; "
                "change its options, or scale the vectors down"
            )
        self.bias = self._bias(lower, upper, highest, lowest)

    def prune(self, tolerance: float, max_steps: int) -> np.ndarray:
        """Solve, removing documents whose weight reaches its cost until none does. Returns them."""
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
        # The excess comes off the largest weights, which were most likely balancing the removed.
        heavy = np.flatnonzero(weights * excess > 0)
        heavy = heavy[np.argsort(-np.abs(weights[heavy]), kind="stable")]
        sizes = np.abs(weights[heavy])
        cuts = np.clip(abs(excess) - (np.cumsum(sizes) - sizes), 0, sizes)
        weights[heavy] -= np.sign(excess) * cuts
        changes = weights - self.weights
        changed, batch = np.flatnonzero(changes), min(_USUAL_SET, self.rows.capacity)
        for start in range(0, len(changed), batch):
            with self.rows.slots(changed[start : start + batch]) as slots:
                self._update(slots, changes[changed[start : start + batch]])
        self.weights, self.costs = weights, costs

    def _update(self, slots: np.ndarray, changes: np.ndarray) -> int:
        moved = changes.nonzero()[0]
        padded = np.zeros(-(-len(moved) // 4) * 4, np.int64)
        padded[: len(moved)] = moved
        amounts = changes[padded]
        amounts[len(moved) :] = 0
        smo.update_gradient(self.rows.storage, slots[padded], amounts, self.gradient)
        return len(moved)

    def _bias(self, lower: np.ndarray, upper: np.ndarray, highest: float, lowest: float) -> float:
        free = (self.weights > lower) & (self.weights < upper)
        if free.any():
            return float(self.gradient[free].mean())
        if not upper.any() or not lower.any():  # a fold can hold out a whole class
            return 1.0 if upper.any() else -1.0
        return (highest + lowest) / 2
