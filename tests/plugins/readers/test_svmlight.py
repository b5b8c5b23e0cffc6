import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

import textmargin as tm


@pytest.fixture
def vectors(tmp_path):
    def save_and_read(content):
        (tmp_path / "a.dat").write_text(content)
        return tm.read(tmp_path / "a.dat")

    return save_and_read


def test_labels_comments_and_rows_with_no_feature(vectors):
    corpus = vectors("# head\n+1 qid:3 3:2 1:0.5 # note\n1.0 2:1e-1\n-1\n2,3 1:1\n")
    assert corpus.labels == [["1"], ["1"], ["-1"], ["2", "3"]]
    expected = [[0, 0.5, 0, 2], [0, 0, 0.1, 0], [0, 0, 0, 0], [0, 1, 0, 0]]
    np.testing.assert_allclose(corpus.vectors.toarray(), expected)


def test_what_scikit_learn_writes_reads_back(tmp_path):
    matrix = np.array([[1.5, 0, 2], [0, 3, 0], [0, 0, 0], [4, 0, 0]])
    labels = np.array([[1, 1], [0, 0], [0, 0], [0, 1]])
    dump_svmlight_file(matrix, labels, str(tmp_path / "a"), multilabel=True)
    corpus = tm.read(tmp_path / "a")
    assert corpus.labels == [["0", "1"], [], [], ["1"]]
    np.testing.assert_array_equal(corpus.vectors.toarray(), matrix)


def test_columns_stay_aligned_between_files(vectors):
    model = tm.train(vectors("1 0:0.1 1:1\n2 2:1\n3 3:1\n" * 3), learner="rocchio")
    assert model.predict(vectors("1 1:1\n2 2:1\n")) == [["1"], ["2"]]
    assert model.predict(vectors("3 3:1 9:0.1\n1 1:1\n")) == [["3"], ["1"]]


def test_a_row_with_no_label_is_a_negative_for_every_category(vectors):
    corpus = vectors("1 1:1\n2 2:1\n 3:1\n4:1\n" * 3)
    assert corpus.labels[:4] == [["1"], ["2"], [], []]
    assert tm.train(corpus, learner="linear-svm").predict(corpus) == corpus.labels


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1 99999999999:1", "over the limit"),
        ("1 1:nan", "NaN"),
        ("1 1:1 1:2", "twice"),
        ("1 1:1 2:", "expected index:value"),
        ("1 -2:1", "expected index:value"),
    ],
)
def test_bad_rows_are_refused_by_line(vectors, row, message):
    with pytest.raises(tm.DataError, match=f"line 3: .*{message}"):
        vectors(f"1 1:1\n2 2:1\n{row}\n")


def test_zero_beside_plus_and_minus_one_is_unlabelled(stream):
    content = "0 1:1\n+1 1:1\n-1 2:1\n 2:1\n"
    with pytest.warns(tm.TextmarginWarning, match="svmlight:zero="):
        assert stream("a", content).labels == [
            ([], False),
            (["1"], True),
            (["-1"], True),
            ([], True),
        ]
    assert stream("a", content, format="svmlight:zero=class").labels[0] == (["0"], True)
    assert stream("a", "0 1:1\n", format="svmlight:zero=unlabelled").labels == [([], False)]


@pytest.mark.parametrize("others", ["1 1:1\n", "1 1:1\n-1 1:1\n2 1:1\n"])
def test_elsewhere_zero_is_a_class(vectors, others):
    assert vectors("0 1:1\n" + others).labels[0] == ["0"]


def test_a_cost_is_no_feature(vectors):
    with pytest.warns(tm.TextmarginWarning, match="line 1 and 1 more: cost: is ignored"):
        corpus = vectors("+1 cost:2.5 1:1\n-1 1:3 cost:2\n")
    assert corpus.vectors.toarray().tolist() == [[0, 1], [0, 3]]
