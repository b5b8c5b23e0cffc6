"""Estimators for scikit-learn. Components are given as specs or instances, as in `train`."""

from __future__ import annotations

import contextlib
import numbers
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy import sparse

from textmargin.components.config import DEFAULTS, Block
from textmargin.components.registry import Registry
from textmargin.components.running import running
from textmargin.contracts.problem import VectorStore
from textmargin.data.corpus import Corpus
from textmargin.errors import ConfigError, DataError, TextmarginError, require
from textmargin.features.extraction import FeatureNames, join_blocks
from textmargin.model.model import Predictions
from textmargin.runtime.context import Context
from textmargin.runtime.machine import resolve_jobs
from textmargin.training.partitions import Partitions
from textmargin.training.trainer import train
from textmargin.training.vectorising import vectorise
from textmargin.training.vocabulary import extract_block

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

    from textmargin.sklearn.targets import read_targets
except ImportError:
    require("sklearn", "sklearn")
    raise

__all__ = ["TextClassifier", "TextVectorizer", "VectorClassifier"]


@contextlib.contextmanager
def _as_data_errors() -> Iterator[None]:
    try:
        yield
    except TextmarginError:
        raise
    except ValueError as error:
        raise DataError(str(error)) from error


def _text_corpus(X: Any) -> Corpus:
    if getattr(X, "ndim", 1) == 2:
        if sparse.issparse(X) or X.shape[1] != 1:
            raise DataError(f"X must be texts or one column of them, not of the shape {X.shape}")
        X = np.asarray(X, object)[:, 0]
    return Corpus(X)


def _takes_texts(tags: Any) -> Any:
    tags.input_tags.string, tags.input_tags.two_d_array = True, False
    return tags


def _gives_one_label(classifier: _Classifier) -> bool:
    """With several labels, scikit-learn takes a probability above one half to mean a label.

    Thresholds tuned for F1 lie elsewhere, so `predict_proba` would contradict `predict`.
    """
    return not hasattr(classifier, "model_") or classifier._targets.form == "values"


class _Classifier(ClassifierMixin, BaseEstimator):
    def _corpus(self, X: Any, fitting: bool) -> Corpus:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from `y`: a value for each row, an indicator matrix, or lists of labels."""
        with _as_data_errors():
            corpus = self._corpus(X, fitting=True)
            targets, corpus.labels = read_targets(y, len(corpus))
        settings = self.get_params(deep=False)
        jobs, seed = settings.pop("n_jobs"), settings.pop("random_state")
        if not (seed is None or isinstance(seed, numbers.Integral)):
            seed = check_random_state(seed).randint(2**31 - 1)
        self.model_ = train(corpus, jobs=jobs, seed=seed, **settings)
        self.classes_, self._targets = targets.classes, targets
        place_of = {name: place for place, name in enumerate(targets.names)}
        self._places = np.array([place_of[name] for name in self.model_.categories])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Labels, in the form that `y` had."""
        chosen = self._classify(X).chosen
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
        with _as_data_errors():
            corpus = self._corpus(X, fitting=False)
        return self.model_.classify(corpus, self.n_jobs)

    def _by_class(self, by_category: np.ndarray, absent: float) -> np.ndarray:
        """The model sorts its categories as text, and lacks any column of `y` that was empty."""
        result = np.full((len(by_category), len(self.classes_)), absent, by_category.dtype)
        result[:, self._places] = by_category
        return result

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        return tags


