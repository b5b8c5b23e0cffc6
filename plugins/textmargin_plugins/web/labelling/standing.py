"""The labels as they stand: the input's own, with the store's changes played over them."""

import collections
import re
from collections.abc import Collection, Iterable, Mapping, Sequence

import attrs
import numpy as np

from textmargin.sources import Annotator, Hierarchy, Judgement
from textmargin_plugins.web.labelling.documents import Documents
from textmargin_plugins.web.labelling.shortcuts import Shortcuts
from textmargin_plugins.web.labelling.store import Change, Source, Store
from textmargin_plugins.web.labelling.structure import Structure

Labels = tuple[str, ...]


class Conflict(Exception):
    """A request that does not fit the labels as they now stand. Nothing was changed."""


class Standing:
    def __init__(
        self,
        store: Store,
        documents: Documents,
        given: Mapping[int, Sequence[Judgement]],
        named: Mapping[str, str],
        structure: Structure | None = None,
    ) -> None:
        self._first_structure = structure or Structure()
        self._store = store
        self._documents = documents
        self._given = given
        self._named = named
        self.changes = store.changes()
        self.revision = 0
        """Rises with every change and undo."""
        self._replay()

    @property
    def hierarchy(self) -> Hierarchy:
        return self.structure.hierarchy

    def _replay(self) -> None:
        self._judgements = {row: list(own) for row, own in self._given.items()}
        self.labels = {row: _labels_of(own) or () for row, own in self._judgements.items()}
        """What each row's judgements come to, in the order in which they were first labelled."""
        self.counts = collections.Counter(x for names in self.labels.values() for x in names)
        unnamed = sorted(self.counts.keys() - self._named.keys(), key=_natural_order)
        self.structure = self._first_structure
        names = self.hierarchy.in_order([*self.structure.order, *self._named, *unnamed])
        self.categories = {name: self._named.get(name, "") for name in names}
        """Each name with its description, in the page's order."""
        self.shortcuts = Shortcuts(self.categories)
        self.checks: dict[int, Labels] = {}
        """The labels of the random picks, on which models are measured."""
        self.suggested: dict[int, Labels] = {}
        self.latest: dict[int, Change] = {}
        self.sources: dict[int, Source | None] = {}
        """How each row that was first labelled here came up."""
        self._renamings: list[tuple[str, str]] = []
        self.drafts = {
            row: self.labels[row]
            for row, own in self._judgements.items()
            if own[-1].annotator.kind == "draft"
        }
        """Those of the `labels` that nobody has checked."""
        self.groups = dict(self.drafts)
        """Each row's latest draft, even if it has been checked since."""
        self.done = np.zeros(len(self._documents.keys), bool)
        """Whether each row has labels that are no draft."""
        self.done[list(self.labels.keys() - self.drafts.keys())] = True
        self.skipped = np.zeros_like(self.done)
        for change in self.changes:
            self._apply(change)

    def _apply(self, change: Change) -> None:
        if change.action == "add":
            self._add(change.names[0])
        elif change.action == "rename":
            self._rename(*change.names)
        elif change.action == "move":
            self._move(*change.names)
        elif change.action == "remove":
            if not self.counts[change.names[0]]:  # a changed input may have come to use it
                self._remove(change.names[0])
        elif (row := self._documents.row_of.get(change.document or "")) is not None:
            self.latest[row] = change
            self.skipped[row] = change.action == "skip"
            if change.action == "label":
                self._label(row, change)
            elif change.action == "clear":
                self._clear(row)
            self.skipped[row] &= not self.done[row]

    def _label(self, row: int, change: Change) -> None:
        is_draft = change.source == "draft" and not self.done[row]
        if not (self.done[row] or is_draft):
            self.sources[row] = change.source
        # Review doubts only what the model got wrong, so its corrections would flatter the model.
        if self.sources.get(row) == "random" and change.source != "review":
            self.checks[row] = change.names
        self._judge(row, Judgement(change.names))
        if is_draft:
            self.drafts[row] = self.groups[row] = change.names
            self.done[row] = False
        if change.suggested is not None:
            self.suggested[row] = change.suggested
        for name in change.names:
            self._add(name)

    def _add(self, name: str) -> None:
        for each in self.hierarchy.lineage(name):
            if each not in self.categories:
                self.categories[each] = ""
                self.shortcuts.add(each)

    def _remove(self, name: str) -> None:
        self.categories.pop(name, None)
        self.shortcuts.remove(name, self.categories, are_learnt=bool(self.sources))
        self._set_hierarchy(self.hierarchy.moved(name, None))

    def _set_hierarchy(self, hierarchy: Hierarchy) -> None:
        self.structure = attrs.evolve(self.structure, hierarchy=hierarchy)

    def _move(self, name: str, parent: str | None = None) -> None:
        # A stored change may meet other categories than it was made under.
        is_possible = parent is None or name not in self.hierarchy.lineage(parent)
        if name in self.categories and is_possible and not self.hierarchy.separator:
            self._set_hierarchy(self.hierarchy.moved(name, parent))
            self._add(name)  # for its ancestors

    def _clear(self, row: int) -> None:
        self._judge(row, Judgement(labelled=False))
        self.checks.pop(row, None)
        self.sources.pop(row, None)
        self.groups.pop(row, None)

    def _judge(self, row: int, judgement: Judgement) -> None:
        """The person saw the row's labels, if it had any, so this corrects them."""
        annotator = Annotator(self._store.path.name)
        own = self._judgements.setdefault(row, [])
        own.append(judgement._replace(annotator=annotator, is_correction=row in self.labels))
        self.counts.subtract(self.labels.get(row, ()))
        labels = _labels_of(own)
        self.done[row] = labels is not None
        self.drafts.pop(row, None)
        if labels is None:
            self.labels.pop(row, None)
        else:
            self.labels[row] = labels
            self.counts.update(labels)

    def _rename(self, old: str, new: str) -> None:
        # A stored change may meet other categories than it was made under.
        if old not in self.categories or old in self.hierarchy.lineage(new):
            return
        for child in self._children(old) if self.hierarchy.separator else ():
            self._rename(child, new + child.removeprefix(old))
        self._set_hierarchy(self.hierarchy.renamed(old, new, is_merged=new in self.categories))
        self._renamings.append((old, new))
        if new in self.categories:
            self._remove(old)
        else:  # it keeps its place and its key
            self.shortcuts.rename(old, new)
            self.categories = {new if x == old else x: y for x, y in self.categories.items()}
        self._add(new)  # for its ancestors
        for table in (self.labels, self.checks, self.suggested, self.drafts, self.groups):
            for row, names in table.items():
                if old in names:
                    table[row] = tuple(dict.fromkeys(new if x == old else x for x in names))
        self.counts = collections.Counter(x for names in self.labels.values() for x in names)

    def _children(self, name: str) -> list[str]:
        return [each for each in self.categories if self.hierarchy.parent(each) == name]

    def version(self, row: int) -> int:
        """A page sends this back, which shows whether another tab has been at the row since."""
        return self.latest[row].id if row in self.latest else 0

    def history(self, rows: Iterable[int]) -> dict[int, list[Labels | None]]:
        """For each row, all the labels that it has ever had, under today's names."""
        found = {row: [_labels_of(self._given.get(row, ()))] for row in rows}
        for change in (*self.changes, *self._store.changes(undone=True)):
            row = self._documents.row_of.get(change.document or "")
            if row is not None and row in found and change.action == "label":
                found[row].append(change.names)
        return {row: [x and self.present_names(x) for x in past] for row, past in found.items()}

    def present_names(self, names: Labels) -> Labels:
        """The names as the categories are spelt and called now."""
        present = []
        for name in names:
            for old, new in self._renamings:
                if name == old and name not in self.categories:
                    name = new
            present.append(self._spelt(name))
        return tuple(dict.fromkeys(present))

    def _spelt(self, name: str, besides: Collection[str] = ()) -> str:
        """A typed name, or the category that differs from it only in case or spacing."""
        if name in self.categories:
            return name
        if not (name := self.hierarchy.tidied(" ".join(name.split()))):
            raise Conflict("A category needs a name.")
        alike = (x for x in self.categories if x not in besides and x.casefold() == name.casefold())
        return name if name in self.categories else next(alike, name)


def _labels_of(judgements: Sequence[Judgement]) -> Labels | None:
    resolved = Judgement.resolve(judgements)
    return None if resolved.is_blank else tuple(resolved.labels)


def _natural_order(name: str) -> list[str | int]:
    """Alphabetical, but with "level 2" before "level 10"."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
