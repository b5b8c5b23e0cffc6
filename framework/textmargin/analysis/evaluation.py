"""Measuring a model on labelled documents."""

from __future__ import annotations

import copy
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from textmargin.data.corpus import Corpus
from textmargin.data.outcome import Outcome
from textmargin.errors import ConfigError, DataError, PluginError, TextmarginWarning
from textmargin.runtime.context import progress

if TYPE_CHECKING:
    from textmargin.components.registry import Registry
    from textmargin.model.model import Model
    from textmargin.protocols import Evaluator

# Only names: the components come from plugins.
DEFAULT_EVALUATORS = ("accuracy", "f1", "breakeven", "confidence")
_LISTED_LABELS = 5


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

    def __repr__(self) -> str:
        return (
            f"<Evaluation: {self['documents']:,} documents, accuracy {self['accuracy']:.1%}, "
            f"micro-F1 {self['micro']['f1']:.1%}, macro-F1 {self['macro']['f1']:.1%}>"
        )

    def _repr_html_(self) -> str:
        from textmargin.model.notebook import evaluation_html

        return evaluation_html(self.to_dict())


def evaluate(
    model: Model,
    corpus: Any,
    *,
    evaluators: Any = None,
    min_confidence: float | None = None,
    jobs: int | None = None,
) -> Evaluation:
    """Measure a model on a labelled `Corpus` or file.

    `evaluators` are specs or instances that run beside the usual ones, or in place of the usual
    one of the same name. `min_confidence` adds `answered`: the result of abstaining below it.
    """
    measuring = build_evaluators(evaluators, model._registry)
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise ConfigError(f"the least confidence must be from 0 to 1, not {min_confidence}")
    corpus = labelled_corpus(corpus, model._registry, "evaluate on")
    unseen = sorted(set(corpus.categories) - set(model.categories))
    with_confidence = model.calibrated or min_confidence is not None
    outcome, unknown = answer(model, corpus, [*model.categories, *unseen], with_confidence, jobs)
    warn_of_unseen(unseen)
    extras = {} if min_confidence is None else {"answered": _answered(outcome, min_confidence)}
    return measure(outcome, measuring, {"no_known_term": unknown, **extras})


def warn_of_unseen(unseen: Sequence[str]) -> None:
    if unseen:
        more = f" and {len(unseen) - _LISTED_LABELS} more" if len(unseen) > _LISTED_LABELS else ""
        warnings.warn(
            "labels never seen in training count as missed: "
            f"{', '.join(unseen[:_LISTED_LABELS])}{more}",
            TextmarginWarning,
            stacklevel=3,
        )


def labelled_corpus(data: Any, registry: Registry, purpose: str) -> Corpus:
    if isinstance(data, str | os.PathLike):
        from textmargin.io.reading import read

        data = read(data, labelled=True, registry=registry)
    if not isinstance(data, Corpus):
        raise DataError(f"give a path, or textmargin.Corpus(texts, labels), to {purpose}")
    if not len(data):
        raise DataError(f"there are no documents to {purpose}")
    if not any(data.labels):
        raise DataError("no document has a label; name the labels' column with --label-column")
    return data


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
    size, step = len(corpus), model.batch_size
    scores = np.zeros((size, len(categories)), np.float32)
    predicted = np.zeros(scores.shape, bool)
    confidence = np.zeros(size) if with_confidence else None
    unknown = 0
    with progress("predicting" if size > step else "", size) as advance:
        for start in range(0, size, step):
            rows = slice(start, start + step)
            batch = model.classify(corpus.subset(range(size)[rows]), jobs)
            scores[rows, columns], predicted[rows, columns] = batch.scores, batch.chosen
            if confidence is not None:
                confidence[rows] = batch.confidence
            unknown += int(np.count_nonzero(~batch.known))
            advance(len(batch.known))
    support = np.zeros(len(categories), np.int64)
    support[own] = model._facts.support
    if len(own) < len(categories):
        scores[:, support == 0] = scores.min() - 1
    truth = corpus.targets(categories).toarray(order="C")
    documents = model._facts.documents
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


def sign_test(
    first: Mapping[str, float] | Sequence[float], second: Mapping[str, float] | Sequence[float]
) -> dict[str, Any]:
    """The `wins`, `losses` and `ties` of the first over categories, and the two-sided `p_value`.

    Give a figure for each category: two sequences in one order, or two mappings by name.
    """
    if isinstance(first, Mapping) or isinstance(second, Mapping):
        if not (isinstance(first, Mapping) and isinstance(second, Mapping)):
            raise DataError("the sign test needs two mappings or two sequences, not one of each")
        if first.keys() != second.keys():
            raise DataError("the sign test needs figures for the same categories")
        return sign_test(list(first.values()), [second[name] for name in first])
    if len(first) != len(second):
        raise DataError(f"the sign test got {len(first)} figures and {len(second)}")
    gaps = np.asarray(first, np.float64) - np.asarray(second, np.float64)
    if not np.isfinite(gaps).all():
        raise DataError("the sign test needs finite figures")
    # Equal fractions reached by different sums may differ in their last bits.
    wins, losses = int((gaps > 1e-12).sum()), int((gaps < -1e-12).sum())
    trials, tail, ways = wins + losses, 0, 1
    for successes in range(min(wins, losses) + 1):
        tail += ways
        ways = ways * (trials - successes) // (successes + 1)
    p_value = min(2 * tail / 2**trials, 1.0)
    return {"wins": wins, "losses": losses, "ties": len(gaps) - trials, "p_value": p_value}
