"""The classifiers."""

from __future__ import annotations

import numbers
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from textmargin.data.corpus import Corpus
from textmargin.data.predictions import Predictions
from textmargin.errors import warn
from textmargin.model.old_pickles import update_components
from textmargin.sklearn.inputs import as_data_errors, takes_texts, text_corpus, with_labels
from textmargin.sklearn.parameters import constructor
from textmargin.sklearn.targets import read_targets
from textmargin.sklearn.weights import weighted
from textmargin.training.entry import train


def _gives_one_label(classifier: _Classifier) -> bool:
    """With several labels, scikit-learn takes a probability above one half to mean a label.

    Thresholds tuned for F1 lie elsewhere, so `predict_proba` would contradict `predict`.
    """
    return not classifier.__sklearn_is_fitted__() or classifier._targets.form == "values"


class _Classifier(ClassifierMixin, BaseEstimator):
    def _corpus(self, X: Any, fitting: bool) -> Corpus:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from `y`: a value for each row, an indicator matrix, or lists of labels.

        For the SVMs, a `sample_weight` of 2 is as a repeated row.
        """
        with as_data_errors():
            corpus = self._corpus(X, fitting=True)
            targets, labels = read_targets(y, len(corpus))
        corpus = with_labels(corpus, labels, targets.names)
        settings = self.get_params(deep=False)
        jobs = settings.pop("n_jobs")
        seed = settings.pop("random_state")
        if not (seed is None or isinstance(seed, numbers.Integral)):
            seed = check_random_state(seed).randint(2**31 - 1)
        corpus, settings["weight_column"] = weighted(corpus, sample_weight)
        self.model_ = train(corpus, jobs=jobs, seed=seed, **settings)
        self.classes_ = targets.classes
        self._targets = targets
        place_of = {name: place for place, name in enumerate(targets.names)}
        self._places = np.array([place_of[name] for name in self.model_.categories])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Labels, in the form that `y` had."""
        answers = self._classify(X)
        chosen = answers.chosen
        if self._targets.form == "values" and answers.abstained.any():
            warn("a class must be given for every row, so the aim of precision has no effect")
            chosen = answers.guesses
        return self._targets.decode(self._by_class(chosen, False))

    def decision_function(self, X: Any) -> np.ndarray:
        """A score for each of `classes_`; with two classes only one, positive for the second."""
        scores = self._by_class(self._classify(X).scores, -1).astype(np.float64)
        if self._targets.form == "values" and len(self.classes_) == 2:
            return (scores[:, 1] - scores[:, 0]) / 2
        return scores

    @available_if(_gives_one_label)
    def predict_proba(self, X: Any) -> np.ndarray:
        """A probability for each of `classes_`. It warns unless training cross-validated."""
        return self._by_class(self._classify(X).probabilities, 0)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that get exactly their labels."""
        check_is_fitted(self)
        if self._targets.form != "lists":
            return float(super().score(X, y, sample_weight))
        right = [set(given) == set(true) for given, true in zip(self.predict(X), y, strict=True)]
        return float(np.average(right, weights=sample_weight))

    def _classify(self, X: Any) -> Predictions:
        check_is_fitted(self)
        with as_data_errors():
            corpus = self._corpus(X, fitting=False)
        return self.model_.classify(corpus, self.n_jobs)

    def _by_class(self, by_category: np.ndarray, absent: float) -> np.ndarray:
        """The model sorts its categories as text, and lacks any column of `y` that was empty."""
        result = np.full((len(by_category), len(self.classes_)), absent, by_category.dtype)
        result[:, self._places] = by_category
        return result

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(dict.fromkeys(self._get_param_names()) | state)
        update_components([state.get(name) for name in self._get_param_names()])

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        return tags


class VectorClassifier(_Classifier):
    """Any learner on a sparse or dense matrix. The fitted `Model` is `model_`.

    What is left as None has the default of `textmargin.train`; for `n_jobs` that is every core.
    """

    __init__ = constructor(for_text=False)

    def _corpus(self, X: Any, fitting: bool) -> Corpus:
        # The corpus looks for NaN itself, and names the row.
        X = validate_data(self, X, reset=fitting, accept_sparse="csr", ensure_all_finite=False)
        return Corpus(X if sparse.issparse(X) or X.dtype != np.float16 else X.astype(np.float32))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class TextClassifier(_Classifier):
    """The whole method, on raw texts. The fitted `Model` is `model_`.

    What is left as None has the default of `textmargin.train`; for `n_jobs` that is every core.
    """

    __init__ = constructor(for_text=True)

    def _corpus(self, X: Any, fitting: bool) -> Corpus:
        return text_corpus(X)

    def __sklearn_tags__(self) -> Any:
        return takes_texts(super().__sklearn_tags__())
