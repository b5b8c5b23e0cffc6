"""Scoring training documents by models that have not seen them."""

from __future__ import annotations

import functools
import itertools
from collections.abc import MutableMapping
from typing import Any, cast
from weakref import WeakKeyDictionary

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.config import Config, Method
from textmargin.contracts.learning import CrossValidatingLearner, ShortlistLearner
from textmargin.data.corpus import Corpus
from textmargin.data.folds import NEVER_HELD_OUT, halves, only_last
from textmargin.data.labels import Schema
from textmargin.data.shortlist import Shortlist, as_marks, column_counts, is_too_wide
from textmargin.data.uncertainty import judge, usual_labels
from textmargin.errors import DataError
from textmargin.features.featurizer import Featurizer
from textmargin.model.calibration import Calibration
from textmargin.model.coding import Coding, as_learnt, best_few
from textmargin.model.deciding import apply_rule, consistent, fit_rule
from textmargin.model.facts import Estimate
from textmargin.model.scoring import Scoring, fill_constants, with_constants
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import Context, Stored, progress
from textmargin.training.cache import FeatureCache
from textmargin.training.dataset import Dataset
from textmargin.training.finetuning import Finetuning, Trial
from textmargin.training.fitting import fit_scoring
from textmargin.training.guessing import Guesser

# With folds=1 a fifth is held out, or less if its scores would exceed this many numbers.
_HELD_OUT_CELLS = 20_000_000
# Where only the best scores are kept, this many documents are enough.
_HELD_OUT_LISTS = 10_000
_BATCH_CELLS = 8_000_000
_REMEMBERED = 3
_WEAK_F1 = 0.5
# Two alike documents each vouch for the other, which doubles the variance of a lucky estimate. And
# a tuner keeps the luckiest of some twenty methods, so its lead takes 3 standard errors, not 2.
_MUTUAL_LUCK = 2**0.5
_BEST_OF_MANY = 1.5


@attrs.frozen(eq=False, slots=False)
class HeldOut:
    """Raw scores of training documents by models that had not seen them, and the true labels."""

    rows: np.ndarray
    shortlist: Shortlist
    """All the scores or, with thousands of categories, each document's best."""
    true_labels: sparse.csr_array

    def __getitem__(self, places: np.ndarray) -> HeldOut:
        return HeldOut(self.rows[places], self.shortlist[places], self.true_labels[places])

    @functools.cached_property
    def scores(self) -> np.ndarray:
        """Documents by categories."""
        return self.shortlist.dense()

    @functools.cached_property
    def truth(self) -> np.ndarray:
        """`true_labels`, dense."""
        return self.true_labels.toarray()


