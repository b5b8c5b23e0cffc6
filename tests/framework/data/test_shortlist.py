import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from textmargin.protocols import Shortlist


@given(seed=st.integers(0, 999), width=st.integers(1, 30), count=st.integers(1, 8))
def test_the_best_few_agree_with_the_whole_matrix(seed, width, count):
    rng = np.random.default_rng(seed)
    scores, marks = rng.normal(size=(6, width)).astype("f4"), rng.random((6, width)) < 0.3
    best = Shortlist.whole(scores).best(count)
    assert best.columns.tolist() == np.argsort(-scores)[:, :count].tolist()
    listed = best.dense(best.columns >= 0)
    assert np.array_equal(best.dense()[listed], scores[listed])
    assert (best.dense() < best.scores[:, -1:])[~listed].all()
    kept = best.scatter(best.gather(sparse.csr_array(marks)))
    assert np.array_equal(kept.toarray(), marks & listed)


def test_lists_of_several_lengths_stack_with_empty_places():
    first = Shortlist.of(np.array([[2]]), np.array([[-5.0]]), 3)
    both = Shortlist.stacked([first, Shortlist.of(np.array([[1, 0]]), np.array([[0.5, 1.0]]), 3)])
    assert both.columns.tolist() == [[2, -1], [1, 0]]
    assert both.scores.argmax(axis=1).tolist() == [0, 1]
    assert both.score_of(2).tolist() == [-5, -np.inf]
    assert both.scatter(np.ones((2, 2), bool)).toarray().tolist() == [[0, 0, 1], [1, 1, 0]]
    assert both.renumbered(np.array([3, 2, 0]), 4).columns.tolist() == [[0, -1], [2, 3]]


def test_the_best_of_many_scores_are_the_highest_with_or_without_ties():
    scores = np.random.default_rng(0).normal(size=(40, 60)).astype(np.float32)
    scores[::2] = scores[::2].round()
    best = Shortlist.whole(scores).best(5)
    assert (best.scores == -np.sort(-scores, axis=1)[:, :5]).all()
    assert (np.take_along_axis(scores, best.columns, 1) == best.scores).all()
    assert all(len(set(row)) == 5 for row in best.columns.tolist())
