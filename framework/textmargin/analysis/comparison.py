"""Several learners side by side on the same documents."""

from __future__ import annotations

import contextlib
import math
import time
import warnings
from collections.abc import Mapping
from typing import Any, TypedDict, Unpack

import attrs
import numpy as np

from textmargin.analysis.evaluation import (
    Evaluation,
    Figures,
    Measures,
    build_evaluators,
    measure,
    warn_of_unseen,
)
from textmargin.analysis.labelled import labelled_corpus
from textmargin.analysis.notebook import comparison_html
from textmargin.analysis.outcomes import pooled, try_model
from textmargin.analysis.significance import PairedTest, SignTest, paired_test, sign_test
from textmargin.components.building import build_config
from textmargin.components.defaults import DEFAULT_FOLDS, fill_defaults, takes_kernel, takes_weights
from textmargin.components.registry import Registry
from textmargin.components.settings import Folds, SharedSettings
from textmargin.contracts.config import Config, Tuner
from textmargin.data.cells import as_groups
from textmargin.data.corpus import Corpus
from textmargin.data.uncertainty import usual_labels
from textmargin.errors import ConfigError, DataError, listed, setting, warn
from textmargin.io.paths import Data
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import progress
from textmargin.training.cache import FeatureCache
from textmargin.training.dataset import Dataset
from textmargin.training.entry import open_dataset
from textmargin.training.request import ConfigSource, Request, are_own_folds
from textmargin.training.trainer import Trainer

# Only names: the components come from plugins.
DEFAULT_LEARNERS = ("bayes", "rocchio", "knn", "linear-svm", "svm")
_WARM_UP_DOCUMENTS = 30


class LearnerResult(TypedDict):
    accuracy: float
    micro: Measures
    macro: Measures
    categories: dict[str, float]
    """The F1 of each category that has a test document."""
    train_seconds: float
    predict_seconds: float
    sign_test: SignTest | None
    """Against the best learner, over categories."""
    paired_test: PairedTest | None
    """Against the best learner, over documents or groups, allowing for the number of learners."""
    intervals: dict[str, list[float]]
    beats_baseline: bool


class Comparison(Figures):
    """What `textmargin compare --json` prints, and each learner's whole `evaluations`."""

    def __init__(self, figures: dict[str, Any], evaluations: Mapping[str, Evaluation]) -> None:
        super().__init__(figures)
        self.evaluations = evaluations
        self.best: str = figures["best"]
        """By micro-F1."""
        self.learners: Mapping[str, LearnerResult] = figures["learners"]

    def __repr__(self) -> str:
        scores = (f"{name} {row['micro']['f1']:.1%}" for name, row in self["learners"].items())
        return f"<Comparison by micro-F1: {', '.join(scores)}>"

    def _repr_html_(self) -> str:
        return comparison_html(self.to_dict())


def compare(
    corpus: Corpus | Data,
    learners: Any = None,
    test: Corpus | Data | None = None,
    folds: Folds = None,
    *,
    config: ConfigSource = None,
    registry: Registry | None = None,
    **settings: Unpack[SharedSettings],
) -> Comparison:
    """Train each learner, and measure it on `test` or else by stratified cross-validation.

    `folds` is 5 by default. It, `config` and `settings` are as for `train`, and the last two go to
    every learner; a kernel goes to those that take one.
    """
    if "learner" in settings:
        raise ConfigError("unknown setting 'learner'; give compare a list of them as learners")
    is_count = isinstance(folds, int | np.integer) and folds >= 2
    if not (folds is None or is_count or are_own_folds(folds)):
        raise ConfigError(f"folds must be a whole number, 2 or more, not {folds!r}")
    if folds is not None and test is not None:
        warn(f"{setting('folds')} has no effect, since the learners are measured on the test data")
    request = Request.of(config, settings, registry)
    configs = _configs(learners, request)
    # A tuner may use more of the data than the others do.
    greediest = max(configs.values(), key=lambda each: supports(each.learner, Tuner))
    own_folds: Any = None if is_count else folds
    request = attrs.evolve(request, config=greediest, own_folds=own_folds)
    evaluations: dict[str, Evaluation] = {}
    rows: dict[str, Any] = {}
    with open_dataset(corpus, request) as data, progress("comparing", len(configs)) as advance:
        if test is None:
            bench = _Bench.by_folds(data, request, folds if is_count else DEFAULT_FOLDS)
        else:
            bench = _Bench.by_test(data, request, test)
        for name, each in configs.items():
            evaluations[name], seconds = bench.run(each)
            rows[name] = _row(evaluations[name]) | seconds
            advance(1)
    best, pairs = max(rows, key=lambda name: rows[name]["micro"]["f1"]), math.comb(len(rows), 2)
    for name, row in rows.items():
        row["sign_test"] = row["paired_test"] = None
        if name != best:
            own, of_best = (evaluations[each].outcome.exactly_right for each in (name, best))
            row["sign_test"] = sign_test(row["categories"], rows[best]["categories"])
            row["paired_test"] = paired_test(own, of_best, bench.groups, pairs)
    figures = {
        "train": data.n_labelled,
        "documents": evaluations[best]["documents"],
        "folds": len(bench.splits) if test is None else None,
        "split": data.splitting.description if test is None else "",
        "baseline": evaluations[best].baseline,
        "best": best,
        "learners": rows,
    }
    return Comparison(figures, evaluations)


