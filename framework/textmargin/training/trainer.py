"""The trainer: what tuners, commands and plugins use to try methods on some documents."""

from __future__ import annotations

from typing import cast

import attrs
import numpy as np

from textmargin.components.settings import fill_defaults
from textmargin.contracts.config import Block, Config, Tuner
from textmargin.model.calibration import Calibration
from textmargin.model.model import Model
from textmargin.model.pipeline import Estimate, Examples, cited_rows
from textmargin.runtime.abilities import supports
from textmargin.training.cache import FeatureCache
from textmargin.training.cross_validation import CrossValidator, HeldOut
from textmargin.training.fitting import fit_pipeline


class Trainer:
    """Labelled documents on a running executor. A tuner is given one; `open_trainer` makes one.

    Counted terms, the latest vectors and the latest out-of-fold scores are kept, so configs that
    differ in little cost little.
    """

    def __init__(self, features: FeatureCache) -> None:
        self._features, self._validator = features, CrossValidator(features)
        data = features.data
        self.context = features.context
        """Where its work runs."""
        self.registry = features.registry
        """Where to find components by name."""
        self.categories = data.documents.categories
        """The names, in the order of every matrix's columns."""
        self.support = data.support
        """For each category, its documents."""
        self.n_documents = len(data)
        """How many labelled documents it has. Its rows are numbered from 0."""
        self.n_characters = data.documents.characters
        """The length of all their texts."""
        self.positions = data.positions
        """Each row's position in the user's data, which also has those not labelled yet."""
        self.has_text = data.documents.has_text
        """False if the documents are vectors."""
        self.single_label = data.label_counts.single
        """Whether each document has exactly one label."""

    def sample(self, size: int) -> Trainer:
        """A trainer on a stratified sample of the documents."""
        if size >= self.n_documents:
            return self
        rows = self._features.data.sample_rows(size, self.context.seed)
        return Trainer(self._features.subset(rows))

    def examples(self, rows: np.ndarray) -> Examples:
        """The `ids`, `excerpts` and `labels` of the documents in these ascending `rows`."""
        return self._features.data.documents.examples(rows, self.context)

    def entries(self, block: Block) -> int:
        """How many non-zero values a block has over all documents, before any selection."""
        return int(self._features.extracted(block).statistics.document_frequency.sum())

    def commonest(self, block: Block, count: int) -> list[str]:
        """The terms of a block that the most documents have."""
        extracted = self._features.extracted(block)
        columns = np.argsort(-extracted.statistics.document_frequency, kind="stable")[:count]
        return [extracted.extractor.name(column) for column in columns]

    def estimate(self, config: Config) -> Estimate:
        """Out-of-fold `accuracy`, `micro_f1` and `macro_f1`, and the `documents` they rest on."""
        return self._validator.estimate(self.plan(config))

    def held_out(self, config: Config) -> HeldOut:
        """Out-of-fold `scores` and `truth` for the `rows` that were held out."""
        return self._validator.held_out(self.plan(config))

    def remember(self, config: Config) -> None:
        """Keep a config's out-of-fold scores for longer; only the last three configs' are kept."""
        self._validator.remember(self.plan(config))

    def plan(self, config: Config) -> Config:
        """The config that will be trained: a tuner's choice, with defaults filled in."""
        if supports(config.learner, Tuner):
            config = cast(Tuner[Trainer], config.learner).plan(self, config)
        return fill_defaults(config, self.registry, self.has_text)

    def fit(self, config: Config) -> Model:
        """Train on all the documents."""
        tuner = self.registry.spec(config.learner) if supports(config.learner, Tuner) else None
        config = self.plan(config)
        assert config.decision is not None
        estimate = calibration = None
        if config.folds:
            estimate, held = self.estimate(config), self.held_out(config)
            rule = config.decision.fit(held.scores, held.truth, self.single_label)
            calibration = Calibration.fit(rule.adjust(held.scores), held.truth, self.single_label)
        else:
            scores = np.zeros((0, len(self.categories)), np.float32)
            rule = config.decision.fit(scores, scores.astype(bool), self.single_label)
        pipeline = fit_pipeline(self._features, config)
        examples = self.examples(rows) if len(rows := cited_rows(pipeline.heads)) else None
        facts = attrs.evolve(pipeline.facts, tuner=tuner, estimate=estimate, examples=examples)
        return Model(attrs.evolve(pipeline, rule=rule, calibration=calibration, facts=facts))