class VectorClassifier(_Classifier):
    """Any learner on a sparse or dense matrix. The fitted `Model` is `model_`.

    What is left as None has the default of `textmargin.train`; for `n_jobs` that is every core.
    """

    def __init__(
        self,
        learner: Any = None,
        kernel: Any = None,
        *,
        selector: Any = None,
        weighting: Any = None,
        decision: Any = None,
        folds: int | None = None,
        executor: Any = None,
        n_jobs: int | None = None,
        memory: int | str | None = None,
        random_state: Any = None,
        registry: Registry | None = None,
    ) -> None:
        self.learner, self.kernel = learner, kernel
        self.selector, self.weighting = selector, weighting
        self.decision, self.folds = decision, folds
        self.executor, self.n_jobs, self.memory = executor, n_jobs, memory
        self.random_state, self.registry = random_state, registry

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

    def __init__(
        self,
        learner: Any = None,
        kernel: Any = None,
        *,
        preset: str | None = None,
        config: Any = None,
        tokenizer: Any = None,
        embedder: Any = None,
        selector: Any = None,
        weighting: Any = None,
        decision: Any = None,
        folds: int | None = None,
        executor: Any = None,
        n_jobs: int | None = None,
        memory: int | str | None = None,
        random_state: Any = None,
        registry: Registry | None = None,
    ) -> None:
        self.learner, self.kernel = learner, kernel
        self.preset, self.config = preset, config
        self.tokenizer, self.embedder = tokenizer, embedder
        self.selector, self.weighting = selector, weighting
        self.decision, self.folds = decision, folds
        self.executor, self.n_jobs, self.memory = executor, n_jobs, memory
        self.random_state, self.registry = random_state, registry

    def _corpus(self, X: Any, fitting: bool) -> Corpus:
        return _text_corpus(X)

    def __sklearn_tags__(self) -> Any:
        return _takes_texts(super().__sklearn_tags__())


class TextVectorizer(TransformerMixin, BaseEstimator):
    """Texts to sparse float32 vectors. A list of tokenizers gives their features side by side."""

    def __init__(
        self,
        tokenizer: Any = None,
        *,
        selector: Any = None,
        weighting: Any = None,
        n_jobs: int | None = None,
        registry: Registry | None = None,
    ) -> None:
        self.tokenizer, self.selector, self.weighting = tokenizer, selector, weighting
        self.n_jobs, self.registry = n_jobs, registry

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the terms and their weights. Only a selector needs `y`."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> sparse.csr_array:
        """Like `fit` then `transform`, splitting the texts only once."""
        return self._fit(X, y).matrix()

    def transform(self, X: Any) -> sparse.csr_array:
        """A row for each text."""
        check_is_fitted(self)
        corpus, context = _text_corpus(X), Context(resolve_jobs(self.n_jobs))
        return join_blocks(self._views, [one.extract(corpus, context) for one in self._extractors])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Each column's term; a stem is shown as a word that has it."""
        check_is_fitted(self)
        names = FeatureNames(self._extractors, self._views)
        return np.array([names[column] for column in range(len(names))], object)

    def _fit(self, X: Any, y: Any) -> VectorStore:
        corpus, registry = _text_corpus(X), self.registry or Registry.discover()
        if not len(corpus):
            raise DataError("there are no texts to fit on")
        if self.selector is not None:
            with _as_data_errors():
                corpus.labels = read_targets(y, len(corpus))[1]
        blocks = self._blocks(registry)
        with running(registry, jobs=self.n_jobs) as context:
            data = Partitions.of_corpus(corpus, context)
            extracted = [
                extract_block(block, data, context, registry.spec(block.tokenizer))
                for block in blocks
            ]
            categories = np.arange(len(data.categories))
            group = next(vectorise(blocks, extracted, data.targets, categories, context))
        if len(group.categories) < len(categories):
            raise ConfigError(
                "this selector chooses terms for each category, so a text has no one vector; "
                "have it choose one set for all, or use it in TextClassifier"
            )
        self._extractors, self._views = [each.extractor for each in extracted], group.views
        return group.vectors

    def _blocks(self, registry: Registry) -> list[Block]:
        specs = self.tokenizer or DEFAULTS["tokenizer"]
        selector = None if self.selector is None else registry.build("selector", self.selector)
        weighting = registry.build("weighting", self.weighting or DEFAULTS["weighting"])
        return [
            Block(registry.build("tokenizer", spec), selector=selector, weighting=weighting)
            for spec in (specs if isinstance(specs, list | tuple) else [specs])
        ]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_views")

    def __sklearn_tags__(self) -> Any:
        return _takes_texts(super().__sklearn_tags__())
