import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from textmargin.protocols import Context, Points
from textmargin_plugins.clusterers.graph import NeighbourLists
from textmargin_plugins.clusterers.number import modularity
from textmargin_plugins.clusterers.spectral import Spectral


def blobs(sizes):
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    vectors = rng.normal(size=(len(sizes), 60))[truth] + 0.6 * rng.normal(size=(len(truth), 60))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return Points(sparse.csr_array(vectors, dtype=np.float32), slice(20, 60)), truth


def test_the_neighbours_are_those_of_scikit_learn():
    points, _ = blobs([400, 400, 400])  # more than are compared at once
    found = NeighbourLists.of(points, 7, Context(jobs=1))
    distances, rows = NearestNeighbors(metric="cosine").fit(points.vectors).kneighbors(None, 7)
    assert np.allclose(found.similarity, 1 - distances, atol=1e-5)
    assert np.mean(found.rows == rows) > 0.999


def test_the_modularity_of_two_joined_triangles():
    edges = np.array([(0, 1), (1, 2), (0, 2), (3, 4), (4, 5), (3, 5), (2, 3)])
    graph = sparse.csr_array((np.ones(7), edges.T), (6, 6))
    assert modularity(graph + graph.T, np.array([0, 0, 0, 1, 1, 1])) == pytest.approx(5 / 14)


@pytest.mark.parametrize("sizes", [[40] * 3, [25] * 12, [90, 60, 30, 20, 15], [600, 50, 50]])
@pytest.mark.parametrize("is_given", [True, False])
def test_it_finds_planted_groups_and_their_number(sizes, is_given):
    points, truth = blobs(sizes)
    groups = Spectral().cluster(points, len(sizes) if is_given else None, Context(jobs=1))
    assert adjusted_rand_score(truth, groups) == 1


def test_with_little_memory_the_tree_has_only_some_of_the_rows():
    points, truth = blobs([100] * 4)
    groups = Spectral().cluster(points, 4, Context(jobs=1, memory=100_000))
    assert adjusted_rand_score(truth, groups) == 1


@pytest.mark.parametrize("n", range(1, 9))
def test_ties_still_give_the_number_asked_for(n):
    vectors = sparse.csr_array(np.eye(2, dtype=np.float32)[[0, 1] * 4])
    assert len(set(Spectral().cluster(Points(vectors), n, Context(jobs=1)))) == n
