"""Estimators that earlier releases pickled still load, and answer as they did."""

import copy
import json
import pickle
import pickletools
import runpy
import subprocess
import sys
from pathlib import Path

import attrs
import numpy as np
import pytest
from sklearn.base import clone

import textmargin as tm
from textmargin.sklearn import TextClassifier, TextVectorizer

FOLDER = Path(__file__).parent / "pickles"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
MAKE = runpy.run_path(str(FOLDER / "make.py"))
# Users' pickles will name these for ever. A new name here is a new promise.
STABLE_NAMES = {
    "textmargin.components.registry",
    "textmargin.model.model",
    "textmargin.sklearn",
    "textmargin.sklearn.targets",
}

pytestmark = pytest.mark.filterwarnings(
    "ignore:Trying to unpickle", "ignore::textmargin.TextmarginWarning"
)


def stored(name):
    return pickle.loads((FOLDER / name).read_bytes())


def modules_named(estimator):
    texts = (argument for _, argument, _ in pickletools.genops(pickle.dumps(estimator)))
    return {x for x in texts if isinstance(x, str) and x.startswith(("textmargin.", "textmargin_"))}


@pytest.mark.parametrize("release", ["second", "third"])
def test_a_corpus_keeps_its_labels(release):
    corpus = stored(f"{release}-corpus.pickle")
    assert corpus.labels == [["a"], [], ["a", "b"]]
    assert corpus.subset([1, 2]).labelled.tolist() == [False, True]


@pytest.mark.parametrize("name", EXPECTED)
def test_it_answers_as_it_did_and_can_be_pickled_again(name):
    estimator = stored(name)
    for each in (estimator, pickle.loads(pickle.dumps(estimator))):
        np.testing.assert_allclose(MAKE["answers"](each), EXPECTED[name], atol=2e-5)


@pytest.mark.parametrize(
    "name", [name for name in EXPECTED if not ("vector" in name or "plain" in name)]
)
def test_its_model_can_be_explained_and_saved_and_its_method_fitted_again(name, tickets, tmp_path):
    estimator, asked = stored(name), MAKE["ASKED"]
    model = estimator.model_
    assert type(model) is tm.Model
    assert tm.explain(model, asked[1])["labels"] == model.predict(asked)[1]
    model.save(tmp_path / "m.tm")
    assert tm.load(tmp_path / "m.tm").info() == model.info()
    np.testing.assert_allclose(tm.load(tmp_path / "m.tm").scores(asked), model.scores(asked))
    labels = np.ravel(tickets.labels)
    assert clone(estimator).fit(tickets.texts, labels).score(tickets.texts, labels) > 0.8


@pytest.mark.slow
def test_it_loads_where_nothing_was_imported_before():
    script = "import pickle, sys; print(*pickle.load(sys.stdin.buffer).predict(['A lost parcel']))"
    content = (FOLDER / "first-bayes.pickle").read_bytes()
    done = subprocess.run([sys.executable, "-c", script], input=content, capture_output=True)
    assert done.stdout.strip() == b"shipping", done.stderr


@pytest.mark.parametrize(
    "estimator",
    [TextClassifier("svm"), TextVectorizer(["words", "chars"], selector="ig:k=30")],
    ids=["classifier", "vectorizer"],
)
def test_a_new_pickle_names_no_class_that_may_move(estimator, tickets):
    fitted = clone(estimator).fit(tickets.texts, np.ravel(tickets.labels))
    assert modules_named(fitted) <= STABLE_NAMES
    again = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(MAKE["answers"](again), MAKE["answers"](fitted))


@attrs.frozen
class Initials:
    def tokens(self, text):
        return [word[0] for word in text.split()]


def test_a_component_with_no_name_is_copied_as_it_is():
    texts, labels = ["apple ant", "bat bee", "axe", "boat"], ["a", "b", "a", "b"]
    vectorizer = copy.deepcopy(TextVectorizer(Initials(), weighting="binary").fit(texts))
    assert vectorizer.transform(["big bus"]).toarray().tolist() == [[0, 1]]
    classifier = copy.deepcopy(TextClassifier("bayes", tokenizer=Initials()).fit(texts, labels))
    assert classifier.predict(["big bus"]).tolist() == ["b"]


def test_components_given_as_instances_gain_the_options_added_since(tickets):
    # The first release's TextClassifier(Auto(seconds=0.05)), which had no `candidates`.
    estimator = stored("first-instances.pickle")
    assert estimator.learner == tm.Registry.discover().build(
        "learner", "auto:seconds=0.05,kernels=true"
    )
    labels = np.ravel(tickets.labels)
    assert estimator.fit(tickets.texts, labels).score(tickets.texts, labels) == 1
