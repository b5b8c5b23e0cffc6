import numpy as np
import pytest
from sklearn.metrics.pairwise import pairwise_kernels

from textmargin_plugins.kernels.standard import RBF, Linear, Polynomial, Sigmoid


@pytest.mark.parametrize(
    ("kernel", "peer"),
    [
        (Linear(), {"metric": "linear"}),
        (Polynomial(4, 0.5, 2), {"metric": "poly", "degree": 4, "gamma": 0.5, "coef0": 2}),
        (RBF(0.3), {"metric": "rbf", "gamma": 0.3}),
        (Sigmoid(0.2, -1), {"metric": "sigmoid", "gamma": 0.2, "coef0": -1}),
    ],
)
def test_values_match_scikit_learn(kernel, peer):
    left, right = np.random.default_rng(0).normal(size=(2, 5, 3))
    lengths = (left**2).sum(axis=1)[:, None], (right**2).sum(axis=1)[None]
    values = kernel.from_dots(left @ right.T, *lengths)
    assert values == pytest.approx(pairwise_kernels(left, right, **peer))
