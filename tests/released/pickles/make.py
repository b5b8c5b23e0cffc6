"""Adds this release's pickles of the estimators that are not here yet. The text is model-written.

Usage: python make.py NAME, where NAME stands for the release.
"""

import json
import pickle
import sys
from pathlib import Path

import numpy as np

import textmargin as tm
from textmargin.sklearn import TextClassifier, TextVectorizer, VectorClassifier

HERE = Path(__file__).parent
TEXTS = {
    "billing": ["Invoice charged twice", "Refund still missing", "Wrong price on the invoice"],
    "shipping": ["The parcel hasn't arrived", "Courier lost the parcel", "Late parcel again"],
    "account": ["Reset my password", "Locked out of my profile", "Password has expired"],
}
ASKED = ["Refunds for my invoices?", "A lost parcel", ""]


def estimators():
    texts = [text for group in TEXTS.values() for text in group] * 2
    labels = [label for label, group in TEXTS.items() for _ in group] * 2
    lists = [[label, "urgent"] if row % 3 else [label] for row, label in enumerate(labels)]
    registry = tm.Registry.discover()
    block = tm.Block(registry.build("tokenizer", "chars"))
    return {
        "auto": TextClassifier().fit(texts, labels),
        "lists": TextClassifier("linear-svm", decision="tuned", registry=registry).fit(
            texts, lists
        ),
        "kernels": TextClassifier("svm", ["poly", "rbf"], tokenizer="words").fit(texts, labels),
        "bayes": TextClassifier("bayes", selector="chi2:k=9,over=per-category").fit(texts, labels),
        "rocchio": TextClassifier("rocchio", config={"features": [block]}).fit(texts, labels),
        "knn": TextClassifier("knn:k=3", weighting="bm25").fit(texts, labels),
        "c45": TextClassifier("c45").fit(texts, labels),
        # A model file cannot hold this learner, so the model is pickled as plain objects.
        "plain": TextClassifier(
            "sklearn:classifier=MultinomialNB",
            folds=2,
            config={"recall": {"billing": 0.3}},
        ).fit([f"{text} {n}" for n in "abcde" for text in texts], labels * 5),
        "vectors": VectorClassifier("svm", "linear").fit(np.eye(3), np.eye(3, dtype=int)),
        "vectorizer": TextVectorizer("words", selector="ig:k=9").fit(texts, labels),
    }


def answers(estimator):
    if isinstance(estimator, TextVectorizer):
        return estimator.transform(ASKED).toarray()
    if isinstance(estimator, VectorClassifier):
        return estimator.decision_function(np.eye(3))
    return np.hstack([estimator.decision_function(ASKED), estimator.model_.probabilities(ASKED)])


if __name__ == "__main__":
    record = HERE / "expected.json"
    expected = json.loads(record.read_text()) if record.exists() else {}
    for name, estimator in estimators().items():
        path = HERE / f"{sys.argv[1]}-{name}.pickle"
        if not path.exists():
            found = answers(estimator)  # first, so that the pickle holds what predicting caches
            path.write_bytes(pickle.dumps(estimator))
            expected[path.name] = found.round(5).tolist()
    record.write_text(json.dumps(expected) + "\n")
