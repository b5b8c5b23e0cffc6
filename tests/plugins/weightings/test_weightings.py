import math

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from textmargin.protocols import TermStatistics
from textmargin_plugins.weightings.bm25 import BM25
from textmargin_plugins.weightings.frequency import Binary, TermFrequency, TfIdf

COUNTS = sparse.csr_array(np.array([[2, 1, 0], [0, 0, 0], [1, 0, 3], [1, 0, 0]], np.float32))


def weigh(weighting):
    return weighting.fit(TermStatistics.of(COUNTS)).transform(COUNTS).toarray()


def test_tfidf_is_the_papers():
    row = np.array([2 * math.log(4 / 3), math.log(4), 0])
    assert weigh(TfIdf())[0] == pytest.approx(row / np.linalg.norm(row))
    assert not weigh(TfIdf())[1].any()


@pytest.mark.parametrize("sublinear", [False, True])
def test_smooth_tfidf_is_scikit_learns(sublinear):
    expected = TfidfTransformer(sublinear_tf=sublinear).fit_transform(COUNTS).toarray()
    assert weigh(TfIdf(sublinear, smooth=True)) == pytest.approx(expected)


def test_counts_and_presence():
    assert weigh(TermFrequency(normalize=False)).tolist() == COUNTS.toarray().tolist()
    assert weigh(Binary())[2] == pytest.approx([0.5**0.5, 0, 0.5**0.5])


def test_bm25_by_its_formula():
    # Three occurrences in a document of twice the mean length, of a term in 1 of 4 documents.
    expected = math.log(1 + 3.5 / 1.5) * 3 * 2.2 / (3 + 1.2 * (0.25 + 0.75 * 2))
    assert weigh(BM25(normalize=False))[2, 2] == pytest.approx(expected)
