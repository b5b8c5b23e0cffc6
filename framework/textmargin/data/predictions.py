"""What a classifier says about some documents."""

from __future__ import annotations

import abc
import functools
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from numbers import Real
from typing import Any, Self

import attrs
import numpy as np

from textmargin.data.label_forms import as_labels, is_blank, respellings
from textmargin.data.labels import Schema, marks_of
from textmargin.data.shortlist import Shortlist, as_marks
from textmargin.errors import ConfigError, DataError, PluginError, listed, setting, unknown_name

_SHOWN = 3
_BACKENDS = ("pandas", "polars", "pyarrow")


# Not frozen, which would double the time that it takes to make one for a single text.
@attrs.define(eq=False, slots=False, repr=False, on_setattr=attrs.setters.NO_OP)
class Predictions(abc.ABC):
    """Answers for some documents, from `Model.classify` or from plain values by `Predictions.of`.

    Matrices are documents by categories, and are made when they are asked for. With thousands of
    categories, `labels`, `top` and `shortlist` take far less memory.
    """

    schema: Schema
    """The categories, and how many of them a document gets."""
    _ids: Sequence[str] | None = attrs.field(default=None, kw_only=True)
    _min_confidence: float | None = attrs.field(default=None, kw_only=True)
    _index: Any = attrs.field(default=None, kw_only=True)
    _targets: Mapping[str, Any] | None = attrs.field(default=None, kw_only=True)
    _found_labels: list[list[str]] | None = attrs.field(default=None, init=False)

    @staticmethod
    def of(
        labels: Iterable[Any],
        *,
        categories: Sequence[str] | Schema | None = None,
        confidence: Any = 1.0,
        in_scope: Any = 1.0,
        answered_by: str | Sequence[str | None] | None = None,
        ids: Sequence[Any] | None = None,
    ) -> Predictions:
        """From answers that were made elsewhere, such as a column of an older system's labels.

        Each document has a label, a list of them, or None if it got no answer. `categories` are by
        default those among the labels. The other values are one for all, or one for each document.
        A category that is given scores 1, and any other -1.
        """
        values = _listed(labels, "labels")
        size = len(values)
        declined = np.fromiter(map(is_blank, values), bool, size)
        schema, lists = _with_schema(list(map(as_labels, values)), declined, categories)
        marks = as_marks(marks_of(lists, schema.names))
        if answered_by is None or isinstance(answered_by, str):
            answered_by = [answered_by] * size
        return _Recorded(
            schema,
            schema.as_truth(marks, schema.names).toarray(),
            declined,
            _shares(confidence, size, "confidence"),
            _shares(in_scope, size, "in_scope"),
            _one_each(answered_by, size, "answered_by"),
            ids=None if ids is None else list(map(str, _one_each(ids, size, "ids"))),
        )

    @staticmethod
    def of_targets(targets: Mapping[str, Predictions]) -> Predictions:
        """From the answers for each of several targets, on the same documents."""
        if len(set(map(len, targets.values()))) != 1:
            raise DataError("every target needs answers for the same documents")
        return attrs.evolve(next(iter(targets.values())), targets=dict(targets))

    @property
    def targets(self) -> Mapping[str, Self]:
        """Each target's, if there are several. The other members then describe the first."""
        return self._targets or {}

    @functools.cached_property
    def ids(self) -> Sequence[str]:
        """A name for each document; by default its number, from 1."""
        if self._ids is None:
            return list(map(str, range(1, len(self) + 1)))
        return self._ids

    @property
    @abc.abstractmethod
    def shortlist(self) -> Shortlist:
        """All the scores or, for a learner such as `label-tree`, those that its search reached."""

    @property
    @abc.abstractmethod
    def listed_guesses(self) -> np.ndarray:
        """`guesses`, for the places of the `shortlist`."""

    @property
    @abc.abstractmethod
    def listed_probabilities(self) -> np.ndarray:
        """`probabilities`, for the places of the `shortlist`."""

    @property
    @abc.abstractmethod
    def known(self) -> np.ndarray:
        """False for a document with no known term, which gets the answer for an empty one."""

    @property
    @abc.abstractmethod
    def in_scope(self) -> np.ndarray:
        """From 0 to 1, how much each text is like the training data. Most such texts pass 0.5."""

    @property
    @abc.abstractmethod
    def answered_by(self) -> Sequence[str | None]:
        """Who gave each answer, if that has a name. For a model, it is that of its file."""

    @property
    @abc.abstractmethod
    def calibrated(self) -> bool:
        """Whether the confidence is a measure, and not only a rescaled score."""

    @property
    @abc.abstractmethod
    def _declines(self) -> bool:
        """Whether it may leave a document unanswered without being given a least confidence."""

    @abc.abstractmethod
    def _are_sure(self, rows: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """Whether it stands by some labels, each given as its document and its probability."""

    def with_min_confidence(self, min_confidence: float | None) -> Self:
        """The same, abstaining below this confidence in place of the model's own threshold."""
        if min_confidence is None:
            return self
        if not (isinstance(min_confidence, Real) and 0 <= min_confidence <= 1):
            name = setting("min_confidence")
            raise ConfigError(f"{name} must be from 0 to 1, not {min_confidence!r}")
        return self._with(min_confidence=min_confidence)

    def with_index(self, index: Any) -> Self:
        """The same, with an index of pandas for the rows of `to_frame`."""
        return self._with(index=index)

    def _with(self, **changes: Any) -> Self:
        targets = {name: attrs.evolve(own, **changes) for name, own in self.targets.items()}
        return attrs.evolve(self, targets=targets, **changes)

    @functools.cached_property
    def scores(self) -> np.ndarray:
        """Positive means in. A category off the `shortlist` gets -3 or less."""
        return self.shortlist.dense()

    @functools.cached_property
    def guesses(self) -> np.ndarray:
        """The labels as a boolean matrix, had the model never abstained."""
        return self.shortlist.dense(self.listed_guesses)

    @functools.cached_property
    def chosen(self) -> np.ndarray:
        """The labels as a boolean matrix."""
        return self.shortlist.dense(self.listed_chosen)

    @functools.cached_property
    def probabilities(self) -> np.ndarray:
        """In the order of the scores, unless an aim of recall has moved a category's."""
        return self.shortlist.dense(self.listed_probabilities)

    @property
    def may_abstain(self) -> bool:
        """Whether a precision or a least confidence is in force."""
        return self._min_confidence is not None or self._declines

    @functools.cached_property
    def listed_chosen(self) -> np.ndarray:
        """`chosen`, for the places of the `shortlist`. Only this decides when to abstain."""
        guesses = self.listed_guesses
        if not self.may_abstain:
            return guesses
        if self._min_confidence is not None and self.schema.tree is None:
            return guesses & ~self.abstained[:, None]
        rows, places = np.nonzero(self.schema.candidates(self.shortlist, guesses))
        probabilities = self.listed_probabilities[rows, places]
        chosen = np.zeros_like(guesses)
        if self._min_confidence is None:
            chosen[rows, places] = self._are_sure(rows, probabilities)
        else:
            chosen[rows, places] = probabilities * self.known[rows] >= self._min_confidence
        return self._deepest(chosen) if self.schema.single else chosen

    def _deepest(self, marks: np.ndarray) -> np.ndarray:
        if self.schema.tree is None:
            return marks
        return self.shortlist.gather(self.schema.tree.deepest(self.shortlist.scatter(marks)))

    @functools.cached_property
    def abstained(self) -> np.ndarray:
        """True where the model was too unsure to answer."""
        return self._abstained()

    def _abstained(self) -> np.ndarray:
        if self._min_confidence is not None and self.schema.tree is None:
            return self.confidence < self._min_confidence
        return np.asarray(self.listed_guesses.any(axis=1) & ~self.listed_chosen.any(axis=1))

    @property
    def labels(self) -> list[list[str]]:
        """Each document's labels, the surest first. In a hierarchy they imply their ancestors."""
        if self._found_labels is None:  # the lock of `cached_property` would slow a single text
            self._found_labels = self._labels()
        return self._found_labels

    def _labels(self) -> list[list[str]]:
        return self._names(self.listed_chosen)

    @functools.cached_property
    def guessed_labels(self) -> list[list[str]]:
        """Each document's labels, had the model never abstained."""
        return self._names(self.listed_guesses) if self.may_abstain else self.labels

    def _names(self, marks: np.ndarray) -> list[list[str]]:
        rows, places = self._deepest(marks).nonzero()
        scores = self.shortlist
        order = np.lexsort((-scores.scores[rows, places], rows))
        columns = places if scores.is_whole else scores.columns[rows, places]
        labels: list[list[str]] = [[] for _ in range(len(self))]
        for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
            labels[row].append(self.schema.names[column])
        return labels

    def top(self, count: int) -> list[list[tuple[str, float]]]:
        """Each document's best categories with their scores, the best first."""
        best = self.shortlist.best(count)
        names = self.schema.names
        return [
            [(names[column], score) for column, score in zip(*row, strict=True) if column >= 0]
            for row in zip(best.columns.tolist(), best.scores.tolist(), strict=True)
        ]

    @functools.cached_property
    def confidence(self) -> np.ndarray:
        """The probability of the best label; with no label, that of the best being absent.

        It is 0 for a document with no known term, about which the model knows nothing.
        """
        return self._confidence()

    def _confidence(self) -> np.ndarray:
        scores = self.shortlist.scores
        places = scores.argmax(axis=1)
        if self.schema.tree is not None:  # the label may be above or below the best place
            given = self._deepest(self.listed_chosen)
            surest = np.where(given, scores, -np.inf).argmax(axis=1)
            places = np.where(given.any(axis=1), surest, places)
        best = self.listed_probabilities[np.arange(len(self)), places]
        return np.where(self.listed_guesses.any(axis=1), best, 1 - best) * self.known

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

        columns: dict[str, Any] = {"id": list(self.ids)}
        for target, own in self.targets.items():
            columns |= {f"{target}_{name}": cells for name, cells in own._columns().items()}
        if not self.targets:
            columns |= self._columns()
        frame = narwhals.from_dict(columns, backend=_frame_library(backend)).to_native()
        if backend == "pandas" and self._index is not None:
            return frame.set_axis(self._index)
        return frame

    def _columns(self) -> dict[str, Any]:
        predicted: list[Any] = self.labels
        if self.schema.single:
            predicted = [next(iter(labels), None) for labels in predicted]
        columns = {"predicted": predicted, "score": self.shortlist.scores.max(axis=1)}
        if self.calibrated:
            columns["confidence"] = self.confidence
        columns |= {"in_scope": self.in_scope, "abstained": self.abstained, "known": self.known}
        if self.shortlist.is_whole:
            for column, name in enumerate(self.schema.names):
                columns[f"score_{name}"] = self.scores[:, column]
        return columns

    def __len__(self) -> int:
        return len(self.shortlist)

    def __repr__(self) -> str:
        first = ["+".join(labels) or "(none)" for labels in self.labels[:_SHOWN]]
        count = int(self.abstained.sum())
        held = f", {count:,} abstained" if count else ""
        more = ", ..." if len(self) > _SHOWN else ""
        return f"<Predictions for {len(self):,} documents{held}: {', '.join(first)}{more}>"


@attrs.define(eq=False, slots=False, repr=False, on_setattr=attrs.setters.NO_OP)
class _Recorded(Predictions):
    """Answers that came as plain values."""

    _marks: np.ndarray
    _declined: np.ndarray
    _stated_confidence: np.ndarray
    _stated_in_scope: np.ndarray
    _names_of_sources: Sequence[str | None]

    @functools.cached_property
    def shortlist(self) -> Shortlist:
        return Shortlist.whole(np.where(self._marks, 1, -1).astype(np.float32))

    @property
    def listed_guesses(self) -> np.ndarray:
        return self._marks

    @functools.cached_property
    def listed_probabilities(self) -> np.ndarray:
        """Nothing is known of the categories that were not given, so they get 0."""
        given = self.schema.candidates(self.shortlist, self._marks)
        return given * self._stated_confidence[:, None]

    @property
    def known(self) -> np.ndarray:
        return np.ones(len(self), bool)

    @property
    def in_scope(self) -> np.ndarray:
        return self._stated_in_scope

    @property
    def answered_by(self) -> Sequence[str | None]:
        return self._names_of_sources

    @property
    def calibrated(self) -> bool:
        return bool((self._stated_confidence < 1).any())

    @property
    def _declines(self) -> bool:
        return bool(self._declined.any())

    def _are_sure(self, rows: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        return np.ones(len(rows), bool)

    def _abstained(self) -> np.ndarray:
        return self._declined | super()._abstained()

    def _confidence(self) -> np.ndarray:
        return np.where(self._declined, 0.0, self._stated_confidence)


def _with_schema(
    lists: list[list[str]], declined: np.ndarray, categories: Sequence[str] | Schema | None
) -> tuple[Schema, list[list[str]]]:
    """The schema of some answers, and the answers as it spells them."""
    found = sorted({name for labels in lists for name in labels})
    sizes = {len(labels) for labels, is_none in zip(lists, declined, strict=True) if not is_none}
    if isinstance(categories, Schema):
        schema = categories
    else:
        names = found if categories is None else list(map(str, _listed(categories, "categories")))
        schema = Schema(names, single=sizes <= {1}, may_be_empty=0 in sizes)
    if not schema.names:
        raise DataError("there are no labels among the answers, so name the categories")
    changes = respellings(dict.fromkeys(found, 1), schema.names)
    known = set(schema.names)
    if strays := [repr(name) for name in found if changes.get(name, name) not in known]:
        raise DataError(f"these labels are not among the categories: {listed(strays)}")
    if schema.single and sizes - {1}:
        raise DataError("under this schema, each document that is answered has exactly one label")
    return schema, [[changes.get(name, name) for name in labels] for labels in lists]


def _listed(values: Any, name: str) -> list[Any]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise DataError(f"{name} must be a list, an array or a column, not {type(values).__name__}")
    return list(values)


def _one_each(values: Any, size: int, name: str) -> list[Any]:
    items = _listed(values, name)
    if len(items) != size:
        raise DataError(f"there are {size} answers but {len(items)} values of {name}")
    return items


def _shares(values: Any, size: int, name: str) -> np.ndarray:
    items = [values] * size if isinstance(values, Real) else _one_each(values, size, name)
    if stray := [x for x in items if not (isinstance(x, Real) and 0 <= float(x) <= 1)]:
        raise DataError(f"{name} must be from 0 to 1, not {stray[0]!r}")
    return np.array(items, float)


def _frame_library(backend: str) -> Any:
    if backend not in _BACKENDS:
        raise unknown_name("backend", str(backend), _BACKENDS)
    try:
        return import_module(backend)
    except ImportError:
        raise PluginError(f"{backend} is not installed; install it, or name another") from None
