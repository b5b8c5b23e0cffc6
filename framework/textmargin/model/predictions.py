"""What a model says about some documents."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from importlib import import_module
from numbers import Real
from typing import Any

import attrs
import numpy as np

from textmargin.data.shortlist import Shortlist, as_shortlist
from textmargin.errors import ConfigError, PluginError, setting, unknown_name
from textmargin.features.featurizer import Features
from textmargin.model.answerer import Answerer

_SHOWN = 3
_BACKENDS = ("pandas", "polars", "pyarrow")


@attrs.frozen(eq=False, slots=False, repr=False)
class Predictions:
    """A model's answers for some documents. Matrices are documents by categories.

    They are made when they are asked for. With thousands of categories, `labels`, `top` and
    `shortlist` take far less memory.
    """

    _answerer: Answerer
    _scores: Shortlist = attrs.field(converter=as_shortlist)
    ids: Sequence[str] | None = None
    _features: Features | None = None
    _known: np.ndarray | None = None
    _in_scope: np.ndarray | None = None
    """If these two are not given, they are worked out from the features when asked for."""
    _min_confidence: float | None = None
    _index: Any = None

    def with_min_confidence(self, min_confidence: float | None) -> Predictions:
        """The same, abstaining below this confidence in place of the model's own threshold."""
        if min_confidence is None:
            return self
        if not (isinstance(min_confidence, Real) and 0 <= min_confidence <= 1):
            name = setting("min_confidence")
            raise ConfigError(f"{name} must be from 0 to 1, not {min_confidence!r}")
        return attrs.evolve(self, min_confidence=min_confidence)

    @functools.cached_property
    def known(self) -> np.ndarray:
        """False for a document with no known term, which gets the answer for an empty one."""
        if self._known is not None:
            return self._known
        return np.ones(len(self), bool) if self._features is None else self._features.known()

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
        return self._answerer.schema.choose(self._scores.scores)

    @property
    def may_abstain(self) -> bool:
        """Whether a precision or a least confidence is in force."""
        policy = self._answerer.policy
        aims_at_precision = policy is not None and policy.precision is not None
        return aims_at_precision or self._min_confidence is not None

    @functools.cached_property
    def listed_chosen(self) -> np.ndarray:
        """`chosen`, for the places of the `shortlist`. Only this decides when to abstain."""
        policy, guesses = self._answerer.policy, self.listed_guesses
        if self._min_confidence is not None:
            return guesses & ~self.abstained[:, None]
        if policy is None or policy.precision is None:
            return guesses
        rows, places = np.nonzero(guesses)
        is_sure = policy.is_sure(self.listed_probabilities[rows, places], self.in_scope[rows])
        chosen = np.zeros_like(guesses)
        chosen[rows, places] = is_sure & self.known[rows]
        return chosen

    @functools.cached_property
    def listed_probabilities(self) -> np.ndarray:
        """`probabilities`, for the places of the `shortlist`."""
        return self._answerer.probabilities(self._scores)

    @functools.cached_property
    def abstained(self) -> np.ndarray:
        """True where the model was too unsure to answer."""
        if self._min_confidence is not None:
            return self.confidence < self._min_confidence
        return np.asarray(self.listed_guesses.any(axis=1) & ~self.listed_chosen.any(axis=1))

    @functools.cached_property
    def labels(self) -> list[list[str]]:
        """Each document's labels, the surest first."""
        schema, scores = self._answerer.schema, self._scores
        if schema.single and scores.is_whole and not self.may_abstain:  # only a quicker way
            return [[schema.names[x]] for x in scores.scores.argmax(axis=1).tolist()]
        return self._names(self.listed_chosen)

    @functools.cached_property
    def guessed_labels(self) -> list[list[str]]:
        """Each document's labels, had the model never abstained."""
        return self._names(self.listed_guesses) if self.may_abstain else self.labels

    def _names(self, marks: np.ndarray) -> list[list[str]]:
        (rows, places), scores = marks.nonzero(), self._scores
        order = np.lexsort((-scores.scores[rows, places], rows))
        columns = places if scores.is_whole else scores.columns[rows, places]
        labels: list[list[str]] = [[] for _ in range(len(self))]
        for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
            labels[row].append(self._answerer.schema.names[column])
        return labels

    def top(self, count: int) -> list[list[tuple[str, float]]]:
        """Each document's best categories with their scores, the best first."""
        best, names = self._scores.best(count), self._answerer.schema.names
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
        return self._answerer.in_scope(self._scores, self._features) * self.known

    def answers(self, min_confidence: float) -> list[list[str]]:
        """The labels, or none where the confidence is lower; in place of the model's threshold."""
        return self.with_min_confidence(min_confidence).labels

    def to_frame(self, backend: str = "pandas") -> Any:
        """A data frame of "pandas", "polars" or "pyarrow", with a row for each document.

        `predicted` is a label or None for a single-label model, and otherwise a list. Each
        category has a column of scores, unless the learner gives shortlists.
        """
        import narwhals

        predicted: list[Any] = self.labels
        if self._answerer.schema.single:
            predicted = [next(iter(labels), None) for labels in predicted]
        columns = {
            "id": list(self.ids or map(str, range(1, len(self) + 1))),
            "predicted": predicted,
            "score": self._scores.scores.max(axis=1),
            **({"confidence": self.confidence} if self._answerer.calibration else {}),
            "in_scope": self.in_scope,
            "abstained": self.abstained,
            "known": self.known,
        }
        for column, name in enumerate(self._answerer.schema.names if self._scores.is_whole else ()):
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


def join_predictions(
    answerer: Answerer, batches: Iterable[Predictions], ids: Sequence[str]
) -> Predictions:
    """Of consecutive batches, whose features need not be kept."""
    parts = [(batch.shortlist, batch.known, batch.in_scope) for batch in batches]
    no_scores = Shortlist.whole(np.zeros((0, len(answerer.schema.names)), np.float32))
    scores, known, in_scope = zip(
        *parts or [(no_scores, np.zeros(0, bool), np.zeros(0))], strict=True
    )
    return Predictions(
        answerer,
        Shortlist.stacked(scores),
        ids,
        known=np.concatenate(known),
        in_scope=np.concatenate(in_scope),
    )


def _frame_library(backend: str) -> Any:
    if backend not in _BACKENDS:
        raise unknown_name("backend", str(backend), _BACKENDS)
    try:
        return import_module(backend)
    except ImportError:
        raise PluginError(f"{backend} is not installed; install it, or name another") from None
