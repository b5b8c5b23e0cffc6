"""What a model says about some documents."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from numbers import Real
from typing import Any

import attrs
import numpy as np

from textmargin.data.shortlist import Shortlist, as_shortlist
from textmargin.errors import ConfigError, PluginError, setting, unknown_name
from textmargin.features.featurizer import Features
from textmargin.model.answerer import Answerer
from textmargin.model.policy import candidates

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
    targets: Mapping[str, Predictions] = attrs.field(factory=dict)
    """Each target's, if the model has several. The rest of these answers repeat the first's."""

    def with_min_confidence(self, min_confidence: float | None) -> Predictions:
        """The same, abstaining below this confidence in place of the model's own threshold."""
        if min_confidence is None:
            return self
        if not (isinstance(min_confidence, Real) and 0 <= min_confidence <= 1):
            name = setting("min_confidence")
            raise ConfigError(f"{name} must be from 0 to 1, not {min_confidence!r}")
        return self._with(min_confidence=min_confidence)

    def _with(self, **changes: Any) -> Predictions:
        targets = {name: attrs.evolve(own, **changes) for name, own in self.targets.items()}
        return attrs.evolve(self, targets=targets, **changes)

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
        schema = self._answerer.schema
        policy = self._answerer.policy
        guesses = self.listed_guesses
        if not self.may_abstain:
            return guesses
        if self._min_confidence is not None and schema.tree is None:
            return guesses & ~self.abstained[:, None]
        rows, places = np.nonzero(candidates(schema, self._scores, guesses))
        probabilities = self.listed_probabilities[rows, places]
        chosen = np.zeros_like(guesses)
        if self._min_confidence is not None:
            chosen[rows, places] = probabilities * self.known[rows] >= self._min_confidence
        elif policy is not None:
            is_sure = policy.is_sure(probabilities, self.in_scope[rows])
            chosen[rows, places] = is_sure & self.known[rows]
        return self._deepest(chosen) if schema.single else chosen

    def _deepest(self, marks: np.ndarray) -> np.ndarray:
        if (tree := self._answerer.schema.tree) is None:
            return marks
        return self._scores.gather(tree.deepest(self._scores.scatter(marks)))

    @functools.cached_property
    def listed_probabilities(self) -> np.ndarray:
        """`probabilities`, for the places of the `shortlist`."""
        return self._answerer.probabilities(self._scores)

    @functools.cached_property
    def abstained(self) -> np.ndarray:
        """True where the model was too unsure to answer."""
        if self._min_confidence is not None and self._answerer.schema.tree is None:
            return self.confidence < self._min_confidence
        return np.asarray(self.listed_guesses.any(axis=1) & ~self.listed_chosen.any(axis=1))

    @functools.cached_property
    def labels(self) -> list[list[str]]:
        """Each document's labels, the surest first. In a hierarchy they imply their ancestors."""
        schema = self._answerer.schema
        scores = self._scores
        if schema.single and scores.is_whole and not self.may_abstain:  # only a quicker way
            return [[schema.names[x]] for x in scores.scores.argmax(axis=1).tolist()]
        return self._names(self.listed_chosen)

    @functools.cached_property
    def guessed_labels(self) -> list[list[str]]:
        """Each document's labels, had the model never abstained."""
        return self._names(self.listed_guesses) if self.may_abstain else self.labels

    def _names(self, marks: np.ndarray) -> list[list[str]]:
        rows, places = self._deepest(marks).nonzero()
        scores = self._scores
        order = np.lexsort((-scores.scores[rows, places], rows))
        columns = places if scores.is_whole else scores.columns[rows, places]
        labels: list[list[str]] = [[] for _ in range(len(self))]
        for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
            labels[row].append(self._answerer.schema.names[column])
        return labels

    def top(self, count: int) -> list[list[tuple[str, float]]]:
        """Each document's best categories with their scores, the best first."""
        best = self._scores.best(count)
        names = self._answerer.schema.names
        return [
            [(names[column], score) for column, score in zip(*row, strict=True) if column >= 0]
            for row in zip(best.columns.tolist(), best.scores.tolist(), strict=True)
        ]

    @functools.cached_property
    def confidence(self) -> np.ndarray:
        """The probability of the best label; with no label, that of the best being absent.

        It is 0 for a document with no known term, about which the model knows nothing.
        """
        places = self._scores.scores.argmax(axis=1)
        if self._answerer.schema.tree is not None:  # the label may be above or below the best place
            given = self._deepest(self.listed_chosen)
            surest = np.where(given, self._scores.scores, -np.inf).argmax(axis=1)
            places = np.where(given.any(axis=1), surest, places)
        best = self.listed_probabilities[np.arange(len(self)), places]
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
        category has a column of scores, unless the learner gives shortlists. With several targets,
        each column's name begins with its target's.
        """
        import narwhals

        columns: dict[str, Any] = {"id": list(self.ids or map(str, range(1, len(self) + 1)))}
        for target, own in self.targets.items():
            columns |= {f"{target}_{name}": cells for name, cells in own._columns().items()}
        if not self.targets:
            columns |= self._columns()
        frame = narwhals.from_dict(columns, backend=_frame_library(backend)).to_native()
        return (
            frame.set_axis(self._index)
            if backend == "pandas" and self._index is not None
            else frame
        )

    def _columns(self) -> dict[str, Any]:
        predicted: list[Any] = self.labels
        if self._answerer.schema.single:
            predicted = [next(iter(labels), None) for labels in predicted]
        columns = {"predicted": predicted, "score": self._scores.scores.max(axis=1)}
        if self._answerer.calibration is not None:
            columns["confidence"] = self.confidence
        columns |= {"in_scope": self.in_scope, "abstained": self.abstained, "known": self.known}
        for column, name in enumerate(self._answerer.schema.names if self._scores.is_whole else ()):
            columns[f"score_{name}"] = self.scores[:, column]
        return columns

    def __len__(self) -> int:
        return len(self._scores)

    def __repr__(self) -> str:
        first = ["+".join(labels) or "(none)" for labels in self.labels[:_SHOWN]]
        held = f", {count:,} abstained" if (count := int(self.abstained.sum())) else ""
        more = ", ..." if len(self) > _SHOWN else ""
        return f"<Predictions for {len(self):,} documents{held}: {', '.join(first)}{more}>"


def settled(batch: Predictions) -> Predictions:
    """Without the features, which take far more memory than the answers."""
    targets = {name: settled(own) for name, own in batch.targets.items()}
    first = next(iter(targets.values()), batch)
    known = first.known
    in_scope = first.in_scope
    return attrs.evolve(batch, features=None, known=known, in_scope=in_scope, targets=targets)


def join_predictions(batches: Iterable[Predictions], ids: Sequence[str]) -> Predictions:
    """Of one or more consecutive batches."""
    parts = list(map(settled, batches))
    return attrs.evolve(
        parts[0],
        scores=Shortlist.stacked([part.shortlist for part in parts]),
        ids=ids,
        known=np.concatenate([part.known for part in parts]),
        in_scope=np.concatenate([part.in_scope for part in parts]),
        targets={
            name: join_predictions((part.targets[name] for part in parts), ids)
            for name in parts[0].targets
        },
    )


def _frame_library(backend: str) -> Any:
    if backend not in _BACKENDS:
        raise unknown_name("backend", str(backend), _BACKENDS)
    try:
        return import_module(backend)
    except ImportError:
        raise PluginError(f"{backend} is not installed; install it, or name another") from None
