import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import textmargin as tm
from textmargin.sklearn import TextClassifier, TextVectorizer, VectorClassifier


def values(corpus):
    return [labels[0] for labels in corpus.labels]


@pytest.fixture
def tagged(tagged_tickets):
    vectors = TextVectorizer().fit_transform(tagged_tickets.texts)
    return vectors, MultiLabelBinarizer().fit_transform(tagged_tickets.labels)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("settings", [{}, {"learner": "linear-svm"}, {"kernel": "rbf"}], ids=str)
def test_check_estimator(settings):
    results = check_estimator(VectorClassifier(**settings), on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert len(results) > 40 and not failed


def test_binary_scores_match_svc(tagged):
    X, Y = tagged
    y = np.where(Y[:, 0], "yes", "no")
    ours = VectorClassifier("svm:C=10", "rbf:gamma=0.8").fit(X, y)
    theirs = SVC(C=10, gamma=0.8).fit(X, y)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=0.01)
    assert ours.predict(X).tolist() == theirs.predict(X).tolist()


def test_columns_follow_classes_where_text_would_sort_otherwise():
    y = np.arange(36) % 12
    X = np.eye(12)[y]
    fitted = VectorClassifier("linear-svm", folds=2).fit(X, y)
    assert fitted.decision_function(X).argmax(axis=1).tolist() == y.tolist()
    assert fitted.predict_proba(X).argmax(axis=1).tolist() == y.tolist()


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.coo_array, pd.DataFrame])
def test_indicator_with_an_empty_and_a_full_column(tagged, form):
    X, Y = tagged
    Y = np.column_stack([np.zeros(len(Y), int), Y, np.ones(len(Y), int)])
    fitted = VectorClassifier("linear-svm").fit(X, form(Y))
    assert (fitted.predict(X) == Y).all()
    assert ((fitted.decision_function(X) > 0) == Y).all()


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, np.ndarray.tolist])
def test_a_single_column_is_binary(tagged, form):
    X, Y = tagged
    scores = VectorClassifier("linear-svm").fit(X, form(Y[:, :1])).decision_function(X)
    assert (scores > 0).tolist() == (Y[:, 0] == 1).tolist()


def test_wide_unsorted_and_repeated_indices(tagged):
    X, Y = tagged
    order = np.concatenate(
        [np.arange(a, b)[::-1] for a, b in zip(X.indptr, X.indptr[1:], strict=False)]
    )
    messy = sparse.csr_matrix(
        (np.repeat(X.data[order] / 2, 2), np.repeat(X.indices[order], 2), X.indptr * 2), X.shape
    )
    messy.indices, messy.indptr = messy.indices.astype(np.int64), messy.indptr.astype(np.int64)
    before = messy.indices.copy()
    expected = VectorClassifier(kernel="rbf").fit(X, Y).decision_function(X)
    found = VectorClassifier(kernel="rbf").fit(messy, Y).decision_function(messy)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert (messy.indices == before).all()


def test_nan_is_named(tagged):
    X, Y = tagged
    X.data[0] = np.nan
    with pytest.raises(tm.DataError, match="vector 1 holds NaN"):
        VectorClassifier("linear-svm").fit(X, Y)


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (["a", "a", "a"], "one class"),
        (["a", "b"], "3 documents but 2 rows"),
        ([0.5, 1.5, 2.25], "Unknown label type"),
        (pd.Series(["a", None, "b"]), "missing"),
        (["a", None, "b"], "one type|Unknown label type"),
        (np.array([[0, 2], [1, 0], [1, 1]]), "zeros and ones"),
        ([["a"], "b", ["c"]], "mixes"),
        (None, "requires y"),
    ],
)
def test_bad_targets(y, cause):
    with pytest.raises(tm.DataError, match=cause):
        TextClassifier("linear-svm").fit(["one", "two", "three"], y)


@pytest.mark.parametrize("X", ["one text", np.eye(2), pd.DataFrame({"a": ["x"], "b": ["y"]})])
def test_texts_must_be_a_column(X):
    with pytest.raises(tm.DataError, match="column"):
        TextClassifier("linear-svm").fit(X, ["a", "b"])


def test_text_classifier_on_pandas_with_clone_pickle_and_save(tickets, tmp_path):
    table = pd.DataFrame({"text": tickets.texts, "team": values(tickets)}).sample(
        frac=1, random_state=0
    )
    fitted = clone(TextClassifier("linear-svm")).fit(
        table[["text"]], table["team"].astype("category")
    )
    assert pickle.loads(pickle.dumps(fitted)).score(table["text"], table["team"]) == 1
    fitted.model_.save(tmp_path / "m.tm")
    assert tm.load(tmp_path / "m.tm").predict("refund my invoice") == [["billing"]]


def test_lists_of_labels(tagged_tickets):
    texts, labels = pd.Series(tagged_tickets.texts), pd.Series(tagged_tickets.labels)
    classifier = TextClassifier("linear-svm")
    assert cross_val_score(classifier, texts, labels, cv=KFold(3)).min() > 0.8
    predicted = classifier.fit(texts, labels).predict(texts)
    assert predicted.tolist() == [sorted(row) for row in labels]


def test_grid_search_prefers_the_tokenizer_that_keeps_the_signal():
    texts, y = ["route 66", "route 101"] * 6, [0, 1] * 6
    grid = {"tokenizer": ["words:digits=false", "words"]}
    search = GridSearchCV(TextClassifier("linear-svm"), grid, cv=2).fit(texts, y)
    assert search.best_params_ == {"tokenizer": "words"} and search.best_score_ == 1


@pytest.mark.parametrize("last", [LogisticRegression(), VectorClassifier(kernel="rbf")])
def test_vectorizer_in_a_searched_pipeline(tickets, last):
    grid = {"textvectorizer__selector": ["df:k=2", None]}
    search = GridSearchCV(make_pipeline(TextVectorizer(), last), grid, cv=2, error_score="raise")
    search.fit(pd.Series(tickets.texts), values(tickets))
    assert search.best_params_ == {"textvectorizer__selector": None} and search.best_score_ > 0.9


@pytest.mark.parametrize("tokenizer", ["words", ["words:ngrams=2,min_df=3", "chars:min_df=3"]])
def test_vectorizer_gives_the_vectors_of_training(tickets, tokenizer):
    vectorizer = TextVectorizer(tokenizer)
    expected = tm.train(tickets, tokenizer=tokenizer, learner="linear-svm").vectors(tickets)
    assert (vectorizer.fit_transform(tickets.texts) != expected).nnz == 0
    again = pickle.loads(pickle.dumps(vectorizer))
    assert (again.transform(tickets.texts) != expected).nnz == 0
    assert "invoice" in again.get_feature_names_out()[again.transform(["invoice"]).indices]


def test_unfitted_estimators_say_so():
    for use in (TextVectorizer().transform, TextClassifier().predict):
        with pytest.raises(NotFittedError):
            use(["text"])
