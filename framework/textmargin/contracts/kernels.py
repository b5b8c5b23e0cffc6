"""Measures of similarity between documents."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np
from scipy import sparse


@runtime_checkable
class DotKernel(Protocol):
    """A kernel that is a function of dot products.

    If its attribute `is_linear` is true, it is the dot product itself, so its model is one vector.
    """

    def from_dots(
        self, dots: np.ndarray, left_sq: np.ndarray, right_sq: np.ndarray, /
    ) -> np.ndarray:
        """Kernel values. The squared lengths broadcast against `dots`; change none of them."""


@runtime_checkable
class BlockKernel(Protocol):
    """Any other kernel on vectors."""

    def block(self, left: sparse.csr_array, right: sparse.csr_array, /) -> np.ndarray:
        """The kernel value of each left row with each right row."""


@runtime_checkable
class TextKernel(Protocol):
    """A kernel on the texts themselves. A model that has one needs no features."""

    def text_block(self, left: Sequence[str], right: Sequence[str], /) -> np.ndarray:
        """The kernel value of each left text with each right text."""


Kernel: TypeAlias = DotKernel | BlockKernel | TextKernel


@runtime_checkable
class FiniteKernel(Protocol):
    """A kernel whose feature space has a finite dimension, which tightens the VC bound."""

    def dimension(self, n_features: int, /) -> int: ...
