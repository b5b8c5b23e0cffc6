"""The `random` sampler."""

from typing import ClassVar

import attrs
import numpy as np

from textmargin.protocols import Choices, Context


@attrs.frozen
class Uniform:
    """Documents picked at random. Only such picks give a fair measure of a model."""

    is_random: ClassVar = True

    def pick(self, choices: Choices, n: int, context: Context) -> np.ndarray:
        return np.random.default_rng(context.seed).permutation(choices.vectors.shape[0])[:n]