def _configs(learners: Any, request: Request) -> dict[str, Config]:
    """Under each learner's name, checked before any time is spent."""
    shared, registry = dict(request.settings), request.registry
    for key in ("precision", "recall", "labeller"):
        if shared.pop(key, None) is not None:
            warn(f"the {key} has no effect in compare")
    if learners is None:
        learners = _default_learners(shared, registry)
    configs = {}
    for spec in learners if isinstance(learners, list | tuple) else [learners]:
        learner = registry.build("learner", spec)
        own = {key: x for key, x in shared.items() if key != "kernel" or takes_kernel(learner)}
        name = spec if isinstance(spec, str) else registry.spec(learner)
        if name in configs:
            raise ConfigError(f"learner '{name}' is given twice")
        configs[name] = build_config(own | {"learner": learner, "exemplars": 0}, registry)
    if not configs:
        raise ConfigError("name at least one learner to compare")
    if "kernel" in shared and not any(each.kernels for each in configs.values()):
        raise ConfigError("none of these learners takes a kernel; leave the kernel out")
    return configs


def _default_learners(settings: Mapping[str, Any], registry: Registry) -> list[Any]:
    learners: list[Any] = list(DEFAULT_LEARNERS)
    if "weight_column" in settings:
        learners = [name for name in learners if takes_weights(registry.build("learner", name))]
        warn(f"only those that take weights are compared: {listed(learners)}")
    if "learner" in settings and settings["learner"] not in learners:
        learners.append(settings["learner"])
    return learners


def _row(evaluation: Evaluation) -> dict[str, Any]:
    figures = evaluation.to_dict()
    present = {name: row["f1"] for name, row in figures["categories"].items() if row["support"]}
    keys = "accuracy", "micro", "macro", "intervals", "beats_baseline"
    return {key: figures[key] for key in keys} | {"categories": present}


@attrs.frozen(eq=False)
class _Bench:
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
    groups: np.ndarray | None

    @classmethod
    def by_test(cls, data: Dataset, request: Request, test: Corpus | Data) -> _Bench:
        names, group_column = data.labels.names, request.config.group_column
        corpus = labelled_corpus(
            test,
            {} if isinstance(test, Corpus) else request.reading,
            "test on",
            names,
            data.documents.layout,
            request.registry,
            wanted=request.feature_columns,
            optional=list(filter(None, [group_column])),
        )
        warn_of_unseen(unseen := sorted(set(corpus.categories) - set(names)))
        groups = as_groups(corpus.columns[group_column]) if group_column in corpus.columns else None
        trainer = Trainer(FeatureCache(data, request.registry))
        splits = [(np.arange(len(data)), corpus)]
        return cls(trainer, [*names, *unseen], splits, np.arange(len(corpus)), groups)

    @classmethod
    def by_folds(cls, data: Dataset, request: Request, n_folds: Any) -> _Bench:
        trainer = Trainer(FeatureCache(data, request.registry))
        folds = trainer.folds(attrs.evolve(request.config, folds=n_folds))
        splits = [
            (np.flatnonzero(folds != fold), trainer.documents(np.flatnonzero(folds == fold)))
            for fold in range(folds.max() + 1)
        ]
        if not splits or not all(len(data.labels[rows].varied) for rows, _ in splits):
            raise DataError(
                "cross-validation needs two categories with at least two documents each",
                cure=f"add documents, or name test data with {setting('test')}",
            )
        held, groups = np.flatnonzero(folds >= 0), data.splitting.groups
        order = np.argsort(np.argsort(folds[held], kind="stable"))
        return cls(
            trainer, trainer.categories, splits, order, None if groups is None else groups[held]
        )

    def run(self, config: Config) -> tuple[Evaluation, dict[str, float]]:
        """The evaluation of all test documents together, and the mean times of a split."""
        trainer = self.trainer
        if not supports(config.learner, Tuner):
            # Groups or dates alone are no reason to cross-validate again within each split.
            plain = attrs.evolve(config, group_column=None, time_column=None)
            folds = fill_defaults(plain, trainer.registry, trainer.has_text).folds
            config = attrs.evolve(config, folds=folds)
            self._warm_up(config)
        outcomes, unknown, training, predicting = [], 0, 0.0, 0.0
        for rows, test in self.splits:
            started = time.perf_counter()
            model = trainer.subset(rows).fit(config)
            trained = time.perf_counter()
            jobs, total = trainer.context.jobs, len(self.order)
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
        evaluators = build_evaluators(None, trainer.registry)
        evaluation = measure(outcome, evaluators, {"no_known_term": unknown}, usual, self.groups)
        seconds = {"train_seconds": training, "predict_seconds": predicting}
        return evaluation, {key: total / len(self.splits) for key, total in seconds.items()}

    def _warm_up(self, config: Config) -> None:
        """Keeps imports and compiling out of the time of whichever learner needs them first."""
        size = self.trainer.n_documents
        rows = np.arange(0, size, max(size // _WARM_UP_DOCUMENTS, 1))
        # So small a sample may be at fault in ways that the whole is not.
        with contextlib.suppress(DataError), warnings.catch_warnings(action="ignore"):
            self.trainer.subset(rows).fit(config).classify(self.trainer.documents(rows))
