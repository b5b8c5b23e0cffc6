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


def test_rbf_in_float32_is_the_exponential_within_rounding():
    exponents = np.linspace(-86, 5, 100_003, dtype=np.float32)[None]
    values = RBF(0.5).from_dots(exponents, np.zeros((1, 1), "f4"), np.zeros_like(exponents))
    assert values.dtype == np.float32
    np.testing.assert_allclose(values, np.exp(exponents.astype(float)), rtol=5e-7)


def test_rbf_in_float32_keeps_the_special_values():
    exponents = np.array([[0, -200, -1e30, -np.inf, np.nan, np.inf]], np.float32)
    values = RBF(0.5).from_dots(exponents, np.zeros((1, 1), "f4"), np.zeros_like(exponents))
    np.testing.assert_array_equal(values, [[1, 0, 0, 0, np.nan, np.inf]])


@pytest.mark.parametrize(
    ("left", "right"), [((3, 1), (1, 3)), ((1, 3), (3, 1)), ((3,), (3,)), ((), (3, 3))]
)
def test_rbf_takes_lengths_of_any_shape_that_broadcasts(left, right):
    random = np.random.default_rng(0)
    dots, left, right = (random.random(shape, np.float32) for shape in ((3, 3), left, right))
    expected = np.exp(-0.8 * (left + right - 2 * dots))
    np.testing.assert_allclose(RBF(0.8).from_dots(dots, left, right), expected, rtol=1e-6)
