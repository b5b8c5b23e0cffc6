"""Training: from documents and a config to a model."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.components.config import (
    RUNNING_KEYS,
    Block,
    Config,
    build_config,
    fill_defaults,
    merge_settings,
)
from textmargin.components.registry import Registry
from textmargin.components.running import running
from textmargin.contracts.problem import Problem
from textmargin.data.corpus import Corpus
from textmargin.data.folds import stratified_folds
from textmargin.errors import DataError
from textmargin.model.calibration import Calibration, LabelCounts, quick_measures
from textmargin.model.model import Head, Model, TrainingFacts, fill_constants
from textmargin.runtime.context import Context, progress
from textmargin.training.partitions import Partitions
from textmargin.training.vectorising import Vectorised, drop_unselected, vectorise
from textmargin.training.vocabulary import Extracted, extract_block

if TYPE_CHECKING:
    from textmargin.protocols import Rule, Stored

_READING_KEYS = ("format", "encoding", "text_column", "label_column", "label_separator")
# With folds=1 a fifth is held out, or less if its scores would exceed this many numbers.
_HELD_OUT_CELLS = 20_000_000


def train(
    data: Any, *, config: Any = None, registry: Registry | None = None, **settings: Any
) -> Model:
    """Learn a model from a `Corpus`, or from a path or glob.

    `settings` are those of a config file: preset, tokenizer, embedder, selector, weighting,
    features, learner, kernel, decision, folds, seed, executor, jobs and memory; and, with a path,
    the keywords of `read`. They override `config`: a TOML file, a mapping or a `Config`.
    """
    with open_trainer(data, config, registry, settings) as (trainer, planned):
        return trainer.fit(planned)


@contextlib.contextmanager
def open_trainer(
    data: Any, config: Any, registry: Registry | None, keywords: Mapping[str, Any]
) -> Iterator[tuple[Trainer, Config]]:
    """A trainer on a running executor, and the config that the settings ask for."""
    registry = registry or Registry.discover()
    reading = {key: value for key, value in keywords.items() if key in _READING_KEYS}
    others = {key: value for key, value in keywords.items() if key not in reading}
    settings = merge_settings(config, others, registry)
    asked = build_config(settings, registry)
    resources = {key: settings[key] for key in RUNNING_KEYS if key in settings}
    with running(registry, seed=asked.seed, components=asked.components(), **resources) as context:
        context = attrs.evolve(context, training=True)
        if isinstance(data, Corpus):
            parts = Partitions.of_corpus(data, context)
        elif isinstance(data, str | os.PathLike):
            parts = Partitions.of_files(data, reading | {"registry": registry}, context)
        else:
            raise DataError("give a path, or textmargin.Corpus(texts, labels), to train on")
        yield Trainer(parts, _check_labels(parts), context, registry), asked


def _check_labels(data: Partitions) -> LabelCounts:
    if not len(data):
        raise DataError("there are no documents to train on")
    if not data.categories:
        raise DataError("no document has a label; name the labels' column with --label-column")
    if data.targets.nnz == len(data) * len(data.categories):
        what = "only one category" if len(data.categories) == 1 else "only one set of categories"
        raise DataError(
            f"there is {what}: every document is labelled '{', '.join(data.categories[:5])}'. "
            "Training needs examples of at least two categories"
        )
    per_document = np.bincount(data.targets.indices, minlength=len(data))
    return LabelCounts(bool((per_document == 1).all()), bool((per_document == 0).any()))


@attrs.frozen(eq=False)
class HeldOut:
    """Scores of training documents by models that had not seen them."""

    rows: np.ndarray
    scores: np.ndarray
    truth: np.ndarray


class Trainer:
    """Training data with its executor. A tuner gets one, and tries configs on it.

    Counted terms, the latest vectors and the latest out-of-fold scores are kept, so configs that
    differ in little cost little.
    """

    def __init__(
        self, data: Partitions, label_counts: LabelCounts, context: Context, registry: Registry
    ) -> None:
        self.context, self.registry = context, registry
        self.n_documents, self.n_characters = len(data), data.characters
        self.categories, self.has_text = data.categories, data.has_text
        self.single_label = label_counts.single
        self._data, self._label_counts = data, label_counts
        self.support = np.diff(data.targets.indptr)
        self._varied = np.flatnonzero((self.support > 0) & (self.support < len(data)))
        self._extracted: list[Extracted] = []
        self._vectorised: tuple[tuple[Block, ...], list[Vectorised]] | None = None
        self._held_out: list[tuple[Config, HeldOut]] = []

    def sample(self, size: int) -> Trainer:
        """A trainer on a stratified sample of the documents."""
        return self if size >= self.n_documents else self._subset(self._sample_rows(size))

    def entries(self, block: Block) -> int:
        """How many non-zero values a block has over all documents, before any selection."""
        return int(self._extract(block).statistics.document_frequency.sum())

    def commonest(self, block: Block, count: int) -> list[str]:
        """The terms of a block that the most documents have."""
        extracted = self._extract(block)
        columns = np.argsort(-extracted.statistics.document_frequency, kind="stable")[:count]
        return [extracted.extractor.name(column) for column in columns]

    def estimate(self, config: Config) -> dict[str, float]:
        """Out-of-fold `accuracy`, `micro_f1` and `macro_f1`, and the `documents` they rest on."""
        config = self._filled(config)
        held = self.held_out(config)
        predicted = np.zeros_like(held.truth)
        # The decision learns from these same scores, so each half is judged by the other's rule.
        half = stratified_folds(sparse.csr_array(held.truth), 2, config.seed) == 0
        for judged in (half, ~half):
            rule = self._rule(config, held.scores[~judged], held.truth[~judged])
            predicted[judged] = self._label_counts.choose(rule.adjust(held.scores[judged]))
        return {"documents": len(held.rows), **quick_measures(held.truth, predicted)}

    def held_out(self, config: Config) -> HeldOut:
        """Out-of-fold `scores` and `truth` for the `rows` that were held out."""
        config = self._filled(config)
        key = attrs.evolve(config, decision=None)
        for known, held in self._held_out:
            if known == key:
                return held
        folds = self._folds(config)
        rows = np.flatnonzero(folds >= 0)
        # A selector looks at labels, so it has to be fitted again without each fold.
        selects = any(block.selector is not None for block in config.features)
        if hasattr(config.learner, "cross_scores") and not selects:
            scores = np.zeros((len(rows), len(self.categories)), np.float32)
            for group in self._vectorise(config.features):
                problem = self._problem(group, config)
                scores[:, group.categories] = config.learner.cross_scores(
                    problem, folds, self.context
                )
            fill_constants(scores, self.support, self.n_documents)
        else:
            scores = self._refit_each_fold(config, folds)
        held = HeldOut(rows, scores, sparse.csr_array(self._data.targets)[rows].toarray())
        self._held_out = [*self._held_out[-2:], (key, held)]
        return held

    def remember(self, config: Config) -> None:
        """Keep a config's out-of-fold scores for longer; only the last three configs' are kept."""
        key = attrs.evolve(self._filled(config), decision=None)
        self._held_out.sort(key=lambda pair: pair[0] == key)

    def plan(self, config: Config) -> Config:
        """The config that will be trained: a tuner's choice, with defaults filled in."""
        if hasattr(config.learner, "plan"):
            config = config.learner.plan(self, config)
        return self._filled(config)

    def fit(self, config: Config) -> Model:
        """Train on all the documents."""
        tuner = self.registry.spec(config.learner) if hasattr(config.learner, "plan") else None
        config = self.plan(config)
        estimate = calibration = None
        scores = np.zeros((0, len(self.categories)), np.float32)
        truth = scores.astype(bool)
        if config.folds:
            estimate, held = self.estimate(config), self.held_out(config)
            scores, truth = held.scores, held.truth
        rule = self._rule(config, scores, truth)
        if config.folds:
            calibration = Calibration.fit(rule.adjust(scores), truth, self.single_label)

        groups = self._vectorise(config.features)
        extractors = [
            attrs.evolve(self._extract(block).extractor, block=_pinned(block))
            for block in config.features
        ]
        self._extracted.clear()  # the counts are as large as the vectors, and no longer needed
        heads = []
        for group in groups:
            scorer = config.learner.fit(self._problem(group, config), self.context)
            heads.append(Head(group.categories, group.views, scorer))
        cited = [getattr(head.scorer, "training_rows", ()) for head in heads]
        rows = np.unique(np.concatenate([[], *cited])).astype(np.int64)
        examples = self._data.examples(rows, self.context) if len(rows) else None
        facts = TrainingFacts(
            self.n_documents, self.support, self._label_counts, tuner, estimate, examples
        )
        extractors, heads = drop_unselected(extractors, heads)
        config = attrs.evolve(config, features=tuple(each.block for each in extractors))
        return Model(
            config, self.categories, extractors, heads, rule, calibration, facts, self.registry
        )

    def _filled(self, config: Config) -> Config:
        return fill_defaults(config, self.registry, self.has_text)

    def _rule(self, config: Config, scores: np.ndarray, truth: np.ndarray) -> Rule:
        assert config.decision is not None
        return config.decision.fit(scores, truth, self.single_label)

    def _problem(self, group: Vectorised, config: Config) -> Problem:
        targets = self._data.targets[:, group.categories]
        return Problem(group.vectors, targets, config.kernels, self.single_label)

    def _extract(self, block: Block) -> Extracted:
        source = Block(block.tokenizer, block.embedder)
        for extracted in self._extracted:
            if extracted.extractor.block == source:
                return extracted
        title = "" if block.tokenizer is None else self.registry.spec(block.tokenizer)
        self._extracted.append(extract_block(source, self._data, self.context, title))
        return self._extracted[-1]

    def _vectorise(self, blocks: tuple[Block, ...]) -> Iterator[Vectorised]:
        if not len(self._varied):
            return iter(())
        if self._vectorised is None or self._vectorised[0] != blocks:
            self._vectorised = None  # frees the last vectors' kernel cache first
            extracted = [self._extract(block) for block in blocks]
            groups = vectorise(blocks, extracted, self._data.targets, self._varied, self.context)
            if any(block.selector is not None for block in blocks):
                return groups
            self._vectorised = blocks, list(groups)
        return iter(self._vectorised[1])

    def _sample_rows(self, size: int) -> np.ndarray:
        # As many folds as documents give each document's place in the stratified order.
        place = stratified_folds(self._data.targets, self.n_documents, self.context.seed)
        return np.flatnonzero(place.astype(np.int64) * size % self.n_documents < size)

    def _folds(self, config: Config) -> np.ndarray:
        if config.folds and config.folds > 1:
            n_folds = min(config.folds, self.n_documents)
            return stratified_folds(self._data.targets, n_folds, config.seed)
        size = min(self.n_documents // 5, _HELD_OUT_CELLS // len(self.categories))
        folds = np.full(self.n_documents, -1, np.int32)
        folds[self._sample_rows(max(size, 1))] = 0
        return folds

    def _subset(self, rows: np.ndarray) -> Trainer:
        data = self._data.subset(rows, self.context)
        return Trainer(data, self._label_counts, self.context, self.registry)

    def _refit_each_fold(self, config: Config, folds: np.ndarray) -> np.ndarray:
        plain = attrs.evolve(config, decision=None, folds=0)
        held = folds[folds >= 0]
        scores = np.zeros((len(held), len(self.categories)), np.float32)
        with progress("cross-validating", int(folds.max()) + 1) as advance:
            for fold in range(folds.max() + 1):
                model = self._subset(np.flatnonzero(folds != fold)).fit(plain)
                tasks = self._data.split_rows(np.flatnonzero(folds == fold))
                scores[held == fold] = np.vstack(list(self.context.map(_score, model, tasks)))
                advance(1)
        return scores


def _score(model: Model, task: tuple[Stored[Corpus], np.ndarray], context: Context) -> np.ndarray:
    return model.classify(task[0].get().subset(task[1].tolist()), jobs=context.jobs).scores


def _pinned(block: Block) -> Block:
    embedder = block.embedder
    if embedder is not None and hasattr(embedder, "pinned"):
        return attrs.evolve(block, embedder=embedder.pinned())
    return block
