"""The transformer from texts to vectors."""

from __future__ import annotations

import contextlib
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from textmargin.components.defaults import DEFAULTS
from textmargin.components.registry import Registry
from textmargin.components.running import running
from textmargin.contracts.config import Block
from textmargin.contracts.problem import VectorStore
from textmargin.errors import ConfigError, DataError, PluginError
from textmargin.features.views import FeatureNames, join_blocks
from textmargin.model.old_pickles import add_new_fields, update_components
from textmargin.runtime.context import Context
from textmargin.runtime.machine import resolve_jobs
from textmargin.sklearn.inputs import as_data_errors, takes_texts, text_corpus, with_labels
from textmargin.sklearn.saved_features import read_features, write_features
from textmargin.sklearn.targets import read_targets
from textmargin.training.counting import Counting
from textmargin.training.partitions import Partitions
from textmargin.training.vectorising import vectorise
from textmargin.training.vocabulary import extract_block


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
        self.tokenizer = tokenizer
        self.selector = selector
        self.weighting = weighting
        self.n_jobs = n_jobs
        self.registry = registry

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
        corpus = text_corpus(X)
        context = Context(resolve_jobs(self.n_jobs))
        return join_blocks(self._views, [one.extract(corpus, context) for one in self._extractors])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Each column's term; a stem is shown as a word that has it."""
        check_is_fitted(self)
        names = FeatureNames(self._extractors, self._views)
        return np.array([names[column] for column in range(len(names))], object)

    def _fit(self, X: Any, y: Any) -> VectorStore:
        corpus = text_corpus(X)
        registry = self.registry or Registry.discover()
        if not len(corpus):
            raise DataError("there are no texts to fit on")
        if self.selector is not None:
            with as_data_errors():
                targets, labels = read_targets(y, len(corpus))
            corpus = with_labels(corpus, labels, targets.names)
        blocks = self._blocks(registry)
        with running(registry, jobs=self.n_jobs) as context:
            data = Partitions.of_corpus(corpus, context)
            extracted = [
                extract_block(block, data, Counting(), context, registry.spec(block.tokenizer))
                for block in blocks
            ]
            categories = np.arange(len(data.labels.names))
            group = next(vectorise(blocks, extracted, data.labels.marks, categories, context))
        if len(group.categories) < len(categories):
            raise ConfigError(
                "this selector chooses terms for each category, so a text has no one vector; "
                "have it choose one set for all, or use it in TextClassifier"
            )
        self._extractors = [each.extractor for each in extracted]
        self._views = group.views
        return group.vectors

    def _blocks(self, registry: Registry) -> list[Block]:
        specs = self.tokenizer or DEFAULTS["tokenizer"]
        selector = None if self.selector is None else registry.build("selector", self.selector)
        weighting = registry.build("weighting", self.weighting or DEFAULTS["weighting"])
        return [
            Block(registry.build("tokenizer", spec), selector=selector, weighting=weighting)
            for spec in (specs if isinstance(specs, list | tuple) else [specs])
        ]

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if self.__sklearn_is_fitted__():
            with contextlib.suppress(PluginError):  # an unregistered component is pickled as it is
                registry = self.registry or Registry.discover()
                state["_saved"] = write_features(self._extractors, self._views, registry)
                del state["_extractors"], state["_views"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({key: value for key, value in state.items() if key != "_saved"})
        update_components([self.tokenizer, self.selector, self.weighting])
        for extractor in state.get("_extractors", ()):
            add_new_fields(extractor)
            update_components([extractor.block, extractor.hidden])
        if saved := state.get("_saved"):
            registry = self.registry or Registry.discover()
            self._extractors, self._views = read_features(saved, registry)

    def __sklearn_is_fitted__(self) -> bool:
        return "_views" in vars(self)

    def __sklearn_tags__(self) -> Any:
        return takes_texts(super().__sklearn_tags__())
