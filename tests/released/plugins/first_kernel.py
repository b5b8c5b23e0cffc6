import attrs
import numpy as np

import textmargin
from textmargin.protocols import Kernel


@attrs.frozen
class FirstKernelKernel:
    """1 / (1 + gamma * squared distance)."""

    gamma: float = textmargin.option(1.0, "How quickly similarity falls with distance.", above=0)

    # A kernel that is no function of dot products defines block(left, right) instead.
    def from_dots(self, dots: np.ndarray, left_sq: np.ndarray, right_sq: np.ndarray) -> np.ndarray:
        squared_distances: np.ndarray = np.maximum(left_sq + right_sq - 2 * dots, 0)
        return 1 / (1 + self.gamma * squared_distances)


@textmargin.hookimpl
def textmargin_kernels() -> dict[str, type[Kernel]]:
    return {"first-kernel": FirstKernelKernel}
