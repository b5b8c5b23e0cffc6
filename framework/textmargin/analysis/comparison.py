"""Several learners side by side on the same documents."""

from __future__ import annotations

import collections
import contextlib
import numbers
import time
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from textmargin.analysis.evaluation import (
    Evaluation,
    Figures,
    answer,
    build_evaluators,
    labelled_corpus,
    measure,
    sign_test,
    warn_of_unseen,
)
from textmargin.components.config import RUNNING_KEYS, build_config, takes_kernel
from textmargin.components.registry import Registry
from textmargin.data.corpus import Corpus
from textmargin.data.folds import stratified_folds
from textmargin.data.outcome import Outcome
from textmargin.errors import ConfigError, DataError, unknown_name
from textmargin.runtime.context import progress
from textmargin.training.trainer import train

if TYPE_CHECKING:
    from textmargin.protocols import Evaluator

# Only names: the components come from plugins.
DEFAULT_LEARNERS = ("bayes", "rocchio", "knn", "linear-svm", "svm")
_SETTINGS = ("tokenizer", "selector", "weighting", "kernel", "decision", "seed", *RUNNING_KEYS)
_WARM_UP_DOCUMENTS = 30


class Comparison(Figures):
    """What `textmargin compare --json` prints, and each learner's whole `evaluations`."""

    def __init__(self, figures: dict[str, Any], evaluations: Mapping[str, Evaluation]) -> None:
        super().__init__(figures)
        self.evaluations = evaluations

    def __repr__(self) -> str:
        scores = (f"{name} {row['micro']['f1']:.1%}" for name, row in self["learners"].items())
        return f"<Comparison by micro-F1: {', '.join(scores)}>"

    def _repr_html_(self) -> str:
        from textmargin.model.notebook import comparison_html

        return comparison_html(self.to_dict())


def compare(
    corpus: Any,
    learners: Any = None,
    test: Any = None,
    folds: int = 5,
    *,
    registry: Registry | None = None,
    **settings: Any,
) -> Comparison:
    """Train each learner, and measure it on `test` or else by stratified cross-validation.

    `settings` go to every learner, as in `train`: tokenizer, selector, weighting, decision, seed,
    executor, jobs and memory; and kernel, to those that take one.
    """
    registry = registry or Registry.discover()
    plans = _plans(DEFAULT_LEARNERS if learners is None else learners, settings, registry)
    if not isinstance(folds, numbers.Integral) or folds < 2:
        raise ConfigError(f"folds must be a whole number, 2 or more, not {folds!r}")
    corpus = labelled_corpus(corpus, registry, "compare on")
    if test is None:
        trial = _Trial.by_folds(corpus, int(folds), settings.get("seed") or 0, registry)
    else:
        trial = _Trial.by_test(corpus, labelled_corpus(test, registry, "test on"), registry)
    evaluators = build_evaluators(None, registry)
    evaluations, rows = {}, {}
    with progress("comparing", len(plans)) as advance:
        for name, plan in plans.items():
            evaluations[name], seconds = trial.run(plan, evaluators)
            rows[name] = _row(evaluations[name]) | seconds
            advance(1)
    best = max(rows, key=lambda name: rows[name]["micro"]["f1"])
    for name, row in rows.items():
        against_best = sign_test(row["categories"], rows[best]["categories"])
        row["sign_test"] = None if name == best else against_best
    figures = {
        "train": len(corpus),
        "documents": evaluations[best]["documents"],
        "folds": len(trial.splits) if test is None else None,
        "best": best,
        "learners": rows,
    }
    return Comparison(figures, evaluations)


def _plans(
    learners: Any, settings: Mapping[str, Any], registry: Registry
) -> dict[str, dict[str, Any]]:
    """The keywords for `train` under each learner's name, checked before any time is spent."""
    for key in settings:
        if key not in _SETTINGS:
            raise unknown_name("setting", key, _SETTINGS)
    shared = {key: value for key, value in settings.items() if value is not None}
    plans = {}
    for spec in learners if isinstance(learners, list | tuple) else [learners]:
        learner = registry.build("learner", spec)
        plan = {k: value for k, value in shared.items() if k != "kernel" or takes_kernel(learner)}
        build_config(plan | {"learner": learner}, registry)
        name = spec if isinstance(spec, str) else registry.spec(learner)
        if name in plans:
            raise ConfigError(f"learner '{name}' is given twice")
        plans[name] = plan | {"learner": learner}
    if not plans:
        raise ConfigError("name at least one learner to compare")
    if "kernel" in shared and not any("kernel" in plan for plan in plans.values()):
        raise ConfigError("none of these learners takes a kernel; leave the kernel out")
    return plans


