"""The trainer: what tuners, commands and plugins use to try methods on some documents."""

from __future__ import annotations

from typing import cast

import attrs
import numpy as np

from textmargin.components.settings import fill_defaults
from textmargin.contracts.config import Block, Config, Tuner
from textmargin.contracts.learning import Rule
from textmargin.data.corpus import Corpus
from textmargin.data.shortlist import Shortlist
from textmargin.errors import ConfigError, unknown_name, warn
from textmargin.io.sheets import INFLATED
from textmargin.model.aiming import fit_policy
from textmargin.model.calibration import Calibration
from textmargin.model.deciding import apply_rule, fit_rule
from textmargin.model.model import Model
from textmargin.model.pipeline import Estimate, Examples, Supervision, cited_rows
from textmargin.model.policy import Unreachable
from textmargin.runtime.abilities import supports
from textmargin.training.cache import FeatureCache
from textmargin.training.cross_validation import CrossValidator, HeldOut
from textmargin.training.exemplars import ExemplarSample
from textmargin.training.fitting import fit_pipeline
from textmargin.training.guessing import Guesser


class Trainer:
    """Labelled documents on a running executor. A tuner is given one; `open_trainer` makes one.

    Counted terms, the latest vectors and the latest out-of-fold scores are kept, so configs that
    differ in little cost little.
    """

    def __init__(self, features: FeatureCache) -> None:
        self._features, self._guesser = features, Guesser(features)
        self._validator = CrossValidator(features, self._guesser)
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

    def sample(self, size: int) -> Trainer:
        """A trainer on a stratified sample of the documents."""
        if size >= self.n_documents:
            return self
        rows = self._features.data.sample_rows(size, self.context.seed)
        return Trainer(self._features.subset(rows))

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
        return [extracted.extractor.name(column) for column in columns]

    def why_no_estimate(self, config: Config) -> str | None:
        """Why held-out documents could not measure a model, as with one in each category."""
        return self._validator.obstacle(config)

    def n_held_out(self, config: Config) -> int:
        """How many documents an estimate would rest on."""
        return int(np.count_nonzero(self._validator.folds(config) >= 0))

    def estimate(self, config: Config, first_fold: bool = False) -> Estimate:
        """Out-of-fold `accuracy`, `micro_f1` and `macro_f1`, and the `documents` they rest on.

        `first_fold` trains for that fold alone, which is a quick way to rule out a poor config.
        """
        return self._validator.estimate(self.plan(config), first_fold)

    def held_out(self, config: Config, every_document: bool = False) -> HeldOut:
        """Out-of-fold `scores` and `truth` for the `rows` that were held out.

        With a time column only the latest period is, unless `every_document` asks for each in turn.
        """
        return self._validator.held_out(self.plan(config), every_document)

    def remember(self, config: Config) -> None:
        """Keep a config's out-of-fold scores for longer; only the last three configs' are kept."""
        self._validator.remember(self.plan(config))

    def plan(self, config: Config) -> Config:
        """The config that will be trained: a tuner's choice, with defaults filled in."""
        data = self._features.data
        if config.roles().items() - data.roles.items():
            raise ConfigError("a group, time or weight column must be named to open_trainer")
        config = attrs.evolve(config, **data.roles)  # type: ignore[arg-type]
        if data.splitting.given is not None:
            config = attrs.evolve(config, folds=max(len(np.unique(data.splitting.given)), 2))
        if config.labeller is not None and not self.n_unlabelled:
            warn("the labeller has no effect, since there are no unlabelled documents")
            config = attrs.evolve(config, labeller=None)
        if supports(config.learner, Tuner):
            config = cast(Tuner[Trainer], config.learner).plan(self, config)
        return fill_defaults(config, self.registry, self.has_text)

    def fit(self, config: Config) -> Model:
        """Train on all the documents."""
        tuner = self.registry.spec(config.learner) if supports(config.learner, Tuner) else None
        config, features = self.plan(config), self._features
        obstacle = self.why_no_estimate(config) if config.folds or not self._n_labelled else None
        estimate = held = None
        if config.folds and obstacle is None:
            estimate, held = self.estimate(config), self.held_out(config)
        rule, calibration, adjusted = self._calibrate(config, held)
        self._warn_of(config, has_estimate=estimate is not None)
        if config.labeller is not None:
            features = self._guesser.extend(config, np.arange(self.n_documents))
        sample, pipeline = ExemplarSample(features, config), fit_pipeline(features, config)
        rows = cited_rows(pipeline.heads)
        facts = attrs.evolve(
            pipeline.facts,
            tuner=tuner,
            estimate=estimate,
            no_estimate=obstacle,
            examples=features.data.documents.examples(rows, self.context) if len(rows) else None,
            supervision=self._supervision(len(features.data) - self.n_documents),
        )
        pipeline = attrs.evolve(pipeline, rule=rule, calibration=calibration, facts=facts)
        model = Model(attrs.evolve(pipeline, scope=sample.scope(pipeline, adjusted)))
        return _with_policy(model, held, obstacle)

    def _calibrate(
        self, config: Config, held: HeldOut | None
    ) -> tuple[Rule, Calibration | None, Shortlist | None]:
        """The rule, the probabilities, and the held-out scores as that rule adjusts them."""
        assert config.decision is not None
        if config.folds and held is None:
            # If each category is one text repeated, its copies can still set the scores' scale.
            lenient = CrossValidator(self._features, self._guesser, split_copies=True)
            held = None if lenient.obstacle(config) else lenient.held_out(config)
        if held is None:
            scores = np.zeros((0, len(self.categories)), np.float32)
            return config.decision.fit(scores, scores.astype(bool), self.single_label), None, None
        rule = fit_rule(config.decision, held.shortlist, held.true_labels, self.single_label)
        adjusted = apply_rule(rule, held.shortlist)
        return rule, Calibration.fit(adjusted, held.true_labels, self.single_label), adjusted

    @property
    def _n_labelled(self) -> int:
        return self._features.data.n_labelled

    def _supervision(self, guessed: int) -> Supervision | None:
        data = self._features.data
        if not (guessed or data.descriptions):
            return None
        return Supervision(data.n_labelled, data.labelled_support, data.descriptions, guessed)

    def _warn_of(self, config: Config, has_estimate: bool) -> None:
        data = self._features.data
        for name in (name for name, _ in config.recall if name not in self.categories):
            raise unknown_name("category", name, self.categories)
        if not config.folds and data.splitting.description:
            warn("the group or time column has no effect, since there are no folds")
        if has_estimate and data.documents.reviewed:
            warn(INFLATED)


def _with_policy(model: Model, held: HeldOut | None, obstacle: str | None) -> Model:
    """A model is worth having even if it misses its aim, so that is only a warning."""
    config, pipeline = model.config, model.pipeline
    if config.precision is None and not config.recall:
        return model
    try:
        if held is None:
            raise Unreachable(f"the aim cannot be reached: {obstacle}")
        aims = config.precision, config.recall
        policy = fit_policy(pipeline, model.decide(held.shortlist), held.true_labels, *aims, True)
    except Unreachable as error:
        warn(f"{error}. The model has been trained without that aim, and answers every text")
        return model
    return Model(attrs.evolve(pipeline, policy=policy))
