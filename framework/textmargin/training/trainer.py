"""The trainer: what tuners, commands and plugins use to try methods on some documents."""

from __future__ import annotations

import functools
from typing import cast

import attrs
import numpy as np

from textmargin.components.defaults import fill_defaults
from textmargin.contracts.config import Block, Config, Method, Tuner
from textmargin.data.corpus import Corpus
from textmargin.data.folds import Splitting
from textmargin.errors import ConfigError, warn
from textmargin.model.facts import Estimate, Examples
from textmargin.model.model import Model
from textmargin.runtime.abilities import has_flag, supports
from textmargin.training.cache import FeatureCache
from textmargin.training.cross_validation import CrossValidator, HeldOut
from textmargin.training.finetuning import Finetuning, Trial, lighter_embeddings, shows_gain
from textmargin.training.finishing import Plan, finish
from textmargin.training.guessing import Guesser
from textmargin.training.settling import Settlement, describe_labels


class Trainer:
    """Labelled documents on a running executor. A tuner is given one; `open_trainer` makes one.

    Counted terms, the latest vectors and the latest out-of-fold scores are kept, so configs that
    differ in little cost little.
    """

    def __init__(self, features: FeatureCache, finetuning: Finetuning | None = None) -> None:
        self._finetuning = finetuning or Finetuning([features.data])
        self._planned: tuple[Config, Method, Method] | None = None
        self._features = features
        self._guesser = Guesser(features)
        self._validator = CrossValidator(features, self._guesser, self._finetuning)
        data = features.data
        self.context = features.context
        """Where its work runs."""
        self.registry = features.registry
        """Where to find components by name."""
        self.categories = data.labels.names
        """The names, in the order of every matrix's columns."""
        self.support = data.labels.support
        """For each category, its documents."""
        self.n_documents = len(data)
        """How many labelled documents it has. Its rows are numbered from 0.

        A category that was given by name adds one at the end, which is never held out.
        """
        self.n_unlabelled = len(data.unlabelled)
        """How many unlabelled documents it has for a labeller."""
        self.unlabelled_characters = sum(map(len, data.unlabelled.texts))
        """The length of all their texts."""
        layout = data.documents.layout
        named = map(str, layout.text_columns) if layout and layout.text_columns[1:] else ()
        self.text_columns = [name for name in named if name in data.documents.columns]
        """The columns that were joined into each text, if each can have a block of its own."""
        self.n_characters = data.documents.characters
        """The length of all their texts."""
        self.positions = data.positions
        """Each row's position in the user's data, which also has those not labelled yet; or -1."""
        self.has_text = data.documents.has_text
        """False if the documents are vectors."""
        self.single_label = data.labels.schema.single
        """Whether each document has exactly one label."""
        self.order = data.labels.schema.order
        """The scale of ordered categories, the lowest first; otherwise empty."""

    def subset(self, rows: np.ndarray) -> Trainer:
        """A trainer on the documents in these ascending rows, which makes its own folds."""
        data = self._features.data.subset(rows)
        if data.splitting.given is not None:
            data = attrs.evolve(data, splitting=Splitting())
        return Trainer(FeatureCache(data, self.registry))

    def sample(self, size: int) -> Trainer:
        """A trainer on a stratified sample of the documents."""
        if size >= self.n_documents:
            return self
        rows = self._features.data.sample_rows(size, self.context.seed)
        return Trainer(self._features.subset(rows))

    def probe(self, size: int) -> Trainer:
        """Like `sample`, for measuring only the texts: its labels may be another target's."""
        return self if size >= self.n_documents else Trainer(self._features.probe(size))

    def sample_categories(self, size: int) -> Trainer:
        """A trainer on some of the categories, each with all its documents: about `size` in all.

        Among thousands of categories, `sample` would leave most with one document or none.
        """
        if size >= self.n_documents:
            return self
        data = self._features.data.sample_categories(size, self.context.seed)
        return Trainer(FeatureCache(data, self.registry))

    def examples(self, rows: np.ndarray) -> Examples:
        """The `ids`, `excerpts` and `labels` of the documents in these ascending `rows`."""
        return self._features.data.documents.examples(rows, self.context)

    def documents(self, rows: np.ndarray) -> Corpus:
        """The documents in these ascending `rows`, whole."""
        return self._features.data.documents.gather(rows, self.context)

    def entries(self, block: Block) -> int:
        """How many non-zero values a block has over all documents, before any selection."""
        return int(self._features.extracted(block).statistics.document_frequency.sum())

    def commonest(self, block: Block, count: int) -> list[str]:
        """The terms of a block that the most documents have."""
        extracted = self._features.extracted(block)
        columns = np.argsort(-extracted.statistics.document_frequency, kind="stable")[:count]
        extractor = extracted.extractor
        return [extractor.name(column) for column in columns if not extractor.is_hidden(column)]

    def why_no_estimate(self, config: Config) -> str | None:
        """Why held-out documents could not measure a model, as with one in each category."""
        return self._validator.obstacle(config)

    def folds(self, config: Config) -> np.ndarray:
        """Each document's fold, or -1 if it is never held out."""
        return self._validator.folds(config)

    def n_held_out(self, config: Config) -> int:
        """How many documents an estimate would rest on."""
        is_whole = ~self._features.data.labels.partly_judged
        return int(np.count_nonzero(is_whole & (self.folds(config) >= 0)))

    def estimate(self, config: Config, first_fold: bool = False) -> Estimate:
        """Out-of-fold `accuracy`, `micro_f1` and `macro_f1`, and the `documents` they rest on.

        `first_fold` trains for that fold alone, which is a quick way to rule out a poor config.
        """
        return self._validator.estimate(self._method(config), first_fold)

    def held_out(self, config: Config, every_document: bool = False) -> HeldOut:
        """Out-of-fold `scores` and `truth` for the `rows` that were held out.

        With a time column only the latest period is, unless `every_document` asks for each in turn.
        """
        return self._validator.held_out(self._method(config), every_document)

    def remember(self, config: Config) -> None:
        """Keep a config's out-of-fold scores for longer; only the last three configs' are kept."""
        self._validator.remember(self._method(config))

    def plan(self, config: Config) -> Config:
        """The config that will be trained: a tuner's choice, with defaults filled in."""
        return self._method(config).as_config()

    def _method(self, config: Config) -> Method:
        if config.finetuner is None:
            return self._frozen_method(config)
        return self._both_methods(config)[1]

    def _both_methods(self, config: Config) -> tuple[Method, Method]:
        """With the frozen network, on which a tuner chooses, and with the tuned one."""
        if self._planned is None or self._planned[0] is not config:
            frozen = self._frozen_method(attrs.evolve(config, finetuner=None))
            n_folds = self._finetuning.n_folds(self._for_data(config))
            tuned = attrs.evolve(frozen, finetuner=config.finetuner, folds=n_folds)
            is_fixed = has_flag(config.learner, "fixes_weights")
            is_open = supports(config.learner, Tuner) and not is_fixed
            if is_open and n_folds and not self.why_no_estimate(tuned):
                tuned = min(lighter_embeddings(tuned), key=self._validator.brier_score)
            self._planned = config, frozen, tuned
        return self._planned[1:]

    def _frozen_method(self, config: Config) -> Method:
        config = self._for_data(config)
        if config.labeller is not None and not self.n_unlabelled:
            warn("the labeller has no effect, since there are no unlabelled documents")
            config = attrs.evolve(config, labeller=None)
        if supports(config.learner, Tuner):
            config = cast(Tuner[Trainer], config.learner).plan(self._without_tree(), config)
        return fill_defaults(config, self.registry, self.has_text)

    def _without_tree(self) -> Trainer:
        """With one path each, a tuner chooses as for a flat model, so that a tree can only add.

        A greedy search over other scores would end elsewhere, by chance as often worse as better.
        """
        labels = self._features.data.labels
        if labels.schema.tree is None or not labels.schema.single:
            return self
        flat = labels.only(np.flatnonzero(labels.support))
        return Trainer(self._features.relabelled(np.arange(self.n_documents), flat))

    def _for_data(self, config: Config) -> Config:
        data = self._features.data
        if config.roles().items() - data.roles.items():
            raise ConfigError("a group, time or weight column must be named to open_trainer")
        config = attrs.evolve(config, **data.roles)  # type: ignore[arg-type]
        if data.splitting.given is not None:
            config = attrs.evolve(config, folds=max(len(np.unique(data.splitting.given)), 2))
        return config

    def finetuning_trial(self, config: Config) -> Trial | None:
        """Estimates with the `frozen` and the `tuned` network; None if there can be none."""
        if self.why_no_estimate(self._for_data(config)) is not None:
            return None
        self._finetuning.tuned(self._for_data(config), 0)  # first, since it says how long it takes
        return self._validator.finetuning_trial(*self._both_methods(config))

    def fit(self, config: Config, keep_tuned: bool | None = None) -> Model:
        """Train on all the documents. By default a tuned network is kept if it shows a gain."""
        settlement = self._settlement  # first, or its scores would displace the tuner's
        tuner = self.registry.spec(config.learner) if supports(config.learner, Tuner) else None
        if config.finetuner is not None and keep_tuned is None:
            keep_tuned = config.folds == 0 or shows_gain([self.finetuning_trial(config)])
        if config.finetuner is None:
            method = self._method(config)
            plan = Plan(method, method, method, tuner)
        elif keep_tuned:
            _, tuned = self._both_methods(config)
            plan = Plan(tuned, tuned, self._finetuning.applied(tuned, None), tuner)
        else:
            frozen, tuned = self._both_methods(config)
            recorded = attrs.evolve(tuned, features=frozen.features)
            plan = Plan(recorded, frozen, self._finetuning.frozen(recorded), tuner)
        learnt = None if settlement is None else settlement.labels_to_learn(self._features.data)
        return finish(plan, self._features, self._validator, self._guesser, learnt)

    def describe_labels(self) -> str | None:
        """How many documents were corrected, merged from votes and left in dispute, if any were."""
        return describe_labels(self._features.data, self._settlement)

    @functools.cached_property
    def _settlement(self) -> Settlement | None:
        return Settlement.of(self._features, self._validator)
