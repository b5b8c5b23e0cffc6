import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import textmargin as tm


def test_a_string_is_one_label_and_a_list_is_several():
    assert tm.Corpus(["a", "b"], ["oil", "tea"]).labels == [["oil"], ["tea"]]
    assert tm.Corpus(["a"], [["oil", "tea", "oil"]]).labels == [["oil", "tea"]]


def test_pandas_columns_with_gaps():
    frame = pd.DataFrame({"text": ["a", None, "c"], "label": [1, None, 2]}, index=[9, 8, 7])
    corpus = tm.Corpus(frame["text"], frame["label"])
    assert (corpus.texts, corpus.labels) == (["a", "", "c"], [["1"], [], ["2"]])


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["a", "b"], ["x"], "2 documents but 1 labels"),
        ("ab", ["x", "y"], "must be a list"),
        (["a", "b"], "xy", "must be a list"),
        (["a", 3], ["x", "y"], "text 2 is of type int"),
        (pd.DataFrame({"a": ["x"]}), ["x"], "one column"),
        (sparse.csr_array([[1.0], [np.nan]]), ["x", "y"], "vector 2 holds NaN"),
    ],
)
def test_bad_arguments(texts, labels, message):
    with pytest.raises(tm.DataError, match=message):
        tm.Corpus(texts, labels)


def test_untidy_sparse_matrices_are_accepted_and_left_alone():
    indices, starts = np.array([2, 0, 2], np.int64), np.array([0, 3], np.int64)
    matrix = sparse.csr_array((np.array([1, 5, 2], np.float32), indices, starts), (1, 3))
    vectors = tm.Corpus(matrix).vectors
    assert (vectors.indices.tolist(), vectors.data.tolist()) == ([0, 2], [5, 3])
    assert matrix.indices.tolist() == [2, 0, 2]
