"""Labels as a type: a target's categories, and what is known of each document."""

from __future__ import annotations

import enum
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, repeat
from typing import Any, Literal, TypeAlias, get_args

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.label_forms import respellings
from textmargin.data.shortlist import Shortlist, as_marks
from textmargin.data.tree import Tree
from textmargin.errors import DataError, listed, setting, unknown_name, warn

BlankLabels: TypeAlias = Literal["unlabelled", "none"]
"""What a blank label means: that nobody has judged the document, or that no category applies."""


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
class Labels:
    """For each document and category: yes, no, or not judged."""

    schema: Schema
    marks: sparse.csc_array
    """Boolean, documents by categories. A document that nobody has judged has none."""
    status: np.ndarray
    """Each document's `Status`."""

    @classmethod
    def of(cls, names: list[str], marks: Any, status: np.ndarray) -> Labels:
        """With the schema that the judged documents show."""
        marks = sparse.csc_array(marks, dtype=bool)
        sizes = np.bincount(marks.indices, minlength=marks.shape[0])
        status = np.where(sizes > 0, Status.JUDGED, status).astype(np.int8)
        sizes = sizes[status == Status.JUDGED]
        empty = np.count_nonzero(sizes == 0)
        # An odd document with no label would otherwise leave every unsure text without one.
        are_odd = len(names) > 1 and len(sizes) >= 50 and empty < np.clip(len(sizes) / 100, 2, 10)
        schema = Schema(names, bool((sizes == 1).all()), bool(empty and not are_odd))
        return cls(schema, marks, status)

    @classmethod
    def stacked(cls, parts: Sequence[Labels]) -> Labels:
        """The documents of each in turn, under all their categories."""
        names = sorted({name for part in parts for name in part.names})
        marks = sparse.vstack([part.marks_for(part.names, names) for part in parts])
        return cls.of(names, marks, np.concatenate([part.status for part in parts]))

    @property
    def names(self) -> list[str]:
        return self.schema.names

    @property
    def judged(self) -> np.ndarray:
        return np.asarray(self.status == Status.JUDGED)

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
        return Labels(self.schema, self.marks[rows], self.status[rows])

    def only(self, columns: np.ndarray) -> Labels:
        """With only these categories, in no hierarchy or order."""
        names = [self.names[column] for column in columns]
        schema = Schema(names, self.schema.single, self.schema.may_be_empty)
        return Labels(schema, self.marks[:, columns], self.status)

    def marks_for(self, own: Sequence[str], names: Sequence[str]) -> sparse.csc_array:
        """The marks with a column for each of `names`, where its categories are called `own`."""
        return sparse.csc_array(self.marks @ marks_of([[name] for name in own], names))

    def respelt(self, known: Collection[str]) -> Labels:
        """With one category for all spellings of a name; see `respellings`."""
        changes = respellings(dict(zip(self.names, self.support.tolist(), strict=True)), known)
        own = [changes.get(name, name) for name in self.names]
        names = sorted(set(own))
        return Labels.of(names, self.marks_for(own, names), self.status) if changes else self

    def in_tree(self, separator: str | None, parents: Mapping[str, str]) -> Labels:
        """As a hierarchy: of the paths in their names, or else of these parents."""
        if separator is None:
            own = self.names
            names, tree = Tree.of_parents(self.names, parents)
        else:
            names, own, tree = Tree.of_paths(self.names, separator)
        deepest = Labels.of(names, tree.deepest(self.marks_for(own, names)), self.status)
        schema = attrs.evolve(deepest.schema, tree=tree)
        return Labels(schema, sparse.csc_array(schema.as_truth(deepest.marks, names)), self.status)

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


def marks_of(lists: Sequence[Sequence[str]], names: Sequence[str]) -> sparse.csc_array:
    """A boolean matrix, from a list of labels for each row. Those not in `names` are left out."""
    column_of = {name: column for column, name in enumerate(names)}
    columns = np.fromiter(map(column_of.get, chain.from_iterable(lists), repeat(-1)), np.int32)
    sizes = np.fromiter(map(len, lists), np.int64, len(lists))
    rows = np.repeat(np.arange(len(lists), dtype=np.int32), sizes)
    known = columns >= 0
    cells = np.ones(known.sum(), bool), (rows[known], columns[known])
    return sparse.csc_array(cells, shape=(len(lists), len(names)))
