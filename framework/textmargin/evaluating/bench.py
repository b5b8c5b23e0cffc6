"""The splits that `compare` puts every learner through."""

from __future__ import annotations

import contextlib
import time
import warnings
from typing import Any

import attrs
import numpy as np

from textmargin.components.defaults import fill_defaults
from textmargin.contracts.config import Config, Tuner
from textmargin.data.corpus import Corpus, missing_column
from textmargin.data.families import families_of, with_groups
from textmargin.data.uncertainty import usual_labels
from textmargin.errors import DataError, setting
from textmargin.evaluating.evaluation import warn_of_unseen
from textmargin.evaluating.labelled import groups_in, labelled_corpus
from textmargin.evaluating.measuring import Evaluation, build_evaluators, measure
from textmargin.evaluating.outcomes import pooled, try_model
from textmargin.evaluating.structure import structure_figures
from textmargin.io.paths import Data
from textmargin.runtime.abilities import supports
from textmargin.training.cache import FeatureCache
from textmargin.training.dataset import Dataset
from textmargin.training.drafts import NOT_CHECKED, measuring_rows
from textmargin.training.request import Request
from textmargin.training.trainer import Trainer

_WARM_UP_DOCUMENTS = 30


@attrs.frozen(eq=False)
class Bench:
    """The splits that every learner is put through.

    A whole model is trained for each, so that a tuner's choices and a decision's thresholds are
    also made without the documents that judge them.
    """

    trainer: Trainer
    categories: list[str]
    splits: list[tuple[np.ndarray, Corpus]]
    """The rows to train on, and the documents to test on."""
    order: np.ndarray
    """Puts the splits' test documents back in their original order."""
    families: np.ndarray

    @classmethod
    def by_test(cls, data: Dataset, request: Request, test: Corpus | Data) -> Bench:
        names = data.labels.names
        group_column = request.config.group_column
        reading = request.reading
        if isinstance(test, Corpus):
            if request.target is not None and request.target not in test.columns:
                raise missing_column(request.target)
            separator = reading.get("label_separator") if request.target else None
            reading = {"label_separator": separator}  # the others are for the training files
        corpus = labelled_corpus(
            test,
            reading,
            "test on",
            names,
            data.documents.layout,
            request.registry,
            request.target,
            wanted=request.feature_columns,
            optional=list(filter(None, [group_column])),
        )
        warn_of_unseen(unseen := sorted(set(corpus.categories) - set(names)))
        families = with_groups(families_of(corpus), groups_in(corpus, group_column))
        trainer = Trainer(FeatureCache(data, request.registry))
        splits = [(np.arange(len(data)), corpus)]
        return cls(trainer, [*names, *unseen], splits, np.arange(len(corpus)), families)

    @classmethod
    def by_folds(cls, data: Dataset, request: Request, n_folds: Any) -> Bench:
        trainer = Trainer(FeatureCache(data, request.registry))
        folds = trainer.folds(attrs.evolve(request.config, folds=n_folds))
        if data.labels.partly_judged.all():
            raise DataError(
                "no document was judged for every category, so the learners cannot be measured",
                cure=f"name test data with {setting('test')}; or if a blank means no, pass "
                + setting("blank_labels", "none"),
            )
        if measuring_rows(data, np.arange(data.n_labelled)) is None:
            raise DataError(
                f"the learners cannot be measured: {NOT_CHECKED}",
                cure=f"or name test data with {setting('test')}",
            )
        tested_in = np.where(data.labels.partly_judged | data.documents.is_draft, -1, folds)
        splits = [
            (np.flatnonzero(folds != fold), trainer.documents(np.flatnonzero(tested_in == fold)))
            for fold in np.unique(tested_in[tested_in >= 0])
        ]
        if not splits or not all(len(data.labels[rows].varied) for rows, _ in splits):
            raise DataError(
                "cross-validation needs two categories with at least two documents each",
                cure=f"add documents, or name test data with {setting('test')}",
            )
        held = np.flatnonzero(tested_in >= 0)
        order = np.argsort(np.argsort(folds[held], kind="stable"))
        return cls(trainer, trainer.categories, splits, order, data.families[held])

    def run(self, config: Config) -> tuple[Evaluation, dict[str, float]]:
        """The evaluation of all test documents together, and the mean times of a split."""
        trainer = self.trainer
        if not supports(config.learner, Tuner):
            # Groups or dates alone are no reason to cross-validate again within each split.
            plain = attrs.evolve(config, group_column=None, time_column=None)
            folds = fill_defaults(plain, trainer.registry, trainer.has_text).folds
            config = attrs.evolve(config, folds=folds)
            self._warm_up(config)
        outcomes = []
        unknown = 0
        training = 0.0
        predicting = 0.0
        for rows, test in self.splits:
            started = time.perf_counter()
            model = trainer.subset(rows).fit(config)
            trained = time.perf_counter()
            jobs = trainer.context.jobs
            total = len(self.order)
            trial = try_model(model, test, self.categories, jobs, total=total)
            predicting += time.perf_counter() - trained
            training += trained - started
            outcomes.append(trial.outcome)
            unknown += trial.n_unknown
        support = np.pad(trainer.support, (0, len(self.categories) - len(trainer.support)))
        outcome = outcomes[0]
        if len(outcomes) > 1:
            outcome = pooled(outcomes, self.order, support, trainer.n_documents)
        usual = usual_labels(support, trainer.n_documents, trainer.single_label)
        extras = {"no_known_term": unknown} | structure_figures(model.schema, outcome)
        evaluators = build_evaluators(None, trainer.registry)
        evaluation = measure(outcome, evaluators, extras, usual, self.families)
        seconds = {"train_seconds": training, "predict_seconds": predicting}
        return evaluation, {key: total / len(self.splits) for key, total in seconds.items()}

    def _warm_up(self, config: Config) -> None:
        """Keeps imports and compiling out of the time of whichever learner needs them first."""
        size = self.trainer.n_documents
        rows = np.arange(0, size, max(size // _WARM_UP_DOCUMENTS, 1))
        # So small a sample may be at fault in ways that the whole is not.
        with contextlib.suppress(DataError), warnings.catch_warnings(action="ignore"):
            self.trainer.subset(rows).fit(config).classify(self.trainer.documents(rows))
