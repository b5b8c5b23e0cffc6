"""The paper's kernels. They use the same protocol as a third party's, with no faster path."""

import math
from typing import ClassVar

import attrs
import numpy as np

from textmargin import option


@attrs.frozen
class Linear:
    """x·y."""

    is_linear: ClassVar[bool] = True

    def from_dots(self, dots: np.ndarray, left_sq: np.ndarray, right_sq: np.ndarray) -> np.ndarray:
        return dots

    def dimension(self, n_features: int) -> int:
        return n_features


@attrs.frozen
class Polynomial:
    """(gamma x·y + coef0)^degree."""

    degree: int = option(2, "The power.", at_least=1, at_most=1000)
    gamma: float = option(1.0, "The factor on the dot product.", above=0)
    coef0: float = option(1.0, "The constant added to it.")

    def from_dots(self, dots: np.ndarray, left_sq: np.ndarray, right_sq: np.ndarray) -> np.ndarray:
        base = dots * self.gamma
        base += self.coef0
        values = base.copy()
        for _ in range(self.degree - 1):  # several times faster than np.power
            values *= base
        return values

    def dimension(self, n_features: int) -> int:
        return math.comb(n_features + self.degree, self.degree)


@attrs.frozen
class RBF:
    """exp(−gamma ‖x − y‖²)."""

    gamma: float = option(0.8, "How quickly similarity falls with distance.", above=0)

    def from_dots(self, dots: np.ndarray, left_sq: np.ndarray, right_sq: np.ndarray) -> np.ndarray:
        values = np.multiply(dots, 2 * self.gamma, order="C")
        left = self.gamma * left_sq
        right = self.gamma * right_sq
        shape = np.shape(values)
        is_table = (np.shape(left), np.shape(right)) == ((*shape[:1], 1), (1, *shape[1:]))
        if not (len(shape) == 2 and is_table and values.dtype == np.float32):
            return np.exp(values - left - right)
        from textmargin_plugins.kernels.exponential import exponentiate  # it loads numba

        exponentiate(values, np.ravel(left), np.ravel(right))
        return values


@attrs.frozen
class Sigmoid:
    """tanh(gamma x·y + coef0). It is not positive definite in general."""

    gamma: float = option(1.0, "The factor on the dot product: the paper's s.", above=0)
    coef0: float = option(0.0, "The constant added to it: the paper's c.")

    def from_dots(self, dots: np.ndarray, left_sq: np.ndarray, right_sq: np.ndarray) -> np.ndarray:
        values = dots * self.gamma
        values += self.coef0
        return np.tanh(values, out=values)