class CrossValidator:
    """It remembers the scores of the last three methods."""

    def __init__(
        self,
        features: FeatureCache,
        guesser: Guesser,
        finetuning: Finetuning,
        split_families: bool = False,
    ) -> None:
        self._finetuning = finetuning
        self._features = features
        self._guesser = guesser
        self._data = features.data
        self._known: list[tuple[Any, HeldOut]] = []
        self._predicted: MutableMapping[HeldOut, tuple[Any, sparse.csr_array]] = WeakKeyDictionary()
        self._folds = functools.cache(
            functools.partial(_assign_folds, features.data, split_families)
        )

    def splitting_families(self) -> CrossValidator:
        """One that may hold out a text whose relatives it trains on."""
        return CrossValidator(self._features, self._guesser, self._finetuning, split_families=True)

    def folds(self, config: Config, every_document: bool = False) -> np.ndarray:
        if config.finetuner is not None:
            return self._finetuning.folds(self._data, config, every_document)
        return self._folds(config.folds or 1, config.seed, every_document)

    def held_out(self, method: Method, every_document: bool = False) -> HeldOut:
        key = _key(method, every_document and self._data.splitting.times is not None)
        for known, held in self._known:
            if known == key:
                return held
        held = self._held_out(method, self.folds(method, every_document), every_document)
        self._known = [*self._known, (key, held)][-_REMEMBERED:]
        return held

    def on_folds_of(self, method: Method, other: Method) -> HeldOut:
        """The scores of another method, for the very documents that `method` holds out."""
        return self._held_out(other, self.folds(method))

    def remember(self, method: Method) -> None:
        self._known.sort(key=lambda pair: pair[0] == _key(method, False))

    def obstacle(self, config: Config) -> str | None:
        """Why held-out scores would say nothing of the model's quality; None if they would."""
        data = self._data
        folds = self.folds(config)
        if not data.n_labelled:
            return "no document is labelled. Label some that were picked at random to get one"
        is_partial = data.labels.partly_judged
        if is_partial.any() and np.count_nonzero(~is_partial & (folds == 0)) < 2:
            return "too few documents were judged for every category"
        rows, columns = data.labels.marks.nonzero()
        cells = columns.astype(np.int64) * (folds.max() + 2) + folds[rows] + 1
        _, place, in_own_fold = np.unique(cells, return_inverse=True, return_counts=True)
        learnable = (in_own_fold[place] < data.labels.support[columns])[folds[rows] >= 0]
        if len(learnable) >= 2 and learnable.mean() > 0.5:
            return None
        if data.splitting.description:
            return f"most categories held out ({data.splitting.description}) are in no other fold"
        if 2 * len(np.unique(data.families)) <= data.n_labelled:
            return (
                "most categories have only one labelled text, with its copies and relatives, so "
                "holding it out leaves them none"
            )
        return "most categories have only one labelled text, so holding it out leaves them none"

    def _first_fold(self, method: Method) -> HeldOut:
        folds = np.where(self.folds(method) == 0, 0, NEVER_HELD_OUT).astype(np.int32)
        for known, held in self._known:
            if known == _key(method, False):
                return held[np.flatnonzero(folds[held.rows] == 0)]
        return self._held_out(method, folds)

    def _held_out(self, method: Method, folds: np.ndarray, every_document: bool = False) -> HeldOut:
        """A partly judged document stays in its fold, with its relatives, but measures nothing."""
        held = self._scored(method, folds, every_document)
        is_partial = self._data.labels.partly_judged[held.rows]
        if not is_partial.any():
            return held
        if is_partial.all():
            raise DataError(f"no document can be held out: {self.obstacle(method)}")
        return held[np.flatnonzero(~is_partial)]

    def _scored(self, method: Method, folds: np.ndarray, every_document: bool) -> HeldOut:
        rows = np.flatnonzero(folds >= 0)
        targets = self._data.labels.marks
        if not len(rows):
            raise DataError(f"no document can be held out: {self.obstacle(method)}")
        if method.finetuner is not None and self._finetuning.tunes_once(method):
            method = self._finetuning.applied(method, None)
        if method.finetuner is None:
            return HeldOut(rows, self._scores(method, folds), as_marks(targets)[rows])
        parts = [
            self._scores(
                self._finetuning.applied(method, fold, every_document),
                np.where(folds == fold, 0, NEVER_HELD_OUT).astype(np.int32),
            )
            for fold in np.unique(folds[rows]).tolist()
        ]
        return HeldOut(rows, _in_order(parts, folds[rows]), as_marks(targets)[rows])

    def finetuning_trial(self, frozen: Method, tuned: Method) -> Trial:
        on_same_folds = self._estimate(frozen, self._held_out(frozen, self.folds(tuned)), True)
        return Trial(on_same_folds, self.estimate(tuned, tuned=True))

    def brier_score(self, method: Method) -> float:
        """The squared error of its probabilities, which on few documents is steadier than F1."""
        held = self.held_out(method)
        schema = self._data.labels.schema
        rule = fit_rule(method.decision, held.shortlist, held.true_labels, schema)
        scores = consistent(apply_rule(rule, held.shortlist), schema)
        found = Calibration.fit(scores, held.true_labels, schema).probabilities(scores, schema)
        truth = held.true_labels
        if schema.tree is not None:
            truth = schema.tree.with_ancestors(truth)
        return float(np.square(found - scores.gather(truth)).sum(axis=1).mean())

    def estimate(self, method: Method, first_fold: bool = False, tuned: bool = False) -> Estimate:
        held = self._first_fold(method) if first_fold else self.held_out(method)
        return self._estimate(method, held, tuned)

    def answers(self, method: Method) -> sparse.csr_array:
        """The labels that it gives its held-out documents."""
        return self._labels_for(self.held_out(method), method)

    def answers_of_cascade(
        self, method: Method, by_terms: HeldOut, is_kept: np.ndarray
    ) -> sparse.csr_array:
        """Where `is_kept`, the terms' answer counts in place of the method's own."""
        theirs = self._labels_for(by_terms, method).multiply(is_kept[:, None])
        return as_marks(theirs + self.answers(method).multiply(~is_kept[:, None]))

    def _estimate(self, method: Method, held: HeldOut, tuned: bool) -> Estimate:
        return self.judged(method, held, self._labels_for(held, method), tuned)

    def _labels_for(self, held: HeldOut, method: Method) -> sparse.csr_array:
        if held not in self._predicted or self._predicted[held][0] != method.decision:
            families = self._data.families[held.rows]
            predicted = _predicted(held, method, self._data.labels.schema, families)
            self._predicted[held] = method.decision, predicted
        return self._predicted[held][1]

    def judged(
        self, method: Method, held: HeldOut, predicted: sparse.csr_array, tuned: bool
    ) -> Estimate:
        data = self._data
        truth = held.true_labels
        schema = data.labels.schema
        families = data.families[held.rows]
        names = data.labels.names
        usual = usual_labels(data.labelled_support, data.n_labelled, schema.single)
        caution = (_MUTUAL_LUCK if method.folds > 1 else 1) * (_BEST_OF_MANY if tuned else 1)
        quality: Any = judge(truth, predicted, names, usual, families, caution=caution)
        weak = [names[column] for column in weak_categories(truth, predicted)]
        return cast(Estimate, quality | {"split": data.splitting.description, "weak": weak})

    def _scores(self, method: Method, folds: np.ndarray) -> Shortlist:
        data = self._data
        held = folds[folds >= 0]
        too_wide = is_too_wide(len(held), len(data.labels.names))
        if not method.reads_labels and (raw := self._at_once(method, folds, too_wide)) is not None:
            coding = Coding.of(data.labels, method.learner)
            return raw if coding is None else coding.decode(raw)
        parts = []
        with progress("cross-validating", int(folds.max()) + 1) as advance:
            for fold in range(folds.max() + 1):
                rest = np.flatnonzero(folds != fold)
                rows = np.flatnonzero(folds == fold)
                parts += self._fold_scores(method, rest, rows, too_wide)
                advance(1)
        return _in_order(parts, held)

    def _at_once(self, method: Method, folds: np.ndarray, too_wide: bool) -> Shortlist | None:
        """By the learner's own quicker way, if it has one."""
        learner = method.learner
        context = self._features.context
        size = len(self._data)
        support = as_learnt(self._data.labels, learner).support
        if supports(learner, ShortlistLearner):
            ((group, problem),) = self._features.problems(method)
            found = learner.cross_shortlists(problem, folds, context)
            return with_constants(found, group.categories, support, size)
        if too_wide or not supports(learner, CrossValidatingLearner):
            return None
        scores = np.zeros((np.count_nonzero(folds >= 0), len(support)), np.float32)
        for group, problem in self._features.problems(method):
            columns = slice(None) if len(group.categories) == len(support) else group.categories
            scores[:, columns] = learner.cross_scores(problem, folds, context)
        fill_constants(scores, support, size)
        return Shortlist.whole(scores)

    def _fold_scores(
        self, method: Method, rest: np.ndarray, rows: np.ndarray, too_wide: bool
    ) -> list[Shortlist]:
        context = self._features.context
        if method.labeller is None:
            featurizer, scoring = fit_scoring(self._features.subset(rest).for_fitting(), method)
        else:
            featurizer, scoring = fit_scoring(self._guesser.extend(method, rest), method)
            if not (too_wide or any(block.reads_labels for block in method.features)):
                return [scoring.scores(self._guesser.features(method, rows), context.jobs)]
        tasks = self._data.documents.split_rows(rows)
        return list(
            context.map(_score, (featurizer, scoring, self._data.labels.schema, too_wide), tasks)
        )


