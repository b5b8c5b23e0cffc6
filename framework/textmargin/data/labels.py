"""Labels as a type: a target's categories, and what is known of each document."""

from __future__ import annotations

import collections
import enum
from collections.abc import Collection, Sequence
from itertools import chain, repeat
from typing import Any, Literal, TypeAlias, get_args

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.hierarchy import Hierarchy
from textmargin.data.label_forms import respellings
from textmargin.data.shortlist import Shortlist, as_marks
from textmargin.data.tree import Tree
from textmargin.errors import DataError, listed, setting, unknown_name, warn

BlankLabels: TypeAlias = Literal["unlabelled", "none"]
"""What a blank label means: that nobody has judged the document, or that no category applies."""

# Documents. Fewer may all have one label by chance, which must not settle the partly judged ones.
_ENOUGH_TO_SHOW_ONE_EACH = 30


class Status(enum.IntEnum):
    """What the data says of a document that has no label."""

    JUDGED = 0
    BLANK = 1
    UNJUDGED = 2


STATUS_OF = {True: Status.JUDGED, None: Status.BLANK, False: Status.UNJUDGED}
"""By `Document.labelled`."""


def check_blank_labels(meaning: str | None) -> None:
    if meaning is not None and meaning not in get_args(BlankLabels):
        raise unknown_name("meaning of blank labels", str(meaning), get_args(BlankLabels))


@attrs.frozen
class Schema:
    """A target's categories, and how many of them a document has. Predictions keep to it."""

    names: list[str]
    single: bool
    """Whether each document has exactly one."""
    may_be_empty: bool
    tree: Tree | None = None
    """In a hierarchy, `single` means one path each. With several, a label implies its ancestors."""
    order: list[str] = attrs.field(factory=list)
    """The whole scale of ordered categories, the lowest first. Some may have no documents."""

    @property
    def ranks(self) -> np.ndarray:
        """Each category's place in the `order`."""
        return np.array([self.order.index(name) for name in self.names])

    def path(self, column: int) -> list[str]:
        return [self.names[column]] if self.tree is None else self.tree.path(column)

    def as_truth(self, marks: Any, names: Sequence[str]) -> sparse.csr_array:
        """Labels as training would have them. `names` are its own, and then unknown ones."""
        if self.tree is None:
            return as_marks(marks)
        tree = self.tree.extended(names)
        return tree.deepest(marks) if self.single else tree.with_ancestors(marks)

    def has(self, name: str) -> bool:
        return name in self.names or bool(respellings({name: 1}, self.names))

    def column(self, name: str) -> int:
        """The place of a category that the user names, in any spelling."""
        category = name
        if name not in self.names:
            category = respellings({name: 1}, self.names).get(name, name)
        if category not in self.names:
            raise unknown_name("category", name, self.names)
        return self.names.index(category)

    def choose(self, scores: np.ndarray) -> np.ndarray:
        """The labels that scores stand for, as a boolean matrix."""
        chosen = np.zeros(scores.shape, bool) if self.single else scores > 0
        if self.tree is not None and not (self.single or self.may_be_empty):
            chosen |= scores == scores.max(axis=1, keepdims=True)  # the best, and its ancestors
        elif not self.may_be_empty:
            chosen[np.arange(len(scores)), scores.argmax(axis=1)] = True
        return chosen

    def candidates(self, scores: Shortlist, guesses: np.ndarray) -> np.ndarray:
        """The places that may be given if they are sure enough: the guesses and their ancestors."""
        if self.tree is None or not self.single:
            return guesses
        return self.tree.raise_values(scores, guesses)


def check_category(name: str, schemas: Sequence[Schema]) -> None:
    """Refuse a name that none of the targets has."""
    if not any(schema.has(name) for schema in schemas):
        raise unknown_name("category", name, [x for schema in schemas for x in schema.names])


@attrs.frozen(eq=False)
class Partial:
    """The documents that were judged for only some categories."""

    rows: np.ndarray
    """For each document, whether it is one."""
    ruled_out: sparse.csc_array
    """Boolean, documents by categories: those that such a document is known not to be in."""


