"""One target's judgements of all the documents of a corpus."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple, TypeVar

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.document import Document
from textmargin.data.judgement import UNKNOWN, Annotator, Judgement, needs_history
from textmargin.data.label_forms import as_labels, indicator_labels, is_blank, respellings
from textmargin.data.label_map import RETIRED, renamed
from textmargin.data.labels import STATUS_OF, BlankLabels, Labels, Partial, Status, marks_of
from textmargin.data.votes import Votes

T = TypeVar("T")

_LABELLED_OF = {status: labelled for labelled, status in STATUS_OF.items()}


class _Respelling(NamedTuple):
    written: list[str]
    respelt: list[str]


@attrs.frozen(eq=False, repr=False)
class Judgements:
    """Who said what of each document, for one target. `resolve` makes `Labels` of them.

    Most documents have one judgement, of all categories, so that case takes the least memory.
    """

    lists: list[list[str]]
    """Each document's labels, in one spelling. Users may change these in place."""
    _status: np.ndarray
    _annotators: Sequence[Annotator] = ()
    """Whose each document's labels are; empty if that is not known."""
    _ruled_out: Mapping[int, Sequence[str]] = attrs.field(factory=dict)
    """For the rows that were judged only in part."""
    _histories: Mapping[int, Sequence[Judgement]] = attrs.field(factory=dict)
    """For the rows that have had several judgements, or a vote."""
    _respellings: Mapping[int, _Respelling] = attrs.field(factory=dict)
    spelt_as: Collection[str] = ()
    """The names that its labels were last matched to; see `respelt`."""

    @classmethod
    def none(cls, size: int) -> Judgements:
        """Of documents whose labels are all blank."""
        return cls([[] for _ in range(size)], np.full(size, Status.BLANK, np.int8))

    @classmethod
    def of_classes(cls, lists: list[list[str]], names: Collection[str]) -> Judgements:
        """Every document is judged. `lists` has only `names`, in their spelling, and is kept."""
        return cls(lists, np.full(len(lists), Status.JUDGED, np.int8), spelt_as=names)

    def replaced(self, values: Any) -> Judgements:
        """With labels as users give them. A row that was unlabelled needs one to count."""
        marked = indicator_labels(values)
        if marked is not None:
            return Judgements.of_classes(marked, self.spelt_as).respelt(self.spelt_as)
        size = len(values)
        are_lists = set(map(type, values)) == {list}  # which are never blank
        blank = np.fromiter(repeat(False) if are_lists else map(is_blank, values), bool, size)
        is_same_rows = size == len(self)
        before = self.status if is_same_rows else self._status_for(size)
        status = np.where(blank, np.maximum(before, Status.BLANK), before).astype(np.int8)
        lists = [as_labels(value) for value in values]
        ruled_out = self._ruled_out if is_same_rows else {}
        return Judgements(lists, status, ruled_out=ruled_out).respelt(self.spelt_as)

    def __len__(self) -> int:
        return len(self.lists)

    def of(self, row: int) -> Sequence[Judgement]:
        """Those of one document, in the order in which they were made."""
        if row in self._histories:
            return self._histories[row]
        status = self._status_for(len(self))[row]
        labelled = True if self.lists[row] else _LABELLED_OF[status]
        return [Judgement(self.lists[row], labelled, self.ruled_out(row), self.annotator(row))]

    def ruled_out(self, row: int) -> Sequence[str] | None:
        """As `Judgement.ruled_out`, for what a document's judgements come to."""
        return self._ruled_out.get(row)

    def annotator(self, row: int) -> Annotator:
        """Whose a document's labels are."""
        return self._annotators[row] if len(self._annotators) == len(self) else UNKNOWN

    def history(self, row: int) -> Sequence[Judgement]:
        """As `Document.history`."""
        return self._histories.get(row, ())

    @property
    def histories(self) -> Mapping[int, Sequence[Judgement]]:
        """Those of the rows that have any."""
        return self._histories

    @property
    def has_votes(self) -> bool:
        """Whether any of the judgements is a vote."""
        return any(each.is_vote for own in self._histories.values() for each in own)

    @property
    def names(self) -> set[str]:
        """Every label that anybody gave, as it was written."""
        earlier = (each.labels for own in self._histories.values() for each in own)
        return set(chain.from_iterable(chain(self.lists, self._as_written(), earlier)))

    def renamed(self, changes: Mapping[str, str]) -> Judgements:
        """With new names for some labels; an empty one retires its label. Votes merge anew."""
        gatherer = Gatherer()
        for row in range(len(self)):
            own = [renamed(each, changes) for each in self.of(row)]
            if self.lists[row] and all(changes.get(x) == RETIRED for x in self.lists[row]):
                own = [Judgement(labelled=False)]  # or an outvoted label would take their place
            gatherer.add(Judgement.resolve(own), own)
        return gatherer.judgements().respelt(self.spelt_as)

    @property
    def has_drafts(self) -> bool:
        """Whether the labels of some document are only a guess, as groups or answers are."""
        return any(annotator.kind == "draft" for annotator in set(self._annotators))

    @property
    def has_teacher(self) -> bool:
        """Whether a machine, such as a language model, gave the labels of some document."""
        return any(annotator.kind == "machine" for annotator in set(self._annotators))

    @property
    def is_draft(self) -> np.ndarray:
        """For each document, whether that is so of its own."""
        if len(self._annotators) != len(self) or not self.has_drafts:
            return np.zeros(len(self), bool)
        return np.array([annotator.kind == "draft" for annotator in self._annotators])

    @property
    def status(self) -> np.ndarray:
        """For each document without a label: 0 if it was judged, 1 if blank, 2 if not judged."""
        status = self._status_for(len(self))
        if not status.any():
            return status.copy()
        return np.where(list(map(bool, self.lists)), Status.JUDGED, status).astype(np.int8)

    def _status_for(self, size: int) -> np.ndarray:
        if size == len(self._status):
            return self._status
        # The user has added or removed rows, so which of them were not judged is not known.
        return np.full(size, self._status.max(initial=Status.JUDGED))

    def settled_status(self, blank_labels: BlankLabels | None) -> np.ndarray:
        """With no blank, if the user has said what one means."""
        status = self.status
        if blank_labels is not None:
            meaning = Status.JUDGED if blank_labels == "none" else Status.UNJUDGED
            status[status == Status.BLANK] = meaning
        return status

    def resolve(self, blank_labels: BlankLabels | None = None) -> Labels:
        """In the form that training and measuring use, and spelt as they were written."""
        written = self._as_written()
        names = sorted(set(chain.from_iterable(written)))
        partial = None
        if self._ruled_out and blank_labels != "none":
            partial = self._partial(names)
        status = self.settled_status(blank_labels)
        return Labels.of(names, marks_of(written, names), status, partial)

    def _partial(self, names: Sequence[str]) -> Partial:
        rows = range(len(self))
        is_partial = np.array([row in self._ruled_out for row in rows], bool)
        spellings = respellings(Counter(chain.from_iterable(self._ruled_out.values())), names)
        ruled_out = [[spellings.get(x, x) for x in self._ruled_out.get(row, ())] for row in rows]
        return Partial(is_partial, marks_of(ruled_out, names))

    def respelt(self, names: Collection[str]) -> Judgements:
        """With its labels spelt as these categories are. They keep two spellings apart."""
        written = self._as_written()
        changes = respellings(Counter(chain.from_iterable(written)), names)
        lists = list(written)
        changed = {}
        for row, own in enumerate(written if changes else ()):
            if not changes.keys().isdisjoint(own):
                lists[row] = list(dict.fromkeys(changes.get(name, name) for name in own))
                changed[row] = _Respelling(own, list(lists[row]))
        return attrs.evolve(self, lists=lists, respellings=changed, spelt_as=names)

    def _as_written(self) -> list[list[str]]:
        lists = list(self.lists)
        for row, respelling in self._respellings.items():
            is_unchanged_since = row < len(lists) and lists[row] == respelling.respelt
            if is_unchanged_since:
                lists[row] = respelling.written
        return lists

    def subset(self, rows: Sequence[int]) -> Judgements:
        """Those of the documents at these positions."""
        has_annotators = len(self._annotators) == len(self)
        return Judgements(
            [self.lists[row] for row in rows],
            self._status_for(len(self))[np.array(rows, int)],
            [self._annotators[row] for row in rows] if has_annotators else (),
            renumbered(self._ruled_out, rows),
            renumbered(self._histories, rows),
            renumbered(self._respellings, rows),
            self.spelt_as,
        )

    def withdrawn(self, rows: np.ndarray) -> Judgements:
        """Nobody has judged the documents where `rows` is true."""
        status = np.where(rows, Status.UNJUDGED, self.status).astype(np.int8)
        lists = [[] if gone else own for gone, own in zip(rows, self.lists, strict=True)]
        ruled_out = {row: names for row, names in self._ruled_out.items() if not rows[row]}
        histories = {row: each for row, each in self._histories.items() if not rows[row]}
        annotators = [UNKNOWN if x else own for x, own in zip(rows, self._annotators, strict=False)]
        return Judgements(
            lists, status, annotators, ruled_out, histories, self._respellings, self.spelt_as
        )

    def marks(self, categories: Sequence[str]) -> sparse.csc_array:
        """A boolean matrix, documents by `categories`. Other labels are left out."""
        return marks_of(self.respelt(categories).lists, categories)