def _predicted(
    held: HeldOut, method: Method, schema: Schema, families: np.ndarray
) -> sparse.csr_array:
    """The decision learns from these same scores, so each half is judged by the other's rule."""
    scores = held.shortlist
    truth = held.true_labels
    adjusted = np.zeros(scores.scores.shape, np.float32)
    half = halves(truth, families, method.seed)
    for judged, rest in itertools.permutations(map(np.flatnonzero, (half, ~half))):
        rule = fit_rule(method.decision, scores[rest], truth[rest], schema)
        adjusted[judged] = apply_rule(rule, scores[judged]).scores
    scores = consistent(scores.with_scores(adjusted), schema)
    return scores.scatter(schema.choose(scores.scores))


def _in_order(by_fold: list[Shortlist], folds: np.ndarray) -> Shortlist:
    return Shortlist.stacked(by_fold)[np.argsort(np.argsort(folds, kind="stable"))]


def _key(method: Method, all_periods: bool) -> tuple[Config, bool]:
    """What the scores depend on."""
    return attrs.evolve(method.as_config(), decision=None, precision=None, recall=()), all_periods


def _assign_folds(
    data: Dataset, split_families: bool, n_folds: int, seed: int, every_document: bool
) -> np.ndarray:
    """A fold for each row. The documents that stand for names are never held out."""
    size = data.n_labelled
    splitting = data.splitting
    folds = np.full(len(data), NEVER_HELD_OUT, np.int32)
    if size < 2:
        return folds
    targets = data.labels.marks[:size]
    families = np.arange(size) if split_families else data.relations.families[:size]
    enough = max(_HELD_OUT_CELLS // len(data.labels.names), _HELD_OUT_LISTS)
    share = max(min(size // 5, enough), 1)
    own = splitting.folds(targets, families, n_folds if n_folds > 1 else size // share, seed)
    if splitting.given is None:
        if own.max() == 0:
            return folds
        if not every_document and (n_folds == 1 or splitting.times is not None):
            own = only_last(own)
    folds[:size] = own
    return folds


def weak_categories(truth: sparse.csr_array, predicted: sparse.csr_array) -> np.ndarray:
    hits = column_counts(as_marks(truth * predicted))
    support = column_counts(truth)
    f1 = 2 * hits / np.maximum(support + column_counts(predicted), 1)
    order = np.argsort(f1, kind="stable")
    return order[(f1[order] < _WEAK_F1) & (support[order] > 0)]


def _score(
    shared: tuple[Featurizer, Scoring, Schema, bool],
    task: tuple[Stored[Corpus], np.ndarray],
    context: Context,
) -> Shortlist:
    featurizer, scoring, schema, too_wide = shared
    part, rows = task
    found = []
    cuts = too_wide and not scoring.gives_shortlists
    step = _BATCH_CELLS // len(scoring.support) + 1 if cuts else max(len(rows), 1)
    for start in range(0, len(rows), step):
        documents = part.get().subset(rows[start : start + step].tolist())
        scores = scoring.scores(featurizer.extract(documents, context.jobs), context.jobs)
        found.append(best_few(scores, schema) if cuts else scores)
    return Shortlist.stacked(found)
