"""Several learners side by side on the same documents."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, TypedDict, Unpack

import attrs
import numpy as np

from textmargin.components.building import build_config
from textmargin.components.defaults import DEFAULT_FOLDS, takes_kernel, takes_weights
from textmargin.components.registry import Registry
from textmargin.components.settings import Folds, SharedSettings
from textmargin.contracts.config import Config, Tuner
from textmargin.data.corpus import Corpus
from textmargin.display.blocks import Section
from textmargin.errors import ConfigError, listed, setting, warn
from textmargin.evaluating.bench import Bench
from textmargin.evaluating.comparison_display import comparison_sections
from textmargin.evaluating.measuring import Evaluation, Figures, Measures
from textmargin.evaluating.significance import PairedTest, SignTest, paired_test, sign_test
from textmargin.io.paths import Data, as_inputs
from textmargin.runtime.abilities import supports
from textmargin.runtime.access import access_of
from textmargin.runtime.context import progress
from textmargin.training.dataset import Dataset
from textmargin.training.loading import open_datasets
from textmargin.training.request import ConfigSource, Request, are_own_folds, requests_for

# Only names: the components come from plugins.
DEFAULT_LEARNERS = ("bayes", "rocchio", "knn", "linear-svm", "svm")
_USUAL_KEYS = ("accuracy", "micro", "macro", "intervals", "beats_baseline")
_STRUCTURE_KEYS = ("levels", "hierarchical_f1", "ordinal")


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
    """Against the best learner, over families, allowing for the number of learners."""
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

    def _sections(self) -> dict[str, Section]:
        return comparison_sections(self, self.evaluations[self.best].quality())


def compare(
    corpus: Corpus | Data,
    learners: Any = None,
    test: Corpus | Data | None = None,
    folds: Folds = None,
    *,
    categories: Any = None,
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
    own_folds: Any = None if is_count else folds
    requests = []
    configs = []
    for request in requests_for(config, {**settings, "categories": categories}, registry):
        request = request.without_finetuner("compare")
        configs.append(_configs(learners, request))
        # A tuner may use more of the data than the others do.
        greediest = max(configs[-1].values(), key=lambda each: supports(each.learner, Tuner))
        requests.append(attrs.evolve(request, config=greediest, own_folds=own_folds))
    results = {}
    with open_datasets(corpus, requests) as datasets:
        for request, data, own in zip(requests, datasets, configs, strict=True):
            if learners is None and data.labels.partly_judged.any():
                own = _taking_blanks(own)
            if test is None:
                bench = Bench.by_folds(data, request, folds if is_count else DEFAULT_FOLDS)
            else:
                bench = Bench.by_test(data, request, test)
            results[str(request.target)] = _comparison(bench, own, data, test is None)
            results[str(request.target)].access = access_of([data, *as_inputs(test)])
    if len(results) == 1:
        return results.popitem()[1]
    return Comparison._of_targets(results)


def _comparison(
    bench: Bench, configs: Mapping[str, Config], data: Dataset, by_folds: bool
) -> Comparison:
    evaluations: dict[str, Evaluation] = {}
    rows: dict[str, Any] = {}
    with progress("comparing", len(configs)) as advance:
        for name, each in configs.items():
            evaluations[name], seconds = bench.run(each)
            rows[name] = _row(evaluations[name]) | seconds
            advance(1)
    best = max(rows, key=lambda name: rows[name]["micro"]["f1"])
    pairs = math.comb(len(rows), 2)
    for name, row in rows.items():
        row["sign_test"] = row["paired_test"] = None
        if name != best:
            own, of_best = (evaluations[each].outcome.exactly_right for each in (name, best))
            row["sign_test"] = sign_test(row["categories"], rows[best]["categories"])
            row["paired_test"] = paired_test(own, of_best, bench.families, pairs)
    figures = {
        "train": data.n_labelled,
        "documents": evaluations[best]["documents"],
        "folds": len(bench.splits) if by_folds else None,
        "split": data.splitting.description if by_folds else "",
        "baseline": evaluations[best].baseline,
        "best": best,
        "learners": rows,
    }
    return Comparison(figures, evaluations)


def _configs(learners: Any, request: Request) -> dict[str, Config]:
    """Under each learner's name, checked before any time is spent."""
    shared = dict(request.settings)
    registry = request.registry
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


def _taking_blanks(configs: Mapping[str, Config]) -> dict[str, Config]:
    able = {name: each for name, each in configs.items() if takes_weights(each.learner)}
    warn(f"only those that learn from partly judged documents are compared: {listed(list(able))}")
    return able


def _row(evaluation: Evaluation) -> dict[str, Any]:
    figures = evaluation.to_dict()
    present = {name: row["f1"] for name, row in figures["categories"].items() if row["support"]}
    row = {key: figures[key] for key in _USUAL_KEYS + _STRUCTURE_KEYS if key in figures}
    return row | {"categories": present}
