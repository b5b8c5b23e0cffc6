"""What a model says about some documents."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import attrs
import numpy as np

from textmargin.data.shortlist import Shortlist, as_shortlist
from textmargin.errors import PluginError, unknown_name, warn
from textmargin.features.extraction import known_documents
from textmargin.model.calibration import Calibration
from textmargin.model.pipeline import Features, Pipeline
from textmargin.model.policy import sureness
from textmargin.model.scope import best_scores

_SHOWN = 3
_BACKENDS = ("pandas", "polars", "pyarrow")


@attrs.frozen(eq=False, slots=False, repr=False)
class Predictions:
    """A model's answers for some documents. Matrices are documents by categories.

    They are made when they are asked for. With thousands of categories, `labels`, `top` and
    `shortlist` take far less memory.
    """

    _pipeline: Pipeline
    _scores: Shortlist = attrs.field(converter=as_shortlist)
    _known: np.ndarray | None
    """None to work it out from the features, when it is asked for."""
    ids: Sequence[str] | None = None
    _features: Features | None = None
    _in_scope: np.ndarray | None = None
    """Either of these two gives `in_scope`, which is worked out only when it is asked for."""
    _index: Any = None

    @classmethod
    def joined(cls, pipeline: Pipeline, batches: Any, ids: Sequence[str]) -> Predictions:
        """Of consecutive batches, whose features need not be kept."""
        parts = [(batch.shortlist, batch.known, batch.in_scope) for batch in batches]
        empty = np.zeros((0, len(pipeline.categories)), "f4"), np.zeros(0, bool), np.zeros(0)
        lists, known, in_scope = zip(*parts or [empty], strict=True)
        scores = Shortlist.stacked(lists)
        return cls(pipeline, scores, np.concatenate(known), ids, None, np.concatenate(in_scope))

    @functools.cached_property
    def known(self) -> np.ndarray:
        """False for a document with no known term, which gets the answer for an empty one."""
        if self._known is not None:
            return self._known
        features = self._features
        assert features is not None
        return known_documents(self._pipeline.extractors, features.blocks, features.texts)

    @property
    def shortlist(self) -> Shortlist:
        """All the scores or, for a learner such as `label-tree`, those that its search reached."""
        return self._scores

    @functools.cached_property
    def scores(self) -> np.ndarray:
        """Positive means in. A category off the `shortlist` gets -3 or less."""
        return self._scores.dense()

    @functools.cached_property
    def guesses(self) -> np.ndarray:
        """The labels as a boolean matrix, had the model never abstained."""
        return self._scores.dense(self.listed_guesses)

    @functools.cached_property
    def chosen(self) -> np.ndarray:
        """The labels as a boolean matrix."""
        return self._scores.dense(self.listed_chosen)

    @functools.cached_property
    def probabilities(self) -> np.ndarray:
        """In the order of the scores, unless an aim of recall has moved a category's."""
        return self._scores.dense(self.listed_probabilities)

    @functools.cached_property
    def listed_guesses(self) -> np.ndarray:
        """`guesses`, for the places of the `shortlist`."""
        return self._pipeline.facts.label_counts.choose(self._scores.scores)

    @functools.cached_property
    def listed_chosen(self) -> np.ndarray:
        """`chosen`, for the places of the `shortlist`."""
        policy, guesses = self._pipeline.policy, self.listed_guesses
        if policy is None or policy.precision is None:
            return guesses
        rows, places = np.nonzero(guesses)
        in_scope = self.in_scope[rows] if policy.scope_weight else None
        values = sureness(self.listed_probabilities[rows, places], in_scope, policy.scope_weight)
        chosen = np.zeros_like(guesses)
        chosen[rows, places] = (values >= policy.threshold) & self.known[rows]
        return chosen

    @functools.cached_property
    def listed_probabilities(self) -> np.ndarray:
        """`probabilities`, for the places of the `shortlist`."""
        if self._pipeline.calibration is None:
            warn(
                "this model was trained without cross-validation, so its probabilities are only "
                "rescaled scores; train with --folds 5 to calibrate them"
            )
        curve = self._pipeline.calibration or Calibration()
        return curve.probabilities(self._unmoved, self._pipeline.facts.label_counts.single)

    @property
    def _unmoved(self) -> Shortlist:
        offsets, scores = self._pipeline.offsets, self._scores
        if offsets is None:
            return scores
        return scores.with_scores(scores.scores - scores.in_places(offsets))

    @functools.cached_property
    def abstained(self) -> np.ndarray:
        """True where a model that aims at a precision held back all of a document's labels."""
        return np.asarray(self.listed_guesses.any(axis=1) & ~self.listed_chosen.any(axis=1))

    @functools.cached_property
    def labels(self) -> list[list[str]]:
        """Each document's labels, the surest first."""
        pipeline, scores = self._pipeline, self._scores
        if pipeline.facts.label_counts.single and pipeline.policy is None and scores.is_whole:
            return [[pipeline.categories[x]] for x in scores.scores.argmax(axis=1).tolist()]
        return self._names(self.listed_chosen)

    @functools.cached_property
    def guessed_labels(self) -> list[list[str]]:
        """Each document's labels, had the model never abstained."""
        same = self.listed_chosen is self.listed_guesses
        return self.labels if same else self._names(self.listed_guesses)

    def _names(self, marks: np.ndarray) -> list[list[str]]:
        (rows, places), scores = marks.nonzero(), self._scores
        order = np.lexsort((-scores.scores[rows, places], rows))
        columns = places if scores.is_whole else scores.columns[rows, places]
        labels: list[list[str]] = [[] for _ in range(len(self))]
        for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
            labels[row].append(self._pipeline.categories[column])
        return labels

    def top(self, count: int) -> list[list[tuple[str, float]]]:
        """Each document's best categories with their scores, the best first."""
        best, names = self._scores.best(count), self._pipeline.categories
        return [
            [(names[column], score) for column, score in zip(*row, strict=True) if column >= 0]
            for row in zip(best.columns.tolist(), best.scores.tolist(), strict=True)
        ]

    @functools.cached_property
    def confidence(self) -> np.ndarray:
        """The probability of the best label; with no label, that of the best being absent.

        It is 0 for a document with no known term, about which the model knows nothing.
        """
        best = self.listed_probabilities[np.arange(len(self)), self._scores.scores.argmax(axis=1)]
        return np.where(self.listed_guesses.any(axis=1), best, 1 - best) * self.known

    @functools.cached_property
    def in_scope(self) -> np.ndarray:
        """From 0 to 1, how much each text is like the training data. Most such texts pass 0.5."""
        if self._in_scope is not None:
            return self._in_scope
        scope, features, likeness = self._pipeline.scope, self._features, None
        best, owners = best_scores(self._unmoved, self._pipeline.facts.label_counts.may_be_empty)
        if (exemplars := scope.exemplars) is not None and features is not None:
            raw, lengths = features.blocks[exemplars.block], features.lengths[exemplars.block]
            likeness = exemplars.likeness(raw, lengths, owners)
        return scope.in_scope(best, likeness) * self.known

    def answers(self, min_confidence: float) -> list[list[str]]:
        """The labels, or none where the confidence is lower; in place of the model's threshold."""
        return self._names(self.listed_guesses & (self.confidence >= min_confidence)[:, None])

    def to_frame(self, backend: str = "pandas") -> Any:
        """A data frame of "pandas", "polars" or "pyarrow", with a row for each document.

        `predicted` is a label or None for a single-label model, and otherwise a list. Each
        category has a column of scores, unless the learner gives shortlists.
        """
        import narwhals

        predicted: list[Any] = self.labels
        if self._pipeline.facts.label_counts.single:
            predicted = [next(iter(labels), None) for labels in predicted]
        columns = {
            "id": list(self.ids or map(str, range(1, len(self) + 1))),
            "predicted": predicted,
            "score": self._scores.scores.max(axis=1),
            **({"confidence": self.confidence} if self._pipeline.calibration else {}),
            "in_scope": self.in_scope,
            "abstained": self.abstained,
            "known": self.known,
        }
        for column, name in enumerate(self._pipeline.categories if self._scores.is_whole else ()):
            columns[f"score_{name}"] = self.scores[:, column]
        frame = narwhals.from_dict(columns, backend=_frame_library(backend)).to_native()
        return (
            frame.set_axis(self._index)
            if backend == "pandas" and self._index is not None
            else frame
        )

    def __len__(self) -> int:
        return len(self._scores)

    def __repr__(self) -> str:
        first = ["+".join(labels) or "(none)" for labels in self.labels[:_SHOWN]]
        held = f", {count:,} abstained" if (count := int(self.abstained.sum())) else ""
        more = ", ..." if len(self) > _SHOWN else ""
        return f"<Predictions for {len(self):,} documents{held}: {', '.join(first)}{more}>"


def _frame_library(backend: str) -> Any:
    if backend not in _BACKENDS:
        raise unknown_name("backend", str(backend), _BACKENDS)
    try:
        return import_module(backend)
    except ImportError:
        raise PluginError(f"{backend} is not installed; install it, or name another") from None
