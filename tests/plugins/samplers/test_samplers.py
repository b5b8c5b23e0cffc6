import numpy as np
import pytest
from scipy import sparse

from textmargin.protocols import Choices, Context
from textmargin_plugins.samplers.diverse import Diverse
from textmargin_plugins.samplers.margin import Margin


def clusters(sizes, noise=0.08):
    """Unit vectors around an axis for each cluster, and each one's cluster."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    rows = np.eye(100)[owners] + np.random.default_rng(0).normal(0, noise, (len(owners), 100))
    return sparse.csr_array(rows / np.linalg.norm(rows, axis=1, keepdims=True), dtype="f4"), owners


@pytest.mark.parametrize("sampler", [Diverse(), Margin()])
def test_with_no_model_each_cluster_gets_a_pick_the_largest_first(sampler):
    vectors, owners = clusters([20, 100, 50, 30])
    assert owners[sampler.pick(Choices(vectors, vectors[:0]), 4, Context())].tolist() == [
        1,
        2,
        3,
        0,
    ]
    assert 1 not in owners[sampler.pick(Choices(vectors, vectors[20:30]), 3, Context())]


def test_near_duplicates_come_only_when_nothing_else_is_left():
    vectors, _ = clusters([10, 10, 10], noise=0.01)
    scores = np.column_stack([np.arange(30.0), np.zeros(30)])
    choices = Choices(vectors, vectors[:0], scores, np.array([5, 5]))
    assert Margin(1, 0).pick(choices, 5, Context()).tolist() == [0, 10, 20, 1, 2]


def test_likely_members_of_a_rare_category_are_sought_out():
    vectors, scores = sparse.eye_array(40, format="csr", dtype="f4"), np.zeros((40, 3))
    scores[:, 0], scores[:, 2], scores[39, 2] = np.linspace(0, 2, 40), -2, -1
    picks = {
        support: Margin(1, 0.15).pick(
            Choices(vectors, vectors[:0], scores, np.array(support)), 7, Context()
        )
        for support in ((20, 20, 1), (20, 20, 20))
    }
    assert picks[20, 20, 1].tolist() == [0, 1, 2, 3, 4, 5, 39]
    assert picks[20, 20, 20].tolist() == list(range(7))


def test_with_several_labels_the_nearest_threshold_counts():
    vectors, scores = (
        sparse.eye_array(3, format="csr", dtype="f4"),
        np.array([[1, 1], [2, -0.1], [0.5, -3]]),
    )
    choices = Choices(vectors, vectors[:0], scores, np.array([5, 5]), single_label=False)
    assert Margin(1, 0).pick(choices, 3, Context()).tolist() == [1, 2, 0]


def test_doubtful_picks_are_spread_over_what_is_doubtful():
    vectors, owners = clusters([30, 30, 30, 200])
    scores = np.column_stack([np.linspace(0, 2, 290), np.zeros(290)])
    choices = Choices(vectors, vectors[:0], scores, np.array([5, 5]))
    assert owners[Margin(1, 0).pick(choices, 3, Context())].tolist() == [0, 0, 0]
    assert owners[Margin(30, 0).pick(choices, 3, Context())].tolist() == [0, 1, 2]