def _row(evaluation: Evaluation) -> dict[str, Any]:
    figures = evaluation.to_dict()
    present = {name: row["f1"] for name, row in figures["categories"].items() if row["support"]}
    return {key: figures[key] for key in ("accuracy", "micro", "macro")} | {"categories": present}


@attrs.frozen(eq=False)
class _Trial:
    """The splits that every learner is put through."""

    corpus: Corpus
    categories: list[str]
    splits: list[tuple[Corpus, Corpus]]
    order: np.ndarray
    """Puts the splits' test documents back in their original order."""
    registry: Registry

    @classmethod
    def by_test(cls, corpus: Corpus, test: Corpus, registry: Registry) -> _Trial:
        unseen = sorted(set(test.categories) - set(corpus.categories))
        warn_of_unseen(unseen)
        categories = [*corpus.categories, *unseen]
        return cls(corpus, categories, [(corpus, test)], np.arange(len(test)), registry)

    @classmethod
    def by_folds(cls, corpus: Corpus, folds: int, seed: int, registry: Registry) -> _Trial:
        categories, folds = corpus.categories, min(folds, len(corpus))
        fold_of = stratified_folds(corpus.targets(categories), folds, seed)
        splits = [
            (corpus.subset(np.flatnonzero(~held)), corpus.subset(np.flatnonzero(held)))
            for held in (fold_of == fold for fold in range(folds))
        ]
        if min(len({frozenset(labels) for labels in part.labels}) for part, _ in splits) < 2:
            raise DataError(
                "cross-validation needs two categories with at least two documents each; "
                "add documents, or name test data with --test"
            )
        order = np.argsort(np.argsort(fold_of, kind="stable"))
        return cls(corpus, categories, splits, order, registry)

    def run(
        self, plan: Mapping[str, Any], evaluators: Sequence[Evaluator]
    ) -> tuple[Evaluation, dict[str, float]]:
        """The evaluation of all test documents together, and the mean times of a split."""
        self._warm_up(plan)
        outcomes, unknown, training, predicting = [], 0, 0.0, 0.0
        for train_part, test_part in self.splits:
            started = time.perf_counter()
            model = train(train_part, registry=self.registry, **plan)
            trained = time.perf_counter()
            outcome, own_unknown = answer(
                model, test_part, self.categories, model.calibrated, plan.get("jobs")
            )
            predicting += time.perf_counter() - trained
            training += trained - started
            outcomes.append(outcome)
            unknown += own_unknown
        seconds = {"train_seconds": training, "predict_seconds": predicting}
        evaluation = measure(self._pooled(outcomes), evaluators, {"no_known_term": unknown})
        return evaluation, {key: total / len(self.splits) for key, total in seconds.items()}

    def _warm_up(self, plan: Mapping[str, Any]) -> None:
        """Keeps imports and compiling out of the time of whichever learner needs them first."""
        if hasattr(plan["learner"], "plan"):  # a tuner's own work dwarfs them
            return
        step = max(len(self.corpus) // _WARM_UP_DOCUMENTS, 1)
        sample = self.corpus.subset(range(0, len(self.corpus), step))
        local = {key: value for key, value in plan.items() if key != "executor"}
        # So small a sample may be at fault in ways that the whole is not.
        with contextlib.suppress(DataError), warnings.catch_warnings(action="ignore"):
            train(sample, registry=self.registry, **local).classify(sample)

    def _pooled(self, outcomes: Sequence[Outcome]) -> Outcome:
        if len(outcomes) == 1:
            return outcomes[0]

        def joined(name: str) -> Any:
            parts = [getattr(outcome, name) for outcome in outcomes]
            return None if any(p is None for p in parts) else np.concatenate(parts)[self.order]

        counts = collections.Counter(name for labels in self.corpus.labels for name in labels)
        support = np.array([counts[name] for name in self.categories])
        truth, predicted, scores, confidence = map(
            joined, ("truth", "predicted", "scores", "confidence")
        )
        size = len(self.corpus)
        return Outcome(self.categories, truth, predicted, scores, support, size, confidence)