@attrs.frozen(eq=False)
class Labels:
    """For each document and category: yes, no, or not judged. `Corpus.resolve` gives them."""

    schema: Schema
    marks: sparse.csc_array
    """Boolean, documents by categories: true for yes."""
    status: np.ndarray
    """For each document, 0 if it was judged for any category; see `Corpus.status`."""
    _partial: Partial | None = None

    @classmethod
    def of(
        cls, names: list[str], marks: Any, status: np.ndarray, partial: Partial | None = None
    ) -> Labels:
        """With the schema that the judged documents show."""
        marks = sparse.csc_array(marks, dtype=bool)
        sizes = _row_sizes(marks)
        status = np.where(sizes > 0, Status.JUDGED, status).astype(np.int8)
        is_partial = np.zeros(len(status), bool)
        if partial is not None:
            is_open = _row_sizes(sparse.csc_array(marks + partial.ruled_out)) < len(names)
            is_partial = partial.rows & is_open & (status == Status.JUDGED)
            partial = Partial(is_partial, partial.ruled_out)
        schema = _schema_of(
            names, sizes[(status == Status.JUDGED) & ~is_partial], sizes[is_partial]
        )
        return cls(schema, marks, status, partial if is_partial.any() else None)

    @classmethod
    def stacked(cls, parts: Sequence[Labels]) -> Labels:
        """The documents of each in turn, under all their categories."""
        names = sorted({name for part in parts for name in part.names})
        return cls._joined(names, [part._renamed(part.names, names) for part in parts])

    @classmethod
    def _joined(cls, names: list[str], parts: Sequence[Labels]) -> Labels:
        """Of parts that have these names."""
        marks = sparse.vstack([part.marks for part in parts])
        status = np.concatenate([part.status for part in parts])
        partial = None
        if any(part._partial is not None for part in parts):
            rows = np.concatenate([part.partly_judged for part in parts])
            ruled_out = sparse.vstack([part._ruled_out for part in parts])
            partial = Partial(rows, sparse.csc_array(ruled_out))
        return cls.of(names, marks, status, partial)

    def followed_by(self, marks: Any) -> Labels:
        """Under the same schema, with more documents, which are judged for every category."""
        more = Labels(self.schema, marks, np.full(marks.shape[0], Status.JUDGED))
        return attrs.evolve(Labels._joined(self.names, [self, more]), schema=self.schema)

    @property
    def names(self) -> list[str]:
        return self.schema.names

    @property
    def judged(self) -> np.ndarray:
        """For each document, whether it was judged for any category."""
        return np.asarray(self.status == Status.JUDGED)

    @property
    def partly_judged(self) -> np.ndarray:
        """For each document, whether it was judged for some categories and not for others."""
        return np.zeros(len(self), bool) if self._partial is None else self._partial.rows

    def judged_for(self, category: int) -> np.ndarray:
        """For each document, whether it has a yes or a no in this column."""
        judged = self.judged & ~self.partly_judged
        for matrix in (self.marks, self._ruled_out):
            judged[matrix.indices[matrix.indptr[category] : matrix.indptr[category + 1]]] = True
        return judged

    @property
    def _ruled_out(self) -> sparse.csc_array:
        if self._partial is None:
            return sparse.csc_array(self.marks.shape, dtype=bool)
        return self._partial.ruled_out

    def judged_alike(self, categories: np.ndarray) -> list[np.ndarray]:
        """These columns, in groups that were judged on the same documents."""
        if self._partial is None:
            return [categories]
        groups = collections.defaultdict(list)
        for category in categories.tolist():
            groups[np.packbits(self.judged_for(category)).tobytes()].append(category)
        return [np.array(group, categories.dtype) for group in groups.values()]

    def left_open(self, columns: Sequence[int]) -> Labels:
        """With no document judged for these categories, which must have no yes."""
        is_judged = np.column_stack([self.judged_for(x) for x in range(len(self.names))])
        is_judged[:, columns] = False
        ruled_out = sparse.csc_array(is_judged & ~self.marks.toarray())
        return Labels(self.schema, self.marks, self.status, Partial(self.judged, ruled_out))

    def settled(self, single: bool) -> Labels:
        """With a no wherever "not judged" can mean nothing else.

        If documents have one label each, a yes says no to the rest, and a no alone says too little.
        If no document has a no for some category, that was only ever ticked.
        """
        if self._partial is None:
            return self
        if single:
            is_open = self._partial.rows & (_row_sizes(self.marks) == 0)
            return Labels(self.schema, self.marks, np.where(is_open, Status.UNJUDGED, self.status))
        columns = range(len(self.names))
        n_judged = np.array([np.count_nonzero(self.judged_for(column)) for column in columns])
        is_ticked = sparse.csc_array((n_judged == self.support)[None])
        ticked = sparse.csc_array(self._partial.rows[:, None]) @ is_ticked
        ruled_out = sparse.csc_array((self._ruled_out + ticked) > self.marks)
        return Labels.of(
            self.names, self.marks, self.status, Partial(self._partial.rows, ruled_out)
        )

    @property
    def support(self) -> np.ndarray:
        """For each category, its documents."""
        return np.diff(self.marks.indptr)

    @property
    def varied(self) -> np.ndarray:
        """The categories that can be learnt: those on some documents, and not on all."""
        return np.flatnonzero((self.support > 0) & (self.support < len(self)))

    def __len__(self) -> int:
        return len(self.status)

    def __getitem__(self, rows: Any) -> Labels:
        """Of some documents, under the same schema."""
        partial = None
        if self._partial is not None and self._partial.rows[rows].any():
            partial = Partial(self._partial.rows[rows], self._partial.ruled_out[rows])
        return Labels(self.schema, self.marks[rows], self.status[rows], partial)

    def only(self, columns: np.ndarray) -> Labels:
        """With only these categories, in no hierarchy or order."""
        names = [self.names[column] for column in columns]
        schema = Schema(names, self.schema.single, self.schema.may_be_empty)
        partial = self._partial and Partial(self._partial.rows, self._ruled_out[:, columns])
        return Labels(schema, self.marks[:, columns], self.status, partial)

    def in_use(self) -> Labels:
        """With only the categories that some document has, and the schema that they show."""
        used = self.only(np.flatnonzero(self.support))
        return Labels._joined(used.names, [used])

    def _renamed(self, own: Sequence[str], names: list[str]) -> Labels:
        """With a column for each of `names`, where its categories are called `own`."""
        mapping = marks_of([[name] for name in own], names)
        marks = sparse.csc_array(self.marks @ mapping)
        partial = None
        if self._partial is not None:
            partial = Partial(self._partial.rows, sparse.csc_array(self._ruled_out @ mapping))
        return Labels.of(names, marks, self.status, partial)

    def respelt(self, known: Collection[str]) -> Labels:
        """With one category for all spellings of a name; see `respellings`."""
        changes = respellings(dict(zip(self.names, self.support.tolist(), strict=True)), known)
        own = [changes.get(name, name) for name in self.names]
        return self._renamed(own, sorted(set(own))) if changes else self

    def in_tree(self, hierarchy: Hierarchy) -> Labels:
        """With a category for every node of the hierarchy."""
        names, own, tree = hierarchy.arrange(self.names)
        renamed = self._renamed(own, names)
        deepest = Labels.of(names, tree.deepest(renamed.marks), self.status, renamed._partial)
        schema = attrs.evolve(deepest.schema, tree=tree)
        marks = sparse.csc_array(schema.as_truth(deepest.marks, names))
        return Labels(schema, marks, self.status, deepest._partial)

    def suits(self, order: Sequence[str]) -> bool:
        """Whether a scale is meant for these labels, and not for another target's."""
        return 2 * sum(map(self.schema.has, order)) > len(self.names)

    def in_order(self, order: Sequence[str]) -> Labels:
        changes = respellings(dict.fromkeys(order, 1), self.names)
        scale = [changes.get(name, name) for name in order]
        if strays := [repr(name) for name in self.names if name not in scale]:
            raise DataError(f"{setting('order')} leaves out the labels {listed(strays)}")
        if len(set(scale)) < len(scale):
            raise DataError(f"{setting('order')} names a category twice")
        if not self.schema.single or self.schema.tree is not None:
            raise DataError(
                f"{setting('order')} needs one label for each document, in no hierarchy"
            )
        return Labels(attrs.evolve(self.schema, order=scale), self.marks, self.status)

    def report_unjudged(self, work: str, needs_two: bool) -> None:
        """Say how many are left out of the `work`. Refuse if that leaves one of two classes."""
        size = len(self)
        count = int(np.count_nonzero(~self.judged))
        if not count:
            return
        left_out = f"{count:,} of {size:,} documents are not labelled yet"
        if not (self.status == Status.BLANK).any():
            warn(f"{left_out}, and are left out of {work}")
            return
        cure = f"if a blank means in no category, pass {setting('blank_labels', 'none')}"
        if needs_two and (self.support == size - count).all():
            labels = ", ".join(self.names[:5])
            cause = f"{left_out}, and all the others are '{labels}', so there is only one category"
            raise DataError(cause, cure=f"{cure}; or label some others")
        warn(f"{left_out}, and are left out of {work}; {cure}")


