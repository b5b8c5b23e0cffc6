"""Several learners side by side on the same documents."""

from __future__ import annotations

import contextlib
import time
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, Unpack

import attrs
import numpy as np

from textmargin.analysis.evaluation import (
    Evaluation,
    Figures,
    Measures,
    build_evaluators,
    labelled_corpus,
    measure,
    warn_of_unseen,
)
from textmargin.analysis.notebook import comparison_html
from textmargin.analysis.outcomes import answer, pooled
from textmargin.analysis.significance import PairedTest, SignTest, paired_test, sign_test
from textmargin.components.registry import Registry
from textmargin.components.settings import (
    DEFAULT_FOLDS,
    build_config,
    merge_settings,
    takes_kernel,
    takes_weights,
)
from textmargin.contracts.config import Config, Tuner
from textmargin.contracts.learning import Evaluator
from textmargin.data.copies import fingerprints
from textmargin.data.corpus import Corpus
from textmargin.data.folds import Splitting, as_folds, only_last
from textmargin.data.uncertainty import usual_labels
from textmargin.errors import ConfigError, DataError, listed, warn
from textmargin.io.paths import Data
from textmargin.io.reading import read, split_settings
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import progress
from textmargin.training.entry import (
    ConfigSource,
    Folds,
    SharedSettings,
    is_own_folds,
    reading_for_training,
    resolve_config,
    train,
)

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
    """Against the best learner, over documents."""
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
    registry, (reading, method) = registry or Registry.discover(), split_settings(settings)
    if "learner" in method:
        raise ConfigError("unknown setting 'learner'; give compare a list of them as learners")
    config, earlier = resolve_config(config, registry)
    shared = merge_settings(config, method, registry)
    for key in ("precision", "recall", "labeller"):
        if shared.pop(key, None) is not None:
            warn(f"the {key} has no effect in compare")
    if learners is None:
        named = shared.get("learner")
        learners = DEFAULT_LEARNERS + ((named,) if named and named not in DEFAULT_LEARNERS else ())
        if "weight_column" in shared:
            learners = [x for x in learners if _can_weigh(registry.build("learner", x))]
            warn(f"only those that take weights are compared: {listed(list(map(str, learners)))}")
    plans = _plans(learners, shared, registry)
    if not (
        folds is None or is_own_folds(folds) or (isinstance(folds, int | np.integer) and folds >= 2)
    ):
        raise ConfigError(f"folds must be a whole number, 2 or more, not {folds!r}")
    asked = build_config(next(iter(plans.values())), registry)
    how = reading_for_training(asked, reading, earlier)
    if is_own_folds(folds):  # they count the documents that are not labelled yet too
        corpus = (
            corpus
            if isinstance(corpus, Corpus)
            else read(corpus, registry=registry, **reading, **how)
        )
        folds, reading = as_folds(folds, len(corpus))[corpus.labelled], {}
    corpus = labelled_corpus(corpus, registry, "compare on", reading, **how)
    if test is None:
        trial = _Trial.by_folds(corpus, *_fold_of(corpus, folds, asked), registry)
    else:
        if folds is not None:
            warn("folds has no effect, since the learners are measured on the test data")
        wanted = [name for name in how["columns"] if name not in asked.roles().values()]
        held = labelled_corpus(
            test, registry, "test on", reading, remembered=corpus.layout, wanted=wanted
        )
        trial = _Trial.by_test(corpus, held, registry)
    evaluators = build_evaluators(None, registry)
    evaluations: dict[str, Evaluation] = {}
    rows: dict[str, Any] = {}
    with progress("comparing", len(plans)) as advance:
        for name, plan in plans.items():
            evaluations[name], seconds = trial.run(plan, evaluators)
            rows[name] = _row(evaluations[name]) | seconds
            advance(1)
    best = max(rows, key=lambda name: rows[name]["micro"]["f1"])
    for name, row in rows.items():
        against_best = sign_test(row["categories"], rows[best]["categories"])
        row["sign_test"] = None if name == best else against_best
        rights = (evaluations[each].outcome.exactly_right for each in (name, best))
        row["paired_test"] = None if name == best else paired_test(*rights)
    figures = {
        "train": len(corpus),
        "documents": evaluations[best]["documents"],
        "folds": len(trial.splits) if test is None else None,
        "split": trial.splitting.description,
        "baseline": evaluations[best].baseline,
        "best": best,
        "learners": rows,
    }
    return Comparison(figures, evaluations)


def _plans(
    learners: Any, settings: Mapping[str, Any], registry: Registry
) -> dict[str, dict[str, Any]]:
    """The keywords for `train` under each learner's name, checked before any time is spent."""
    shared = {key: value for key, value in settings.items() if key != "preset"}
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


def _can_weigh(learner: object) -> bool:
    return takes_weights(learner) or supports(learner, Tuner)


