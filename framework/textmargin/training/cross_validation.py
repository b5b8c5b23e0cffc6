"""Scoring training documents by models that have not seen them."""

from __future__ import annotations

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.config import Config
from textmargin.contracts.learning import CrossValidatingLearner
from textmargin.data.corpus import Corpus
from textmargin.data.folds import stratified_folds
from textmargin.model.pipeline import Estimate, Pipeline, fill_constants
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import Context, Stored, progress
from textmargin.training.cache import FeatureCache
from textmargin.training.fitting import fit_pipeline

# With folds=1 a fifth is held out, or less if its scores would exceed this many numbers.
_HELD_OUT_CELLS = 20_000_000
_REMEMBERED = 3


@attrs.frozen(eq=False)
class HeldOut:
    """Raw scores of training documents by models that had not seen them, and the true labels."""

    rows: np.ndarray
    scores: np.ndarray
    truth: np.ndarray


class CrossValidator:
    """It takes configs whose defaults are filled in, and remembers the last three's scores."""

    def __init__(self, features: FeatureCache) -> None:
        self._features = features
        self._known: list[tuple[Config, HeldOut]] = []

    def held_out(self, config: Config) -> HeldOut:
        key = attrs.evolve(config, decision=None)
        for known, held in self._known:
            if known == key:
                return held
        folds = self._folds(config)
        rows, targets = np.flatnonzero(folds >= 0), self._features.data.documents.targets
        held = HeldOut(rows, self._scores(config, folds), sparse.csr_array(targets)[rows].toarray())
        self._known = [*self._known, (key, held)][-_REMEMBERED:]
        return held

    def remember(self, config: Config) -> None:
        key = attrs.evolve(config, decision=None)
        self._known.sort(key=lambda pair: pair[0] == key)

    def estimate(self, config: Config) -> Estimate:
        held, counts = self.held_out(config), self._features.data.label_counts
        assert config.decision is not None
        predicted = np.zeros_like(held.truth)
        # The decision learns from these same scores, so each half is judged by the other's rule.
        half = stratified_folds(sparse.csr_array(held.truth), 2, config.seed) == 0
        for judged in (half, ~half):
            rule = config.decision.fit(held.scores[~judged], held.truth[~judged], counts.single)
            predicted[judged] = counts.choose(rule.adjust(held.scores[judged]))
        return _measure(held.truth, predicted)

    def _folds(self, config: Config) -> np.ndarray:
        data = self._features.data
        if config.folds and config.folds > 1:
            n_folds = min(config.folds, len(data))
            return stratified_folds(data.documents.targets, n_folds, config.seed)
        size = min(len(data) // 5, _HELD_OUT_CELLS // len(data.documents.categories))
        folds = np.full(len(data), -1, np.int32)
        folds[data.sample_rows(max(size, 1), self._features.context.seed)] = 0
        return folds

    def _scores(self, config: Config, folds: np.ndarray) -> np.ndarray:
        features, learner, held = self._features, config.learner, folds[folds >= 0]
        data, context = features.data, features.context
        scores = np.zeros((len(held), len(data.documents.categories)), np.float32)
        # A selector looks at labels, so it has to be fitted again without each fold.
        selects = any(block.selector is not None for block in config.features)
        if supports(learner, CrossValidatingLearner) and not selects:
            for group, problem in features.problems(config):
                scores[:, group.categories] = learner.cross_scores(problem, folds, context)
            fill_constants(scores, data.support, len(data))
            return scores
        with progress("cross-validating", int(folds.max()) + 1) as advance:
            for fold in range(folds.max() + 1):
                pipeline = fit_pipeline(features.subset(np.flatnonzero(folds != fold)), config)
                tasks = data.documents.split_rows(np.flatnonzero(folds == fold))
                scores[held == fold] = np.vstack(list(context.map(_score, pipeline, tasks)))
                advance(1)
        return scores


def _score(
    pipeline: Pipeline, task: tuple[Stored[Corpus], np.ndarray], context: Context
) -> np.ndarray:
    features = pipeline.extract(task[0].get().subset(task[1].tolist()), context.jobs)
    return pipeline.raw_scores(features, context.jobs)


def _measure(truth: np.ndarray, predicted: np.ndarray) -> Estimate:
    hits = np.count_nonzero(truth & predicted, axis=0)
    totals = np.count_nonzero(truth, axis=0) + np.count_nonzero(predicted, axis=0)
    used = totals > 0
    return {
        "documents": len(truth),
        "accuracy": float((truth == predicted).all(axis=1).mean()),
        "micro_f1": float(2 * hits.sum() / max(totals.sum(), 1)),
        "macro_f1": float((2 * hits[used] / totals[used]).mean()) if used.any() else 0.0,
    }
