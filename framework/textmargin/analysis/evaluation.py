"""Measuring a model on labelled documents."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NotRequired, TypedDict, Unpack

import numpy as np

from textmargin.analysis.notebook import evaluation_html
from textmargin.components.registry import Registry
from textmargin.contracts.learning import Evaluator
from textmargin.data.corpus import Corpus
from textmargin.data.labels import warn_of_unlabelled
from textmargin.data.layout import Layout
from textmargin.data.outcome import Outcome
from textmargin.errors import ConfigError, DataError, PluginError, listed, unknown_name, warn
from textmargin.io.reading import (
    Paths,
    Reading,
    ReadSettings,
    are_paths,
    split_settings,
    warn_of_reading,
)
from textmargin.model.model import Model

# Only names: the components come from plugins.
DEFAULT_EVALUATORS = ("accuracy", "f1", "breakeven", "confidence")


class Measures(TypedDict):
    """Of one category, or averaged. Other evaluators may add keys."""

    precision: float
    recall: float
    f1: float
    breakeven: float | None
    support: NotRequired[int]


class Figures(Mapping[str, Any]):
    """A result with the keys of its command's JSON."""

    def __init__(self, figures: dict[str, Any]) -> None:
        self._figures = figures

    def __getitem__(self, key: str) -> Any:
        return self._figures[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    def to_dict(self) -> dict[str, Any]:
        """A copy made of JSON values."""
        return copy.deepcopy(self._figures)


class Evaluation(Figures):
    """What `textmargin evaluate --json` prints, and the `outcome` that it was measured on."""

    def __init__(self, figures: dict[str, Any], outcome: Outcome) -> None:
        super().__init__(figures)
        self.outcome = outcome
        self.documents: int = figures["documents"]
        self.accuracy: float = figures["accuracy"]
        """The share of documents that got exactly their labels."""
        self.micro: Measures = figures["micro"]
        self.macro: Measures = figures["macro"]
        self.categories: Mapping[str, Measures] = figures["categories"]

    def __repr__(self) -> str:
        return (
            f"<Evaluation: {self['documents']:,} documents, accuracy {self['accuracy']:.1%}, "
            f"micro-F1 {self['micro']['f1']:.1%}, macro-F1 {self['macro']['f1']:.1%}>"
        )

    def _repr_html_(self) -> str:
        return evaluation_html(self.to_dict())


def evaluate(
    model: Model,
    corpus: Corpus | Paths,
    *,
    evaluators: Any = None,
    min_confidence: float | None = None,
    jobs: int | None = None,
    **reading: Unpack[ReadSettings],
) -> Evaluation:
    """Measure a model on a labelled `Corpus` or file.

    `evaluators` are specs or instances that run beside the usual ones, or in place of the usual
    one of the same name. `min_confidence` adds `answered`: the result of abstaining below it.
    A file is read as the model's training data was, unless the keywords of `read` say otherwise.
    """
    registry = model.pipeline.registry
    measuring = build_evaluators(evaluators, registry)
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise ConfigError(f"min_confidence must be from 0 to 1, not {min_confidence}")
    corpus = labelled_corpus(corpus, registry, "evaluate on", reading, model.layout)
    _warn_of_extra_text(corpus.layout, model.layout)
    unseen = sorted(set(corpus.categories) - set(model.categories))
    with_confidence = model.calibrated or min_confidence is not None
    outcome, unknown = answer(model, corpus, [*model.categories, *unseen], with_confidence, jobs)
    warn_of_unseen(unseen)
    extras = {} if min_confidence is None else {"answered": _answered(outcome, min_confidence)}
    return measure(outcome, measuring, {"no_known_term": unknown, **extras})


def warn_of_unseen(unseen: Sequence[str]) -> None:
    if unseen:
        warn(f"labels never seen in training count as missed: {listed(unseen)}")


def _warn_of_extra_text(given: Layout | None, trained: Layout | None) -> None:
    if given and trained and set(given.text_columns) > set(trained.text_columns):
        now, before = (" + ".join(map(repr, each.text_columns)) for each in (given, trained))
        warn(f"the texts are {now}, but the model was trained on {before} alone")


def labelled_corpus(
    data: Corpus | Paths,
    registry: Registry,
    purpose: str,
    settings: Mapping[str, Any],
    remembered: Layout | None = None,
) -> Corpus:
    """The documents that somebody has judged. `settings` are keywords of `read`."""
    reading, unknown = split_settings(settings)
    for name in unknown:
        raise unknown_name("setting", name, ReadSettings.__optional_keys__)
    if isinstance(data, Corpus):
        warn_of_reading(reading)
    elif are_paths(data):
        data = Reading(
            data, labelled=True, remembered=remembered, registry=registry, **reading
        ).corpus()
    else:
        raise DataError(f"give a path, or textmargin.Corpus(texts, labels), to {purpose}")
    if not len(data):
        raise DataError(f"there are no documents to {purpose}")
    if not any(data.labels):
        raise DataError("no document has a label; name the labels' column with --label-column")
    warn_of_unlabelled(data.labelled, data.status, "measuring")
    return data.only_labelled()


def build_evaluators(specs: Any, registry: Registry) -> list[Evaluator]:
    if not isinstance(specs, list | tuple):
        specs = [] if specs is None else [specs]
    asked = [registry.build("evaluator", spec) for spec in specs]
    usual = [registry.build("evaluator", name) for name in DEFAULT_EVALUATORS]
    by_class = {type(evaluator): evaluator for evaluator in asked}
    first = [by_class.get(type(evaluator), evaluator) for evaluator in usual]
    return first + [one for one in asked if not any(one is other for other in first)]


def answer(
    model: Model, corpus: Corpus, categories: Sequence[str], with_confidence: bool, jobs: int | None
) -> tuple[Outcome, int]:
    """The outcome over `categories`, which include the model's; and how many texts are unknown."""
    column_of = {name: column for column, name in enumerate(categories)}
    own = np.array([column_of[name] for name in model.categories])
    # A slice copies many times faster than a list of columns.
    columns = slice(len(own)) if (own == np.arange(len(own))).all() else own
    scores = np.zeros((len(corpus), len(categories)), np.float32)
    predicted = np.zeros(scores.shape, bool)
    confidence = np.zeros(len(corpus)) if with_confidence else None
    unknown, rows = 0, slice(0)
    for batch in model.batches(corpus, jobs):
        rows = slice(rows.stop, rows.stop + len(batch.known))
        scores[rows, columns], predicted[rows, columns] = batch.scores, batch.chosen
        if confidence is not None:
            confidence[rows] = batch.confidence
        unknown += int(np.count_nonzero(~batch.known))
    support = np.zeros(len(categories), np.int64)
    support[own] = model.pipeline.facts.support
    if len(own) < len(categories):
        scores[:, support == 0] = scores.min() - 1
    truth = corpus.targets(categories).toarray(order="C")
    documents = model.pipeline.facts.documents
    return Outcome(categories, truth, predicted, scores, support, documents, confidence), unknown


def measure(
    outcome: Outcome, evaluators: Sequence[Evaluator], extras: Mapping[str, Any]
) -> Evaluation:
    figures: dict[str, Any] = {"documents": len(outcome.truth)}
    for evaluator in evaluators:
        part = evaluator.measure(outcome)
        if not isinstance(part, Mapping):
            raise PluginError(f"{type(evaluator).__name__}.measure must give a mapping")
        _merge(figures, part)
    never_seen = np.flatnonzero(outcome.training_support == 0).tolist()
    counts = np.count_nonzero(outcome.truth[:, never_seen], axis=0).tolist()
    unseen = {outcome.categories[c]: n for c, n in zip(never_seen, counts, strict=True) if n}
    figures |= {"unseen_labels": unseen, **extras}
    figures["categories"] = figures.pop("categories", {})  # the long part goes last
    return Evaluation(figures, outcome)


def _merge(figures: dict[str, Any], part: Mapping[str, Any]) -> None:
    for key, value in part.items():
        if isinstance(value, Mapping):
            if not isinstance(figures.get(key), dict):
                figures[key] = {}
            _merge(figures[key], value)
        else:
            figures[key] = value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _answered(outcome: Outcome, min_confidence: float) -> dict[str, Any]:
    assert outcome.confidence is not None
    sure = outcome.confidence >= min_confidence
    right = (outcome.truth[sure] == outcome.predicted[sure]).all(axis=1)
    return {
        "min_confidence": float(min_confidence),
        "share": float(sure.mean()),
        "accuracy": float(right.mean()) if len(right) else None,
    }