def _row_sizes(marks: sparse.csc_array) -> np.ndarray:
    return np.bincount(marks.indices, minlength=marks.shape[0])


def _schema_of(names: list[str], sizes: np.ndarray, partial_sizes: np.ndarray) -> Schema:
    """From the numbers of labels that the wholly and the partly judged documents have."""
    if len(partial_sizes) > len(sizes):  # too few show how many labels a document has
        return Schema(names, single=False, may_be_empty=True)
    n_empty = np.count_nonzero(sizes == 0)
    # An odd document with no label would otherwise leave every unsure text without one.
    are_odd = len(names) > 1 and len(sizes) >= 50 and n_empty < np.clip(len(sizes) / 100, 2, 10)
    single = bool((sizes == 1).all() and (partial_sizes <= 1).all())
    if len(partial_sizes) and len(sizes) < _ENOUGH_TO_SHOW_ONE_EACH:
        single = False
    return Schema(names, single, bool(n_empty and not are_odd))


def marks_of(lists: Sequence[Sequence[str]], names: Sequence[str]) -> sparse.csc_array:
    """A boolean matrix, from a list of labels for each row. Those not in `names` are left out."""
    column_of = {name: column for column, name in enumerate(names)}
    columns = np.fromiter(map(column_of.get, chain.from_iterable(lists), repeat(-1)), np.int32)
    sizes = np.fromiter(map(len, lists), np.int64, len(lists))
    rows = np.repeat(np.arange(len(lists), dtype=np.int32), sizes)
    known = columns >= 0
    cells = np.ones(known.sum(), bool), (rows[known], columns[known])
    return sparse.csc_array(cells, shape=(len(lists), len(names)))
