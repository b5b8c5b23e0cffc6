import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.neighbors import kneighbors_graph

from textmargin.protocols import Context, PartlyLabelled, Problem
from textmargin_plugins.labellers.graph import neighbour_graph
from textmargin_plugins.labellers.neighbours import Neighbours


def given(vectors, scores=None, embedding=None):
    """With a learner that always gives these scores."""
    known = Problem(np.ones((2, vectors.shape[1])), np.eye(2), single_label=True)
    scorer = type("Fixed", (), {"scores": staticmethod(lambda _: scores)})
    return PartlyLabelled(known, vectors, lambda _: scorer, embedding)


@pytest.mark.parametrize("embedding", [None, slice(100, 140)])
def test_the_graph_has_scikit_learns_neighbours(embedding):
    rng = np.random.default_rng(0)
    terms = rng.random((80, 100)) * (rng.random((80, 100)) < 0.15)
    vectors = terms if embedding is None else np.hstack([terms, rng.normal(size=(80, 40))])
    edges = kneighbors_graph(vectors[:, embedding or slice(None)], 4, metric="cosine").toarray()
    weights = edges * edges.T + 0.1 * edges
    found = neighbour_graph(given(vectors, embedding=embedding), 4, Context()).toarray()
    np.testing.assert_allclose(found, weights / weights.sum(axis=1, keepdims=True), atol=1e-6)


def noisy(sizes):
    vectors, truth = make_blobs(sizes, centers=5 * np.eye(2, 8), random_state=0)
    noise = np.random.default_rng(0).normal(0, 0.4, (len(truth), 2))
    return given(vectors, np.eye(2)[truth] + noise), truth


def test_neighbours_cancel_noise_that_plain_self_training_keeps():
    data, truth = noisy([150, 150])
    mistakes = {}
    for k in (0, 10):
        rows, labels = Neighbours(k=k, share=1).label(data, Context())
        mistakes[k] = np.sum(labels.toarray().argmax(axis=1) != truth[rows])
    assert mistakes[0] > 8 and mistakes[10] < mistakes[0] / 4


def test_uneven_categories_are_not_forced_to_be_even():
    data, _ = noisy([285, 15])
    assert Neighbours().label(data, Context())[1].toarray()[:, 1].mean() < 0.08