def _row(evaluation: Evaluation) -> dict[str, Any]:
    figures = evaluation.to_dict()
    present = {name: row["f1"] for name, row in figures["categories"].items() if row["support"]}
    keys = "accuracy", "micro", "macro", "intervals", "beats_baseline"
    return {key: figures[key] for key in keys} | {"categories": present}


def _fold_of(corpus: Corpus, folds: Any, config: Config) -> tuple[np.ndarray, Splitting]:
    """Each document's fold, and what decided them."""
    given = folds if isinstance(folds, np.ndarray) else None
    splitting = Splitting.of(corpus.column, lambda: corpus.ids, config.roles(), given)
    n_folds = DEFAULT_FOLDS if given is not None else int(folds or DEFAULT_FOLDS)
    targets, prints = corpus.targets(corpus.categories), fingerprints(corpus)
    fold_of = splitting.folds(targets, prints, n_folds, config.seed)
    return (fold_of if splitting.times is None else only_last(fold_of)), splitting


@attrs.frozen(eq=False)
class _Trial:
    """The splits that every learner is put through."""

    corpus: Corpus
    categories: list[str]
    splits: list[tuple[Corpus, Corpus]]
    order: np.ndarray
    """Puts the splits' test documents back in their original order."""
    registry: Registry
    splitting: Splitting = attrs.field(factory=Splitting)
    """For the test documents."""

    @classmethod
    def by_test(cls, corpus: Corpus, test: Corpus, registry: Registry) -> _Trial:
        test = test.respelt(corpus.categories)
        unseen = sorted(set(test.categories) - set(corpus.categories))
        warn_of_unseen(unseen)
        categories = [*corpus.categories, *unseen]
        return cls(corpus, categories, [(corpus, test)], np.arange(len(test)), registry)

    @classmethod
    def by_folds(
        cls, corpus: Corpus, fold_of: np.ndarray, splitting: Splitting, registry: Registry
    ) -> _Trial:
        splits = [
            (corpus.subset(np.flatnonzero(~held)), corpus.subset(np.flatnonzero(held)))
            for held in (fold_of == fold for fold in range(fold_of.max() + 1))
        ]
        if min(len({frozenset(labels) for labels in part.labels}) for part, _ in splits) < 2:
            raise DataError(
                "cross-validation needs two categories with at least two documents each; "
                "add documents, or name test data with --test"
            )
        held = np.flatnonzero(fold_of >= 0)
        order = np.argsort(np.argsort(fold_of[held], kind="stable"))
        return cls(corpus, corpus.categories, splits, order, registry, splitting.subset(held))

    def run(
        self, plan: Mapping[str, Any], evaluators: Sequence[Evaluator]
    ) -> tuple[Evaluation, dict[str, float]]:
        """The evaluation of all test documents together, and the mean times of a split."""
        if not supports(plan["learner"], Tuner) and not plan.get("folds"):
            # Only a learner that cross-validates by itself has a use for them.
            plan = {key: x for key, x in plan.items() if key not in ("group_column", "time_column")}
        plan = {**plan, "exemplars": 0}
        self._warm_up(plan)
        outcomes, unknown, training, predicting = [], 0, 0.0, 0.0
        for train_part, test_part in self.splits:
            started = time.perf_counter()
            model = train(train_part, registry=self.registry, **plan)
            trained = time.perf_counter()
            how = self.categories, model.calibrated, plan.get("jobs")
            outcome, own_unknown = answer(model, test_part, *how, total=len(self.order))
            predicting += time.perf_counter() - trained
            training += trained - started
            outcomes.append(outcome)
            unknown += own_unknown
        seconds = {"train_seconds": training, "predict_seconds": predicting}
        support = np.diff(self.corpus.targets(self.categories).indptr)
        usual = usual_labels(support, len(self.corpus), model.single_label)
        extras, groups = {"no_known_term": unknown}, self.splitting.groups
        if outcomes[1:]:
            outcome = pooled(outcomes, self.order, support, len(self.corpus))
        evaluation = measure(outcome, evaluators, extras, usual, groups)
        return evaluation, {key: total / len(self.splits) for key, total in seconds.items()}

    def _warm_up(self, plan: Mapping[str, Any]) -> None:
        """Keeps imports and compiling out of the time of whichever learner needs them first."""
        if supports(plan["learner"], Tuner):  # a tuner's own work dwarfs them
            return
        step = max(len(self.corpus) // _WARM_UP_DOCUMENTS, 1)
        sample = self.corpus.subset(range(0, len(self.corpus), step))
        local = {key: value for key, value in plan.items() if key != "executor"}
        # So small a sample may be at fault in ways that the whole is not.
        with contextlib.suppress(DataError), warnings.catch_warnings(action="ignore"):
            train(sample, registry=self.registry, **local).classify(sample)