class Gatherer:
    """Collects one target's judgements, a document at a time."""

    def __init__(self) -> None:
        self._lists: list[list[str]] = []
        self._status: list[Status] = []
        self._annotators: list[Annotator] = []
        self._ruled_out: dict[int, Sequence[str]] = {}
        self._histories: dict[int, Sequence[Judgement]] = {}

    def add(self, resolved: Document | Judgement, history: Sequence[Judgement] = ()) -> None:
        if resolved.ruled_out is not None:
            self._ruled_out[len(self._lists)] = resolved.ruled_out
        if history and needs_history(history):
            self._histories[len(self._lists)] = history
        self._lists.append(labels_of(resolved))
        self._status.append(STATUS_OF[resolved.labelled])
        self._annotators.append(resolved.annotator)

    def _merge_votes(self) -> None:
        """Each row came with its commonest vote, since only all rows show who is reliable."""
        votes = Votes.of(self._histories)
        if votes is None or not votes.is_contested.any():
            return
        judgements = votes.merged().judgements
        for place in np.flatnonzero(votes.is_open).tolist():
            row = int(votes.rows[place])
            merged = judgements[place]
            self._lists[row] = list(merged.labels)
            self._status[row] = Status.JUDGED
            self._ruled_out.pop(row, None)
            if merged.ruled_out is not None:
                self._ruled_out[row] = merged.ruled_out

    def judgements(self) -> Judgements:
        self._merge_votes()
        status = np.array(self._status, np.int8)
        found = Judgements(self._lists, status, self._annotators, self._ruled_out, self._histories)
        return found.respelt(())


def labels_of(judged: Document | Judgement) -> list[str]:
    """A plugin's reader may give one string, or numbers."""
    labels = judged.labels
    if type(labels) in (list, tuple) and not labels:
        return []
    if type(labels) in (list, tuple) and len(labels) == 1 and type(labels[0]) is str and labels[0]:
        return list(labels)  # the usual case, for which the general way would double reading time
    return as_labels(labels)


def renumbered(by_row: Mapping[int, T], rows: Sequence[int]) -> dict[int, T]:
    """Values for some rows, after only these `rows` have been kept."""
    if not by_row:
        return {}
    return {new: by_row[row] for new, row in enumerate(rows) if row in by_row}
